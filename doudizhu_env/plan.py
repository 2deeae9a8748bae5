"""The best plan for a hand: it tries every choice of chains, and groups the rest by rank, with kickers for trios."""

import numpy as np

from cardkit.bits import below, exactly, lowest, span, tally
from cardkit.jit import Record, helper, inner_kernel, wide
from cardkit.plans import Plan, better, cost, with_play
from doudizhu_env.cards import JOKERS
from doudizhu_env.plays import AEROPLANE, LONGEST, SHORTEST, STRAIGHT, WIDTH, is_bomb, starts


@helper
def _grouped(loose: int, aeroplanes: int) -> Plan:
    """`aeroplanes` holds the length of each that was taken, four bits apiece."""
    rocket = int(loose & JOKERS == JOKERS)
    singles, pairs = tally(exactly(loose, 1)) - 2 * rocket, tally(exactly(loose, 2))
    trios, bombs = tally(exactly(loose, 3)), tally(exactly(loose, 4)) + rocket
    while aeroplanes:
        wings = aeroplanes & 15
        aeroplanes >>= 4
        if singles >= wings:
            singles -= wings
        elif pairs >= wings:
            pairs -= wings
        else:  # pairs serve as two single wings
            split = (wings - singles + 1) // 2
            if split <= pairs:
                singles, pairs = singles + 2 * split - wings, pairs - split
    return Plan(max(trios, singles + pairs) + bombs, bombs, max(0, singles - trios), loose)


@helper
def _has_chain(cards: int) -> bool:
    first_ranks = 0
    for kind in range(STRAIGHT, AEROPLANE + 1):
        first_ranks |= starts(cards, WIDTH[kind], SHORTEST[kind])
    return first_ranks != 0


@inner_kernel
def _with_chains(cards: int, aeroplanes: int, first_kind: int, first_rank: int) -> Plan:
    """Chains are taken in order of kind and start, so that few sets of them are tried twice."""
    best = _grouped(cards, aeroplanes)
    for kind in range(STRAIGHT, AEROPLANE + 1):  # fixed bounds, which the compiler unrolls
        length = SHORTEST[kind]
        first_ranks = starts(cards, WIDTH[kind], length) & ~below(first_rank if kind == first_kind else 0)
        while first_ranks and kind >= first_kind and length <= LONGEST[kind]:
            taken = (aeroplanes << 4) | length if kind == AEROPLANE else aeroplanes
            ranks = first_ranks
            while ranks:
                rank = lowest(ranks)
                ranks &= ranks - 1
                remainder = cards - WIDTH[kind] * span(rank, length)
                if _has_chain(remainder):
                    rest = _with_chains(remainder, taken, kind, rank)
                else:
                    rest = _grouped(remainder, taken)
                best = better(best, rest, False)
            first_ranks &= first_ranks >> 4  # two overlapping chains make one that is a rank longer
            length += 1
    return best


@helper
def plan_hand(hand: int) -> Plan:
    return _with_chains(hand, wide(0), wide(STRAIGHT), wide(0)) if _has_chain(hand) else _grouped(hand, 0)


@helper
def count_bombs(table: Record, bombs: np.ndarray) -> None:
    for seat in range(len(bombs)):
        bombs[seat] = plan_hand(table.hands[seat]).bombs


@helper
def rate_for_plan(table: Record, moves: np.ndarray, ratings: np.ndarray) -> None:
    """The plays of the best plan rate highest."""
    for index in range(len(moves)):
        move = moves[index]
        rest = plan_hand(table.hands[table.turn] - move.cards)
        ratings[index] = -cost(with_play(rest, is_bomb(move.kind))) - (move.card_count == 1)
