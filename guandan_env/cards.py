"""Sets of cards from two decks.

A *face* is `4 * rank + suit`, so each rank has four bits in a mask of faces, just as it has in the
counts of `cardkit.bits`. The small joker is the spade of its rank and the big joker the heart of its.
"""

from typing import NamedTuple

import numpy as np

from cardkit.bits import ONE_OF_EACH, below, count, lowest, one, popcount, whole_ranks
from cardkit.game import record
from cardkit.jit import Record, helper

TWO, ACE, SMALL_JOKER, BIG_JOKER = 0, 12, 13, 14
SPADES, HEARTS, CLUBS, DIAMONDS = range(4)
SMALL_JOKER_FACE, BIG_JOKER_FACE = 4 * SMALL_JOKER + SPADES, 4 * BIG_JOKER + HEARTS
DECK = np.array([*range(52), SMALL_JOKER_FACE, BIG_JOKER_FACE] * 2, np.uint8)
EVERY_FACE = sum(1 << face for face in set(DECK.tolist()))
HAND_SIZE = 27


class Cards(NamedTuple):
    once: int  # the faces held at least once
    twice: int  # those held twice


CARDS = record(once="i8", twice="i8")  # the same, stored; the functions here take either


@helper
def store(place: Record, cards: Cards) -> None:
    place.once, place.twice = cards.once, cards.twice


@helper
def is_equal(cards: Cards, other: Cards) -> bool:
    return (cards.once == other.once) & (cards.twice == other.twice)


@helper
def copies(face: int, number: int) -> Cards:
    return Cards(1 << face if number >= 1 else 0, 1 << face if number >= 2 else 0)


@helper
def plus(cards: Cards, more: Cards) -> Cards:
    return Cards(cards.once | more.once, cards.twice | more.twice | (cards.once & more.once))


@helper
def minus(cards: Cards, gone: Cards) -> Cards:
    return Cards((cards.once & ~gone.once) | (cards.twice & ~gone.twice), cards.twice & ~gone.once)


@helper
def only(cards: Cards, faces: int) -> Cards:
    return Cards(cards.once & faces, cards.twice & faces)


@helper
def size(cards: Cards) -> int:
    return popcount(cards.once) + popcount(cards.twice)


@helper
def in_suit(faces: int, suit: int) -> int:
    """Flags of the ranks that these faces have in one suit."""
    return (faces >> suit) & ONE_OF_EACH


@helper
def _suits_held(faces: int) -> int:
    """Counts of the suits in each rank: those of two suits at a time, and then their sum."""
    in_twos = faces - ((faces >> 1) & (0b0101 * ONE_OF_EACH))
    return (in_twos & (0b0011 * ONE_OF_EACH)) + ((in_twos >> 2) & (0b0011 * ONE_OF_EACH))


@helper
def highest_suit_of_each_rank(faces: int) -> int:
    """Suits rise from SPADES to DIAMONDS. A face is dropped if its rank has one that is 1, 2 or 3 suits higher."""
    one_higher = (faces >> 1) & (0b0111 * ONE_OF_EACH)
    two_higher = (faces >> 2) & (0b0011 * ONE_OF_EACH)
    three_higher = (faces >> 3) & (0b0001 * ONE_OF_EACH)
    return faces & ~(one_higher | two_higher | three_higher)


@helper
def of_rank(faces: int, rank: int) -> int:
    return faces & whole_ranks(one(rank))


@helper
def faces_up_to(faces: int, number: int) -> int:
    """Those from the 2 up to the card with that number on it."""
    return faces & whole_ranks(below(number - 1))


@helper
def rank_counts(cards: Cards) -> int:
    return _suits_held(cards.once) + _suits_held(cards.twice)


@helper
def wild_face(level: int) -> int:
    return 4 * level + HEARTS


@helper
def wilds_in(cards: Cards, level: int) -> int:
    return ((cards.once >> wild_face(level)) & 1) + ((cards.twice >> wild_face(level)) & 1)


@helper
def naturals(cards: Cards, level: int) -> Cards:
    return only(cards, ~(1 << wild_face(level)))


@helper
def is_one_suit(cards: Cards) -> bool:
    suits = count(cards.once, lowest(cards.once))
    return popcount(suits) == 1 and cards.once & ~(suits * ONE_OF_EACH) == 0


@helper
def strength(rank: int, level: int) -> int:
    """The level card moves up to just under the jokers, and the ranks that it passes move down."""
    if rank == level:
        return ACE
    return rank - 1 if level < rank <= ACE else rank


@helper
def stronger_than(its_strength: int, level: int) -> int:
    """Flags of the ranks with more strength."""
    if its_strength >= ACE:
        return ONE_OF_EACH & ~below(its_strength + 1)
    rank = its_strength + 1 if its_strength >= level else its_strength
    return (ONE_OF_EACH & ~below(rank + 1)) | one(level)


@helper
def by_strength(counts: int, level: int) -> int:
    """Counts with each rank moved to its strength."""
    unmoved = whole_ranks(below(level) | one(SMALL_JOKER) | one(BIG_JOKER))
    moved_down = whole_ranks(below(ACE) & ~below(level))
    return (counts & unmoved) | ((counts >> 4) & moved_down) | (count(counts, level) * one(ACE))


@helper
def naturals_by_strength(cards: Cards, level: int) -> int:
    return by_strength(rank_counts(naturals(cards, level)), level)
