"""The games, by name."""

from importlib import import_module
from typing import TYPE_CHECKING

from cardkit.errors import InputError

if TYPE_CHECKING:
    from cardkit.game import Game

GAMES = {
    "guandan": "guandan_env.game",
    "doudizhu": "doudizhu_env.game",
}


def load_game(name: str) -> "Game":
    if name not in GAMES:
        raise InputError(f"there is no game {name!r}; choose from {', '.join(GAMES)}")
    return import_module(GAMES[name]).GAME
