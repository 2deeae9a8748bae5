"""The types of play, and what beats what."""

import numpy as np

from cardkit.bits import ONE_OF_EACH, at_least, below, count, one, ranks_up, running_sums, span, whole_ranks
from cardkit.game import TIER, record
from cardkit.jit import Record, helper
from guandan_env.cards import ACE, CARDS, Cards, size, store, strength

TYPE_NAMES = (
    "Pass", "Single", "Pair", "Trips", "ThreeWithTwo", "Straight", "ThreePair", "TwoTrips",
    "Bomb", "StraightFlush", "FourKings", "Tribute", "Return",
)  # fmt: skip
KINDS = len(TYPE_NAMES)
(
    PASS, SINGLE, PAIR, TRIPS, FULL_HOUSE, STRAIGHT, THREE_PAIRS, TWO_TRIPS,
    BOMB, STRAIGHT_FLUSH, FOUR_JOKERS, TRIBUTE, RETURN,
) = range(KINDS)  # fmt: skip

MOVE = record(
    cards=CARDS,
    kind="i1",
    rank="i1",  # the rank that names the play: a sequence's lowest card, a full house's triple
    power="i2",  # see `power`
    card_count="i1",
    seat="i1",
)

# By kind, a sequence is LENGTH ranks in a row, WIDTH cards of each.
WIDTH = np.array([0, 1, 2, 3, 3, 1, 2, 3, 4, 1, 2, 1, 1])
LENGTH = np.array([0, 1, 1, 1, 1, 5, 3, 2, 1, 5, 2, 1, 1])


@helper
def is_bomb(kind: int) -> bool:
    return BOMB <= kind <= FOUR_JOKERS


@helper
def is_sequence(kind: int) -> bool:
    return STRAIGHT <= kind <= TWO_TRIPS or kind == STRAIGHT_FLUSH


# A sequence *starts* at a place in A 2 3 … K A: 0 for a low ace, and otherwise its lowest rank + 1.


@helper
def start_of(rank: int) -> int:
    return 0 if rank == ACE else rank + 1


@helper
def rank_at(start: int) -> int:
    return ACE if start == 0 else start - 1


@helper
def places_of(by_rank: int) -> int:
    """The same counts, or faces, by place. The ace has two, and the jokers none."""
    return ranks_up(by_rank & whole_ranks(below(ACE + 1)), 1) | count(by_rank, ACE)


@helper
def ranks_at(places: int) -> int:
    """The same flags, or faces, by rank."""
    return (places >> 4) | (count(places, 0) * one(ACE))


@helper
def run(kind: int, start: int) -> int:
    """Flags of a sequence's ranks."""
    return ranks_at(span(start, LENGTH[kind]))


@helper
def shortage(counts: int, kind: int) -> int:
    """Counts of the cards that each rank lacks for its part in a sequence."""
    width = WIDTH[kind]
    held = at_least(counts, 1)
    held += at_least(counts, 2) if width >= 2 else 0
    held += at_least(counts, 3) if width >= 3 else 0
    return width * ONE_OF_EACH - held


@helper
def wilds_needed(counts: int, kind: int) -> int:
    """Counts, by start, of the wilds that a sequence would need."""
    by_place = places_of(shortage(counts, kind))
    sums = running_sums(by_place, below(LENGTH[kind]))  # each place has the sum of the run that ends there
    return (sums & whole_ranks(below(ACE + 2))) >> (4 * (LENGTH[kind] - 1))


@helper
def starts(counts: int, wilds: int, kind: int) -> int:
    """Flags of the starts of the sequences that these naturals and wilds can make."""
    return ~at_least(wilds_needed(counts, kind), wilds + 1) & below(ACE + 3 - LENGTH[kind])


@helper
def flush_starts(faces: int, wilds: int) -> int:
    """`starts` of straight flushes in all suits at once, each flag moved up by its suit."""
    places = places_of(faces)
    lacking_none = at_most_one = at_most_two = whole_ranks(below(ACE + 3 - LENGTH[STRAIGHT_FLUSH]))
    for step in range(LENGTH[STRAIGHT_FLUSH]):
        held = places >> (4 * step)
        at_most_two = (at_most_two & held) | at_most_one
        at_most_one = (at_most_one & held) | lacking_none
        lacking_none &= held
    return lacking_none if wilds == 0 else at_most_one if wilds == 1 else at_most_two


@helper
def power(kind: int, rank: int, cards: int, level: int) -> int:
    """Order the plays of one kind, with every bomb in a tier above them.

    The tiers are 4 cards < 5 cards < straight flush < 6 cards < … < 10 cards < four jokers.
    Within one, powers differ by strength or by start.
    """
    tier = 0
    if kind == BOMB:
        tier = cards - 3 if cards <= 5 else cards - 2
    elif kind == STRAIGHT_FLUSH:
        tier = 3
    elif kind == FOUR_JOKERS:
        tier = 9
    return TIER * tier + (start_of(rank) if is_sequence(kind) else strength(rank, level))


@helper
def beats(kind: int, its_power: int, top: Record) -> bool:
    return top.kind == PASS or ((kind == top.kind or is_bomb(kind)) and its_power > top.power)


@helper
def write_move(move: Record, kind: int, rank: int, cards: Cards, level: int) -> None:
    store(move.cards, cards)
    move.kind, move.rank, move.card_count, move.seat = kind, rank, size(cards), 0
    move.power = 0 if kind == PASS else power(kind, rank, size(cards), level)
