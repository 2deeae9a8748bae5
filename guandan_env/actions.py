"""A fixed number for each candidate: the pass, each shape of play, and each card that can be given."""

import numpy as np

from cardkit.bits import RANKS, lowest, lowest_bit
from cardkit.game import Rules
from cardkit.jit import Record, helper, kernel
from guandan_env.cards import ACE, DECK, SMALL_JOKER, naturals, of_rank
from guandan_env.plays import (
    BOMB,
    FOUR_JOKERS,
    FULL_HOUSE,
    KINDS,
    LENGTH,
    PAIR,
    PASS,
    RETURN,
    SINGLE,
    STRAIGHT,
    STRAIGHT_FLUSH,
    THREE_PAIRS,
    TRIBUTE,
    TRIPS,
    TWO_TRIPS,
    rank_at,
)
from guandan_env.shapes import rank_of_wild_pair

# Each action is a kind, a rank and a detail: a full house's pair, a bomb's size, or a suit.
_PLAIN = range(ACE + 1)
ACTIONS = [
    (PASS, 0, 0),
    *((kind, rank, 0) for kind in (SINGLE, PAIR) for rank in range(RANKS)),
    *((TRIPS, rank, 0) for rank in _PLAIN),
    *((FULL_HOUSE, rank, pair) for rank in _PLAIN for pair in range(RANKS) if pair != rank),
    *((kind, rank_at(at), 0) for kind in (STRAIGHT, THREE_PAIRS, TWO_TRIPS) for at in range(ACE + 3 - LENGTH[kind])),
    *((BOMB, rank, cards) for rank in _PLAIN for cards in range(4, 11)),
    *((STRAIGHT_FLUSH, rank_at(at), suit) for at in range(ACE + 3 - LENGTH[STRAIGHT]) for suit in range(4)),
    (FOUR_JOKERS, SMALL_JOKER, 0),
    *((kind, face // 4, face % 4) for kind in (TRIBUTE, RETURN) for face in np.unique(DECK).tolist()),
]
_IDS = np.full((KINDS, RANKS, RANKS), -1, np.int16)
_IDS[*np.transpose(ACTIONS)] = np.arange(len(ACTIONS))


def action_count(rules: Rules) -> int:
    return len(ACTIONS)


@helper
def _detail(move: Record, level: int) -> int:
    faces = move.cards.once if move.kind >= TRIBUTE else naturals(move.cards, level).once
    if move.kind == FULL_HOUSE:
        pair = faces & ~of_rank(faces, move.rank)
        return lowest(pair) if pair else rank_of_wild_pair(move.rank, level)
    if move.kind == STRAIGHT_FLUSH or move.kind >= TRIBUTE:
        return lowest_bit(faces) % 4
    return move.card_count if move.kind == BOMB else 0


@helper
def action_id(move: Record, level: int) -> int:
    return _IDS[move.kind, move.rank, _detail(move, level)]


@kernel
def action_ids(table: Record, moves: np.ndarray) -> np.ndarray:
    ids = np.empty(len(moves), np.int64)
    for index in range(len(moves)):
        ids[index] = action_id(moves[index], table.level)
    return ids
