"""The cards still in play, one by one, for guessing who holds them."""

import numpy as np

from cardkit.bits import RANKS
from cardkit.game import NOBODY
from cardkit.jit import Record
from doudizhu_env.cards import EVERY_CARD

_RANKS = np.arange(RANKS)


def unplayed(table: Record) -> tuple[np.ndarray, np.ndarray]:
    """Their ranks, and the seat that is known to hold each, or NOBODY."""
    own, shown = table.hands[table.turn], table.shown * (table.turn != table.landlord)
    groups = {NOBODY: EVERY_CARD - table.played.sum() - own - shown, table.turn: own}
    groups |= {table.landlord: shown} if shown else {}
    counts = np.array(list(groups.values()))[:, None] >> 4 * _RANKS & 15
    return np.tile(_RANKS, len(groups)).repeat(counts.ravel()), np.repeat(np.array([*groups], int), counts.sum(axis=1))


def gather(ranks: np.ndarray, held: np.ndarray) -> np.ndarray:
    return held @ (1 << 4 * ranks)


def strengths(table: Record, ranks: np.ndarray) -> np.ndarray:
    return ranks
