"""What a hand can play, by type and ranks, before any suits are chosen."""

import numpy as np

from cardkit.bits import at_least, below, count, lowest, one
from cardkit.game import record
from cardkit.jit import Record, helper
from guandan_env.cards import (
    ACE,
    BIG_JOKER,
    SMALL_JOKER,
    Cards,
    in_suit,
    naturals,
    rank_counts,
    stronger_than,
    wilds_in,
)
from guandan_env.plays import (
    BOMB,
    FOUR_JOKERS,
    FULL_HOUSE,
    PAIR,
    PASS,
    SINGLE,
    STRAIGHT,
    STRAIGHT_FLUSH,
    TWO_TRIPS,
    WIDTH,
    beats,
    flush_starts,
    power,
    rank_at,
    run,
    start_of,
    starts,
)

ANY_SUIT = -1
HIGHEST_FLUSH = ACE - 4  # its lowest card
SHAPE = record(
    ranks="i8",  # counts of what the cards stand for; a bomb's may reach 10
    kind="i1",
    rank="i1",
    suit="i1",
)
# Singles, pairs, triples, full houses, the three sequences, bombs, straight flushes by suit, four jokers.
MOST_SHAPES = 15 + 15 + 13 + 13 * 14 + 10 + 12 + 13 + 13 * 7 + 4 * 10 + 1


@helper
def _add(shapes: np.ndarray, found: int, kind: int, rank: int, ranks: int, suit: int) -> int:
    shape = shapes[found]
    shape.kind, shape.rank, shape.ranks, shape.suit = kind, rank, ranks, suit
    return found + 1


@helper
def _alike(counts: int, wilds: int, cards: int) -> int:
    """Flags of the ranks that give so many cards alike, at least one of them natural."""
    jokers = one(SMALL_JOKER) | one(BIG_JOKER)
    return (at_least(counts, max(1, cards - wilds)) & ~jokers) | (at_least(counts, cards) & jokers)


@helper
def rank_of_wild_pair(triple: int, level: int) -> int:
    """Two wilds can be a full house's pair of any other rank. All come to the same, so one is picked."""
    return level if level != triple else (level + 1) % (ACE + 1)


@helper
def _add_full_houses(shapes: np.ndarray, found: int, counts: int, wilds: int, rank: int, level: int) -> int:
    spare = wilds - max(0, 3 - count(counts, rank))
    pairs = _alike(counts, spare, 2) & ~one(rank)
    if spare == 2:
        pairs |= one(rank_of_wild_pair(rank, level))
    while pairs:
        found = _add(shapes, found, FULL_HOUSE, rank, 3 * one(rank) + 2 * one(lowest(pairs)), ANY_SUIT)
        pairs &= pairs - 1
    return found


@helper
def _add_groups(shapes: np.ndarray, found: int, kind: int, counts: int, wilds: int, level: int, top: Record) -> int:
    cards = WIDTH[kind]
    ranks = _alike(counts, wilds, cards)
    if kind <= PAIR and wilds >= cards:  # alone or as a pair, wilds are level cards
        ranks |= one(level)
    if top.kind != PASS:
        ranks &= stronger_than(top.power, level)
    while ranks:
        rank = lowest(ranks)
        ranks &= ranks - 1
        if kind == FULL_HOUSE:
            found = _add_full_houses(shapes, found, counts, wilds, rank, level)
        else:
            found = _add(shapes, found, kind, rank, cards * one(rank), ANY_SUIT)
    return found


@helper
def _add_sequences(shapes: np.ndarray, found: int, kind: int, places: int, suit: int, top: Record) -> int:
    if top.kind == kind:
        places &= ~below(start_of(top.rank) + 1)
    while places:
        start = lowest(places)
        places &= places - 1
        found = _add(shapes, found, kind, rank_at(start), WIDTH[kind] * run(kind, start), suit)
    return found


@helper
def _add_bombs(shapes: np.ndarray, found: int, counts: int, wilds: int, level: int, top: Record) -> int:
    ranks = _alike(counts, wilds, 4)
    while ranks:
        rank = lowest(ranks)
        ranks &= ranks - 1
        for cards in range(4, count(counts, rank) + wilds + 1):
            if beats(BOMB, power(BOMB, rank, cards, level), top):
                found = _add(shapes, found, BOMB, rank, cards * one(rank), ANY_SUIT)
    return found


@helper
def list_shapes(hand: Cards, level: int, top: Record, shapes: np.ndarray) -> int:
    """Fill `shapes` with those that beat `top`, and return how many there are."""
    natural, wilds = naturals(hand, level), wilds_in(hand, level)
    counts = rank_counts(natural)
    found = 0
    for kind in range(SINGLE, TWO_TRIPS + 1):
        if top.kind != PASS and top.kind != kind:
            continue
        if kind >= STRAIGHT:
            found = _add_sequences(shapes, found, kind, starts(counts, wilds, kind), ANY_SUIT, top)
        else:
            found = _add_groups(shapes, found, kind, counts, wilds, level, top)
    found = _add_bombs(shapes, found, counts, wilds, level, top)
    flushes = flush_starts(natural.once, wilds)
    if flushes and beats(STRAIGHT_FLUSH, power(STRAIGHT_FLUSH, HIGHEST_FLUSH, 5, level), top):
        for suit in range(4):
            found = _add_sequences(shapes, found, STRAIGHT_FLUSH, in_suit(flushes, suit), suit, top)
    jokers = 2 * one(SMALL_JOKER) + 2 * one(BIG_JOKER)
    if counts & jokers == jokers and top.kind != FOUR_JOKERS:
        found = _add(shapes, found, FOUR_JOKERS, SMALL_JOKER, jokers, ANY_SUIT)
    return found
