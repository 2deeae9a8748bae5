"""A run's settings, and what else users configure: their files and their environment."""
