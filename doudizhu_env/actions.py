"""A fixed number for each candidate: the pass, every play of the whole deck, and then the four bids.

A call, a rob and a double have the number of a bid of 1, and to decline has that of a bid of 0.
"""

from functools import cache

import numpy as np

from cardkit.game import Rules
from cardkit.jit import Record
from doudizhu_env.cards import EVERY_CARD
from doudizhu_env.moves import LEAD, legal_plays
from doudizhu_env.plays import BID, MOVE
from doudizhu_env.table import HIGHEST_BID


@cache
def every_move(kickers: int) -> np.ndarray:
    """The pass and the plays, in the order of their `cards`, which tell them apart."""
    moves = np.concatenate((np.array([LEAD]), legal_plays(EVERY_CARD, LEAD, kickers)))
    return moves[np.argsort(moves["cards"])].view(MOVE)


@cache
def every_card_set(kickers: int) -> np.ndarray:
    return every_move(kickers)["cards"].copy()


def action_count(rules: Rules) -> int:
    return len(every_move(int(rules["kickers"]))) + HIGHEST_BID + 1


def action_ids(table: Record, moves: np.ndarray) -> np.ndarray:
    known = every_card_set(int(table.start.rules.kickers))
    return np.where(moves["kind"] >= BID, len(known) + moves["rank"].astype(int), known.searchsorted(moves["cards"]))
