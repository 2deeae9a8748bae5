"""Agents against each other: duels, matches, ladders, and their figures."""
