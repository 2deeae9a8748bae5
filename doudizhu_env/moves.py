"""Every legal play. With no suits to choose, these are also the learner's candidates."""

import numpy as np

from cardkit.bits import at_least, lowest, one, span, total, whole_ranks
from cardkit.jit import Record, helper, kernel
from doudizhu_env.cards import CHAIN_RANKS, JOKERS, SMALL_JOKER
from doudizhu_env.plays import (
    BOMB,
    LONGEST,
    MOVE,
    PASS,
    ROCKET,
    SHORTEST,
    SHUTTLE,
    SINGLE,
    WIDTH,
    WING_WIDTH,
    WINGS,
    higher_starts,
    starts,
    write_move,
)
from doudizhu_env.rules import ANY_KICKERS, BOTZONE_KICKERS, RLCARD_KICKERS

MOST_PLAYS = 1 << 16  # more than the whole deck has, under any rules
LEAD = np.zeros(1, MOVE)[0]


@helper
def _kicker_supply(hand: int, main: int, kind: int, kickers: int) -> int:
    """Counts of the kickers, singles or pairs, that each rank may give to a main part with these flags."""
    width = WING_WIDTH[kind]
    if kickers == ANY_KICKERS:
        rest = hand - WIDTH[kind] * main
        return rest if width == 1 else at_least(rest, 2) + at_least(rest, 4)
    rest = hand & ~whole_ranks(main)
    if width == 2 or kickers == BOTZONE_KICKERS:
        return at_least(rest, width)
    neighbours = ((main << 4) | (main >> 4)) & CHAIN_RANKS
    return at_least(rest, 1) + at_least(rest, 2) + (at_least(rest, 3) & ~neighbours)


@helper
def _lowest_kickers(supply: int, number: int) -> int:
    taken = 0
    for _ in range(number):
        taken += one(lowest(supply - taken))
    return taken


@helper
def _next_kickers(taken: int, supply: int) -> int:
    """The next choice of as many kickers, counting upwards like an odometer, or 0 after the last."""
    spare = (supply - taken) & ~(one(lowest(taken) + 1) - 1)
    if not spare:
        return 0
    raised = one(lowest(spare))
    lower = taken & (raised - 1)
    return taken - lower + raised + _lowest_kickers(supply, total(lower) - 1)


@helper
def _add_plays(moves: np.ndarray, found: int, hand: int, kind: int, length: int, ranks: int, kickers: int) -> int:
    """Add the plays whose main part starts at one of `ranks`."""
    wings = WINGS[kind] * length
    while ranks:
        rank = lowest(ranks)
        ranks &= ranks - 1
        main = span(rank, length)
        if not wings:
            write_move(moves[found], kind, rank, length, WIDTH[kind] * main)
            found += 1
            continue
        supply = _kicker_supply(hand, main, kind, kickers)
        taken = _lowest_kickers(supply, wings) if total(supply) >= wings else 0
        while taken:
            if kickers != RLCARD_KICKERS or taken & JOKERS != JOKERS:
                write_move(moves[found], kind, rank, length, WIDTH[kind] * main + WING_WIDTH[kind] * taken)
                found += 1
            taken = _next_kickers(taken, supply)
    return found


@helper
def list_candidates(hand: int, top: Record, kickers: int, moves: np.ndarray) -> int:
    """Fill `moves`, with the pass first when following, and return how many there are."""
    found = 0
    if top.kind == PASS:
        for kind in range(SINGLE, BOMB + 1):
            if kind == SHUTTLE and kickers == RLCARD_KICKERS:
                continue
            for length in range(SHORTEST[kind], LONGEST[kind] + 1):
                ranks = starts(hand, WIDTH[kind], length)
                if not ranks:
                    break
                found = _add_plays(moves, found, hand, kind, length, ranks, kickers)
    else:
        write_move(moves[0], PASS, 0, 0, 0)
        if top.kind == ROCKET:
            return 1
        found = _add_plays(moves, 1, hand, top.kind, top.length, higher_starts(hand, top), kickers)
        if top.kind != BOMB:
            found = _add_plays(moves, found, hand, BOMB, 1, at_least(hand, 4), kickers)
    if hand & JOKERS == JOKERS:
        write_move(moves[found], ROCKET, SMALL_JOKER, 2, JOKERS)
        found += 1
    return found


@kernel
def legal_plays(hand: int, top: Record, kickers: int) -> np.ndarray:
    """The plays that beat `top`, the pass left out."""
    moves = np.empty(MOST_PLAYS, MOVE)
    found = list_candidates(hand, top, kickers, moves)
    return moves[int(top.kind != PASS) : found].copy()


def readings(cards: int, kickers: int) -> list[Record]:
    """The plays that use exactly these cards."""
    plays = legal_plays(cards, LEAD, int(kickers))
    return list(plays[plays["cards"] == cards].view(MOVE))
