"""The cards still in play, one by one, for guessing who holds them."""

import numpy as np

from cardkit.bits import RANKS
from cardkit.game import NOBODY
from cardkit.jit import Record
from guandan_env.cards import CARDS, minus, strength, wild_face
from guandan_env.features import unseen_cards
from guandan_env.table import SEATS


def unplayed(table: Record) -> tuple[np.ndarray, np.ndarray]:
    """Their faces, and the seat that is known to hold each, or NOBODY."""
    known = [table.hands[seat] if seat == table.turn else table.shown[seat] for seat in range(SEATS)]
    unknown = unseen_cards(table)
    for seat in set(range(SEATS)) - {table.turn}:
        unknown = minus(unknown, known[seat])
    masks = np.array([(cards.once, cards.twice) for cards in (*known, unknown)])
    groups, _, faces = np.nonzero(masks[:, :, None] >> np.arange(64) & 1)
    return faces, np.where(groups == SEATS, NOBODY, groups)


def gather(faces: np.ndarray, held: np.ndarray) -> np.ndarray:
    is_first = np.isin(np.arange(len(faces)), np.unique(faces, return_index=True)[1])
    first, second = held @ ((1 << faces) * is_first), held @ ((1 << faces) * ~is_first)
    hands = np.empty(first.shape, CARDS)
    hands["once"], hands["twice"] = first | second, first & second
    return hands


def strengths(table: Record, faces: np.ndarray) -> np.ndarray:
    level = int(table.level)
    by_rank = np.array([strength(rank, level) for rank in range(RANKS)])
    return np.where(faces == wild_face(level), RANKS, by_rank[faces // 4])
