"""The NJUPT contest's Guandan protocol: a player, a client for it, and a referee."""

from cluster.adapters.njupt.player import Player

__all__ = ["Player"]
