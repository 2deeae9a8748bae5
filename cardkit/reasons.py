"""What a move leaves and what it has to fear, worked out on copies of the table from what its seat can see."""

import numpy as np

from cardkit.game import PASS, PLAYING, Game
from cardkit.jit import Record
from cardkit.tables import Tables


def plan_after(game: Game, table: Record, move: Record) -> list[Record]:
    tables = Tables.copying(game, [table])
    if table.phase == PLAYING:
        tables.play(tables.rows, np.array([move]))
    return plan_of(game, tables.state[0], int(table.turn))


def plan_of(game: Game, table: Record, seat: int) -> list[Record]:
    """The plays that would empty a seat's hand in the fewest leads."""
    tables, plays = Tables.copying(game, [table]), []
    alone = tables.state[0]
    while alone.left[seat]:
        alone.phase, alone.turn, alone.top.kind, alone.length = PLAYING, seat, PASS, 0
        choices = tables.advance(skip_forced=False)
        picks = choices.best(choices.rated(game.rate_for_plan))
        plays.append(choices.moves[picks[0]])
        choices.play(picks)
    return plays


def unseen_by(game: Game, table: Record, seat: int) -> list[str]:
    """The cards in play that are not in a seat's own hand."""
    pooled = Tables.copying(game, [table]).state[0]
    pooled.turn = seat
    cards, holders = game.foresight.unplayed(pooled)
    pooled.hands[seat] = game.foresight.gather(cards, holders != seat)
    return game.notation.hand_of(pooled, seat)


def threats_to(game: Game, table: Record, move: Record) -> np.ndarray:
    """The plays that beat this one and that a rival might hold, going by the unseen cards and its hand's size."""
    rivals = np.flatnonzero(table.teams != table.teams[table.turn])
    if table.phase != PLAYING or move.kind == PASS:
        return np.zeros(0, game.move)
    cards, holders = game.foresight.unplayed(table)
    tables = Tables.copying(game, [table])
    pooled = tables.state[0]
    pooled.hands[rivals[0]] = game.foresight.gather(
        cards, ~np.isin(holders, np.flatnonzero(table.teams == table.teams[table.turn]))
    )
    pooled.turn, pooled.top = rivals[0], move
    answers = tables.advance(skip_forced=False).moves
    return answers[(answers["kind"] != PASS) & (answers["card_count"] <= table.left[rivals].max())]
