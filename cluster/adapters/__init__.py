"""The games and agents behind other people's interfaces."""
