"""The types of play, and what beats what."""

import numpy as np

from cardkit.bits import at_least, below, total
from cardkit.game import TIER, record
from cardkit.jit import Record, helper
from doudizhu_env.cards import CHAIN_RANKS

# A play is a main part, WIDTH cards of each of SHORTEST to LONGEST ranks in a row, and for each of
# those ranks WINGS kickers of WING_WIDTH cards.
_TYPES = {
    #                     width, shortest, longest, wings, wing width
    "Pass":                 (0, 0, 0, 0, 0),
    "Single":               (1, 1, 1, 0, 0),
    "Pair":                 (2, 1, 1, 0, 0),
    "Trio":                 (3, 1, 1, 0, 0),
    "TrioWithSingle":       (3, 1, 1, 1, 1),
    "TrioWithPair":         (3, 1, 1, 1, 2),
    "Straight":             (1, 5, 12, 0, 0),
    "PairChain":            (2, 3, 10, 0, 0),
    "Aeroplane":            (3, 2, 6, 0, 0),
    "AeroplaneWithSingles": (3, 2, 5, 1, 1),
    "AeroplaneWithPairs":   (3, 2, 4, 1, 2),
    "FourWithSingles":      (4, 1, 1, 2, 1),
    "FourWithPairs":        (4, 1, 1, 2, 2),
    "Shuttle":              (4, 2, 5, 0, 0),  # Botzone's consecutive fours
    "Bomb":                 (4, 1, 1, 0, 0),
    "Rocket":               (1, 2, 2, 0, 0),
    "Bid":                  (0, 0, 0, 0, 0),  # its rank is the amount, or 0 to pass
    "Call":                 (0, 0, 0, 0, 0),  # the rank of this and the next two is 1, or 0 to decline
    "Rob":                  (0, 0, 0, 0, 0),
    "Double":               (0, 0, 0, 0, 0),
}  # fmt: skip
TYPE_NAMES, KINDS = tuple(_TYPES), len(_TYPES)
WIDTH, SHORTEST, LONGEST, WINGS, WING_WIDTH = np.array(list(_TYPES.values())).T.copy()
(
    PASS, SINGLE, PAIR, TRIO, TRIO_SINGLE, TRIO_PAIR, STRAIGHT, PAIR_CHAIN, AEROPLANE,
    AEROPLANE_SINGLES, AEROPLANE_PAIRS, FOUR_SINGLES, FOUR_PAIRS, SHUTTLE, BOMB, ROCKET, BID, CALL, ROB, DOUBLE,
) = range(KINDS)  # fmt: skip

MOVE = record(
    cards="i8",
    kind="i1",
    rank="i1",  # the lowest of the main part
    length="i1",  # ranks in the main part
    power="i1",
    card_count="i1",
    seat="i1",
)


@helper
def is_bomb(kind: int) -> bool:
    return kind == BOMB or kind == ROCKET


@helper
def beats(move: Record, top: Record) -> bool:
    if top.kind == PASS:
        return True
    if move.kind == top.kind:
        return move.length == top.length and move.rank > top.rank
    return is_bomb(move.kind) and top.kind != ROCKET


@helper
def starts(cards: int, width: int, length: int) -> int:
    """Flags of the ranks at which these cards hold a main part."""
    ranks = at_least(cards, width)
    if length > 1:
        ranks &= CHAIN_RANKS
    for _ in range(length - 1):
        ranks &= ranks >> 4
    return ranks


@helper
def higher_starts(cards: int, play: Record) -> int:
    return starts(cards, WIDTH[play.kind], play.length) & ~below(play.rank + 1)


@helper
def write_move(move: Record, kind: int, rank: int, length: int, cards: int) -> None:
    move.cards, move.kind, move.rank, move.length = cards, kind, rank, length
    move.power, move.card_count, move.seat = rank + TIER * is_bomb(kind), total(cards), 0
