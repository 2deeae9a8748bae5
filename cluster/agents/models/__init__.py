"""The model interface, and the built-in network that implements it."""
