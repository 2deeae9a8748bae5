"""The plays that a learner chooses from: one for each shape, with the fewest wilds.

Suits are picked to spare straight flushes. A play that goes out is always among them, spare wilds
and all, because its shape needs the whole hand.
"""

import numpy as np

from cardkit.bits import exactly, lowest, one, present, ranks_up, total, whole_ranks
from cardkit.jit import Record, helper
from guandan_env.cards import (
    Cards,
    copies,
    highest_suit_of_each_rank,
    is_one_suit,
    minus,
    naturals,
    of_rank,
    only,
    plus,
    size,
    wild_face,
    wilds_in,
)
from guandan_env.plays import BOMB, LENGTH, PASS, STRAIGHT, STRAIGHT_FLUSH, flush_starts, ranks_at, write_move
from guandan_env.shapes import ANY_SUIT, MOST_SHAPES, list_shapes

MOST_CANDIDATES = MOST_SHAPES + 1


@helper
def _flush_faces(natural: Cards, wilds: int) -> int:
    """The faces that are part of some straight flush."""
    firsts, places = flush_starts(natural.once, wilds), 0
    for step in range(LENGTH[STRAIGHT_FLUSH]):
        places |= ranks_up(firsts, step)
    return ranks_at(places)


@helper
def _or_else(faces: int, others: int) -> int:
    """`faces or others`, rank by rank."""
    return faces | (others & ~whole_ranks(present(faces)))


@helper
def _least_missed(pool: Cards, useful: int, precious: int) -> Cards:
    """One card of each rank: a second copy if there is one, and only last a face that matters most."""
    faces = _or_else(_or_else(pool.twice, pool.once & ~useful), _or_else(pool.once & ~precious, pool.once))
    return Cards(highest_suit_of_each_rank(faces), 0)


@helper
def _take_bomb(natural: Cards, rank: int, cards: int, useful: int, precious: int) -> Cards:
    alike = left = only(natural, whole_ranks(one(rank)))
    if size(alike) <= cards:
        return alike
    for _ in range(cards):
        left = minus(left, _least_missed(left, useful, precious))
    return minus(alike, left)


@helper
def _mix_suits(flush: Cards, natural: Cards, wilds: int, ranks: int, useful: int, precious: int) -> Cards:
    """The naturals of a plain straight in place of a natural flush, or none if the hand has no such straight."""
    others = natural.once & whole_ranks(ranks) & ~flush.once
    if not others and not wilds:
        return Cards(0, 0)
    faces = (others & ~useful) or (others & ~precious) or others
    dropped, added = of_rank(flush.once, lowest(faces or flush.once)), faces & -faces
    return Cards((flush.once & ~dropped) | added, 0)


@helper
def list_candidates(hand: Cards, level: int, top: Record, shapes: np.ndarray, moves: np.ndarray) -> int:
    """Fill `moves`, with the pass first when following, and return how many there are."""
    found = 0
    if top.kind != PASS:
        write_move(moves[0], PASS, 0, Cards(0, 0), level)
        found = 1
    possible = list_shapes(hand, level, top, shapes)
    if not possible:
        return found
    natural, wilds = naturals(hand, level), wilds_in(hand, level)
    useful = _flush_faces(natural, wilds)
    precious = _flush_faces(natural, 0) or _flush_faces(natural, min(wilds, 1)) or useful  # with the fewest wilds
    singles = _least_missed(natural, useful, precious)  # what each rank gives when one card is wanted, or two or three
    pairs = plus(singles, _least_missed(minus(natural, singles), useful, precious))
    trips = plus(pairs, _least_missed(minus(natural, pairs), useful, precious))
    for index in range(possible):
        shape = shapes[index]
        if shape.kind == BOMB:
            cards = _take_bomb(natural, shape.rank, total(shape.ranks), useful, precious)
        elif shape.suit != ANY_SUIT:
            cards = Cards(natural.once & (shape.ranks << shape.suit), 0)
        else:
            cards = only(singles, whole_ranks(exactly(shape.ranks, 1)))
            cards = plus(cards, only(pairs, whole_ranks(exactly(shape.ranks, 2))))
            cards = plus(cards, only(trips, whole_ranks(exactly(shape.ranks, 3))))
        if shape.kind == STRAIGHT and size(cards) == 5 and is_one_suit(cards):
            cards = _mix_suits(cards, natural, wilds, shape.ranks, useful, precious)
            if not cards.once:
                continue
        cards = plus(cards, copies(wild_face(level), total(shape.ranks) - size(cards)))
        write_move(moves[found], shape.kind, shape.rank, cards, level)
        found += 1
    return found
