"""Running everything once before the first request, so that none waits for the compiler."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from cardkit.game import Game
from cardkit.solver import Solver
from cardkit.tables import Tables
from cluster.agents.advice import rank_moves
from cluster.agents.base import Agent
from cluster.storage.records import describe_deal, replay


def rehearse(game: Game, agents: Iterable[Agent]) -> None:
    """One deal, with the agents asked at its start and near its end."""
    starts, agents = game.draw(game.rules(), 1, np.random.default_rng(1)), list(agents)
    tables, asked = Tables.dealt(game, starts), 0
    table = tables.state[0]
    while len(choices := tables.advance(skip_forced=False)):
        if len(choices.moves) > 2 and (not asked or (asked < 3 and table.left.sum() < 50)):
            asked += 1
            for agent in agents:
                rank_moves(agent, choices, 1)
        last = Tables.copying(game, [table]).state[0], choices.moves[-1]
        game.notation.referee(table, game.notation.spell(choices.moves[-1]))
        choices.play(choices.offsets[1:] - 1)
    Solver(game, 0, 1000).score_after(*last)
    row = describe_deal(game, table, [""] * game.seats)
    replay(pa.Table.from_pylist([row]).to_pylist()[0])
    if game.match:
        game.match.carry_over(tables.state[:0], starts[:0])
