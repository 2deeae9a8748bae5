"""What every game is built from: the game interface, batched tables, and bit tricks for numba."""
