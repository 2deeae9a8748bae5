"""Guandan (掼蛋): four players, two decks, partners opposite. `guandan_env.game.GAME` is the way in."""
