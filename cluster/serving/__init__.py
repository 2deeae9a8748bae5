"""Agents put before people."""
