"""Scripts that measure the product. Run each from the repository's root: `python -m experiments.NAME`."""
