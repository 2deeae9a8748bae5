"""The table in a browser: playing against agents, and going over recorded deals."""
