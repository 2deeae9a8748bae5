"""Compiling the engines ahead of use. `python -m cluster.warm_up` does it for every game."""

import numpy as np

from cardkit.game import BOUNDS, Game
from cardkit.selfplay import build_step_dtype, gather_moves
from cardkit.tables import Tables
from cluster.games import GAMES, load_game


def warm_up(name: str) -> None:
    """Compile every kernel of a game, so that the actors find them in the cache."""
    game = load_game(name)
    tables = Tables.dealt(game, game.draw(game.rules(), 2, np.random.default_rng(0)))
    choices = tables.advance()
    choices.observe()
    choices.reveal()
    choices.rated(game.foresight.bound, BOUNDS)
    picks = [choices.best(choices.rated_by(bot)) for bot in game.bots]
    choices.play(picks[0])
    tables.events(tables.rows, 0 * tables.rows)
    _step_no_tables(game)


def _step_no_tables(game: Game) -> None:
    tables, moves, infos = (np.zeros(0, dtype) for dtype in (game.table, game.move, build_step_dtype(game.seats)))
    words, notes = np.zeros((0, 1), np.int64), np.zeros(0, game.scratch)
    starts = game.draw(game.rules(), 1, np.random.default_rng(0))
    gather_moves(moves, infos, np.zeros(0, np.int64), moves)
    game.features.view.step(tables, moves, infos, words, words, moves, words, starts, tables, notes)


if __name__ == "__main__":
    from cluster.agents.loading import built_in_agents, load_agents
    from cluster.serving.rehearsal import rehearse

    for each in GAMES:
        warm_up(each)
        rehearse(load_game(each), load_agents(each, built_in_agents(each)).values())
