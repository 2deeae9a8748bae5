"""Botzone's protocol for both games."""
