"""Every legal play, one for each choice of suits and each reading of a wild."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations

import numpy as np

from cardkit.bits import ONE_OF_EACH, RANKS, count
from cardkit.jit import Record, kernel
from guandan_env.candidates import MOST_CANDIDATES, list_candidates
from guandan_env.cards import ACE, Cards, copies, is_one_suit, naturals, only, plus, size, wild_face, wilds_in
from guandan_env.plays import MOVE, STRAIGHT, power
from guandan_env.shapes import ANY_SUIT, MOST_SHAPES, SHAPE, list_shapes

LEAD = np.zeros(1, MOVE)[0]


@kernel
def _shapes(once: int, twice: int, level: int, top: Record) -> np.ndarray:
    shapes = np.empty(MOST_SHAPES, SHAPE)
    return shapes[: list_shapes(Cards(once, twice), level, top, shapes)]


@cache
def _suit_choices(once: int, twice: int, cards: int) -> list[Cards]:
    """The distinct ways to take so many cards of one rank."""
    suits = [suit for suit in range(4) for held in (once, twice) if held >> suit & 1]
    return [
        Cards(*(sum(1 << suit for suit in range(4) if taken.count(suit) > copy) for copy in (0, 1)))
        for taken in sorted(set(combinations(suits, cards)))
    ]


def _fill(pool: Cards, wilds: int, ranks: int) -> list[tuple[int, int, int]]:
    """Each way to supply `ranks`: the naturals taken (once, twice) and the wilds used."""
    ways = [(0, 0, 0)]
    for rank in (rank for rank in range(RANKS) if count(ranks, rank)):
        held = count(pool.once, rank), count(pool.twice, rank)
        ways = [
            (once | more.once << 4 * rank, twice | more.twice << 4 * rank, used + standing_in)
            for once, twice, used in ways
            for standing_in in range(min(wilds - used, count(ranks, rank)) + 1 if rank <= ACE else 1)
            for more in _suit_choices(*held, count(ranks, rank) - standing_in)
        ]
    return ways


def _plays(hand: Cards, level: int, top: Record) -> Iterator[tuple[Cards, int, int]]:
    natural, wilds = naturals(hand, level), wilds_in(hand, level)
    for ranks, kind, rank, suit in _shapes(*hand, level, top).tolist():
        pool = natural if suit == ANY_SUIT else only(natural, ONE_OF_EACH << suit)
        for once, twice, used in _fill(pool, wilds, ranks):
            cards = Cards(once, twice)
            if not once and rank != level:  # alone or as a pair, wilds are level cards
                continue
            if kind == STRAIGHT and not used and is_one_suit(cards):  # always a straight flush
                continue
            yield plus(cards, copies(wild_face(level), used)), kind, rank


def legal_plays(hand: Cards, level: int, top: Record = LEAD) -> np.ndarray:
    """The plays that beat `top`, the pass left out."""
    plays = dict.fromkeys(_plays(Cards(int(hand.once), int(hand.twice)), int(level), top))
    return np.array(
        [(cards, kind, rank, power(kind, rank, size(cards), level), size(cards), 0) for cards, kind, rank in plays],
        MOVE,
    )


@kernel
def _whole_hand_plays(once: int, twice: int, level: int, nothing: Record) -> np.ndarray:
    """Whatever goes out is a candidate. Full houses that differ only in what their pair stands for are one."""
    hand, moves, found = Cards(once, twice), np.empty(MOST_CANDIDATES, MOVE), 0
    for move in moves[: list_candidates(hand, level, nothing, np.empty(MOST_SHAPES, SHAPE), moves)]:
        is_repeat = found and (move.kind, move.rank) == (moves[found - 1].kind, moves[found - 1].rank)
        if move.card_count == size(hand) and not is_repeat:
            moves[found] = move
            found += 1
    return moves[:found].copy()


def readings(cards: Cards, level: int) -> list[Record]:
    """The plays that use exactly these cards."""
    return list(_whole_hand_plays(int(cards.once), int(cards.twice), int(level), LEAD).view(MOVE))
