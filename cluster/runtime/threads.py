import os


def use_threads(threads: int) -> None:
    """Call this before torch is imported: on Arm, its matrix library reads only the environment."""
    os.environ["OMP_NUM_THREADS"] = str(threads)
    import torch

    torch.set_num_threads(threads)
