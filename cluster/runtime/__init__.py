"""Processes, their threads, and a Ray that keeps to this machine."""
