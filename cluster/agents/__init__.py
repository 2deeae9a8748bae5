"""Anything that chooses moves."""
