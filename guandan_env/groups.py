"""What it costs to play cards in groups of one rank, with a pair on each triple. Plans ask this hundreds of times.

A *census* of some counts is one integer, so that those of different ranks add up:

    bits 20 up  the cost of the bombs and the lone jokers, which no wild changes
    bits 16-19  bombs of one rank
    bits 0-15   an index in `_COSTS`: pairs of jokers, triples, pairs and singles
"""

from itertools import product

import numpy as np

from cardkit.bits import RANKS
from cardkit.jit import helper, unsigned
from cardkit.plans import BOMB_COST, SINGLE_COST, Plan, cost
from guandan_env.cards import SMALL_JOKER

MOST_WILDS = 2
_GROUPS = 3, 10, 14, 14  # more than a hand has of joker pairs, triples, pairs and singles
JOKER_PAIR, TRIPLE, PAIR, SINGLE = (int(np.prod(_GROUPS[place + 1 :])) for place in range(4))
BOMB, FIXED_COST = 1 << 16, 1 << 20


def _cost(wilds: int, has_bomb: int, joker_pairs: int, triples: int, pairs: int, singles: int) -> int:
    bombs = 0
    if joker_pairs == 2:
        joker_pairs, bombs = 0, 1
    while wilds:  # each goes where it gains most
        if triples:
            triples, bombs = triples - 1, bombs + 1
        elif pairs and (wilds == 2 or pairs + joker_pairs >= 2 or not singles):
            pairs, triples = pairs - 1, triples + 1
        elif singles:
            singles, pairs = singles - 1, pairs + 1
        elif not has_bomb:
            singles += 1
        wilds -= 1
    return cost(Plan(singles + max(triples, pairs + joker_pairs) + bombs, bombs, singles, 0))


def _census_of_rank(rank: int, cards: int) -> int:
    if cards >= 4:
        return BOMB + BOMB_COST * FIXED_COST
    groups = (0, SINGLE_COST * FIXED_COST, JOKER_PAIR, 0) if rank >= SMALL_JOKER else (0, SINGLE, PAIR, TRIPLE)
    return groups[cards]


def _tabulate() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    costs = np.zeros((MOST_WILDS + 1, 2, *_GROUPS), np.int16)
    for index in product(*map(range, costs.shape)):
        if sum(index[-3:]) <= SMALL_JOKER:
            costs[index] = _cost(*index)
    by_rank = np.array([[_census_of_rank(rank, cards) for cards in range(16)] for rank in range(RANKS + 1)], np.int32)
    by_three = [high[:, None, None] + middle[:, None] + low for low, middle, high in by_rank[:RANKS].reshape(-1, 3, 16)]
    remaining = np.maximum(0, np.arange(16) - np.arange(16)[:, None])
    changes = np.ascontiguousarray(by_rank[:, remaining] - by_rank[:, None])
    return costs.reshape(MOST_WILDS + 1, 2, -1), np.reshape(by_three, (len(by_three), -1)), changes


# [wilds, has a bomb, index], [three ranks, their counts], and [rank, cards removed, cards held]
_COSTS, _CENSUSES, _CENSUS_CHANGES = _tabulate()


@helper
def compute_census(counts: int) -> int:
    census = 0
    for part in range(RANKS // 3):
        census += _CENSUSES[part, (counts >> (12 * part)) & 0xFFF]
    return census


@helper
def get_census_change(rank: int, held_count: int, removed_count: int) -> int:
    """Return what a census gains when up to `removed_count` of the `held_count` cards of `rank` are removed."""
    return _CENSUS_CHANGES[unsigned(rank), removed_count, held_count]


@helper
def get_census_cost(census: int, wild_count: int) -> int:
    """Return the cost of the groups of `census`, with `wild_count` wilds added to them."""
    has_bomb = 1 if census & (FIXED_COST - BOMB) else 0
    return census // FIXED_COST + _COSTS[unsigned(wild_count), has_bomb, census % BOMB]
