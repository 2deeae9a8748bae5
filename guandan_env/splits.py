"""The plan search. A *split* of a hand is a choice of straight flushes and sequences, with the rest grouped by rank.

The best plan is that of the cheapest split. Among equal costs, the first split in the order of generation wins.

Every split of the hand that a move leaves is a split of the whole hand too, so one list of splits serves many moves.
A card that both the move and a sequence need costs that move's plan one more wild.
"""

import numpy as np

from cardkit.bits import (
    ONE_OF_EACH,
    RANKS,
    below,
    count,
    lowest,
    lowest_bit,
    one,
    planes,
    saturating_minus,
    tally,
    thermometers,
    whole_ranks,
)
from cardkit.game import record
from cardkit.jit import Record, helper, inner_kernel, on_stack, unsigned, wide
from cardkit.plans import BOMB_COST, PLAY_COST, SINGLE_COST
from guandan_env.cards import CARDS, DECK, Cards, in_suit, minus, naturals, rank_counts, store, wilds_in
from guandan_env.groups import FIXED_COST, MOST_WILDS, compute_census, get_census_change, get_census_cost
from guandan_env.plays import (
    LENGTH,
    STRAIGHT,
    STRAIGHT_FLUSH,
    THREE_PAIRS,
    TWO_TRIPS,
    WIDTH,
    flush_starts,
    is_bomb,
    places_of,
    run,
    starts,
)

MAX_SPLIT_COUNT = 4096
COST_LIMIT = 1 << 13  # above the absolute cost of any split
BUCKET_SHIFT = 4  # of the counting sort: the costs in one bucket differ only in singles
SPLIT = record(
    naturals=CARDS,  # those in no straight flush
    loose="i8",  # counts of those in no sequence either
    census="i4",  # of `loose`, with the cost of the straight flushes and sequences as part of its fixed cost
    wild_count="i2",  # wilds in no straight flush or sequence
    cost="i2",
)
_SUMMARY_FIELDS = {
    "split_count": "i8",  # `splits` is valid only if this does not exceed its length
    "min_cost": "i8",
    "max_cost": "i8",
    "best_loose": "i8",  # of the first split with `min_cost`
    "naturals": CARDS,  # of the splits that are being generated
    "flush_faces": "i8",  # the faces that any split has in a straight flush
}
SUMMARY_SEARCH = record(**_SUMMARY_FIELDS, splits=(SPLIT, 1))  # for the best plan alone; it takes little stack space
SEARCH = record(
    **_SUMMARY_FIELDS,
    splits=(SPLIT, MAX_SPLIT_COUNT),
    # Row n has the indices of the splits with `wild_count` >= n, in order of cost bucket.
    sorted_indices=("u2", (MOST_WILDS + 1, MAX_SPLIT_COUNT)),
    sorted_counts=("i8", MOST_WILDS + 1),
    bucket_offsets=("u2", 2 * COST_LIMIT >> BUCKET_SHIFT),
)

# A *set of sequences* has the bit `4 * start + kind - STRAIGHT` for each.
ALL_STRAIGHTS, ALL_THREE_PAIRS, ALL_TWO_TRIPS = ONE_OF_EACH, ONE_OF_EACH << 1, ONE_OF_EACH << 2
_SEQUENCE_COUNTS = np.array([WIDTH[STRAIGHT + bit % 4] * run(STRAIGHT + bit % 4, bit // 4) for bit in range(52)])
MAX_DEPTH = len(DECK) // int(LENGTH[STRAIGHT]) + 1
FRAME = record(loose="i8", wild_count="i8", sequence_cost="i8", untried="i8")  # a split with sequences left to try


@helper
def _append_split(search: Record, loose: int, wild_count: int, sequence_cost: int) -> None:
    census = compute_census(loose) + sequence_cost * FIXED_COST
    cost = get_census_cost(census, wild_count)
    split = search.splits[search.split_count % len(search.splits)]
    store(split.naturals, search.naturals)
    split.loose, split.census, split.wild_count, split.cost = loose, census, wild_count, cost
    search.split_count += 1
    search.best_loose = loose if cost < search.min_cost else search.best_loose
    search.min_cost, search.max_cost = min(cost, search.min_cost), max(cost, search.max_cost)


@helper
def _find_sequences(counts: int, wild_count: int) -> int:
    """Return the set of sequences that these naturals and wilds can make."""
    if wild_count:
        straights, three_pairs = starts(counts, wild_count, STRAIGHT), starts(counts, wild_count, THREE_PAIRS)
        return planes(straights, three_pairs, starts(counts, wild_count, TWO_TRIPS), 0)
    runs_of_one = thermometers(places_of(counts))  # the common case, for all three kinds at once
    runs_of_two = runs_of_one & (runs_of_one >> 4)
    runs_of_three = runs_of_two & (runs_of_one >> 8)
    runs_of_five = runs_of_three & (runs_of_two >> 12)
    return (runs_of_five & ALL_STRAIGHTS) | (runs_of_three & ALL_THREE_PAIRS) | (runs_of_two & ALL_TWO_TRIPS)


@helper
def _try_sequences(search: Record, loose: int, wild_count: int, sequence_cost: int) -> None:
    """Append the splits of `loose` depth first. Sequences are taken by kind and start, so each set is tried once."""
    stack, depth, untried = on_stack(MAX_DEPTH, FRAME), 0, ALL_STRAIGHTS | ALL_THREE_PAIRS | ALL_TWO_TRIPS
    while True:
        _append_split(search, loose, wild_count, sequence_cost)
        untried &= _find_sequences(loose, wild_count)
        if not untried:
            if not depth:
                return
            depth -= 1
            frame = stack[unsigned(depth)]
            loose, wild_count, sequence_cost = frame.loose, frame.wild_count, frame.sequence_cost
            untried = frame.untried
        of_first_kind = untried & ALL_STRAIGHTS or untried & ALL_THREE_PAIRS or untried
        frame = stack[unsigned(depth)]
        frame.loose, frame.wild_count, frame.sequence_cost = loose, wild_count, sequence_cost
        frame.untried = untried ^ (of_first_kind & -of_first_kind)
        depth += frame.untried != 0  # an exhausted frame is overwritten
        needed = _SEQUENCE_COUNTS[unsigned(lowest_bit(of_first_kind))]
        if wild_count:
            taken = loose - saturating_minus(loose, needed)
            loose, wild_count = loose - taken, wild_count - tally(needed - taken)
        else:
            loose -= needed
        sequence_cost += PLAY_COST


@inner_kernel
def _try_flushes(
    search: Record, natural: Cards, wild_count: int, sequence_cost: int, first_suit: int, first_start: int
) -> None:
    """Append the splits of `natural` whose straight flushes are at or after (`first_suit`, `first_start`)."""
    store(search.naturals, natural)
    _try_sequences(search, rank_counts(natural), wild_count, sequence_cost)
    flushes = flush_starts(natural.once, wild_count)
    if not flushes:
        return
    for suit in range(first_suit, 4):
        start_flags = in_suit(flushes, suit) & ~below(first_start if suit == first_suit else 0)
        while start_flags:
            start = lowest(start_flags)
            start_flags &= start_flags - 1
            ranks = in_suit(natural.once, suit) & run(STRAIGHT_FLUSH, start)
            search.flush_faces |= ranks << suit
            remainder, used_wilds = minus(natural, Cards(ranks << suit, 0)), LENGTH[STRAIGHT_FLUSH] - tally(ranks)
            _try_flushes(search, remainder, wild_count - used_wilds, sequence_cost + BOMB_COST, suit, start)


@helper
def list_splits(search: Record, hand: Cards, level: int) -> None:
    """Fill `search` with the splits of `hand`. Its `min_cost` and `best_loose` are those of the best plan."""
    zero = wide(0)
    search.split_count, search.flush_faces, search.min_cost, search.max_cost = 0, 0, COST_LIMIT, -COST_LIMIT
    _try_flushes(search, naturals(hand, level), wilds_in(hand, level), zero, zero, zero)


@helper
def _get_bucket(search: Record, cost: int) -> int:
    return unsigned((cost >> BUCKET_SHIFT) - (search.min_cost >> BUCKET_SHIFT))


@helper
def sort_splits(search: Record) -> None:
    """Fill `sorted_indices` and `sorted_counts`: a counting sort for row 0, and a filter for each further row."""
    splits, offsets, sorted_indices = search.splits, search.bucket_offsets, search.sorted_indices
    bucket_count = wide(_get_bucket(search, search.max_cost)) + 1
    for bucket in range(bucket_count):
        offsets[bucket] = 0
    for index in range(search.split_count):
        offsets[_get_bucket(search, splits[index].cost)] += 1
    length = 0
    for bucket in range(bucket_count):
        offsets[bucket], length = length, length + offsets[bucket]
    for index in range(search.split_count):
        bucket = _get_bucket(search, splits[index].cost)
        sorted_indices[0, offsets[bucket]] = index
        offsets[bucket] += 1
    for wild_count in range(MOST_WILDS + 1):
        search.sorted_counts[wild_count] = 0 if wild_count else length
    for wild_count in range(1, splits[0].wild_count + 1):  # the first split has no sequence, so it has every wild
        length = 0
        for position in range(search.sorted_counts[wild_count - 1]):
            index = sorted_indices[wild_count, unsigned(length)] = sorted_indices[wild_count - 1, position]
            length += splits[index].wild_count >= wild_count
        search.sorted_counts[wild_count] = length


@helper
def get_max_saving(kind: int) -> int:
    """Return an upper bound on how far a move of this `kind`, which is no sequence, lowers the cost of a split."""
    return 0 if is_bomb(kind) else SINGLE_COST


@helper
def _count_outside_flushes(search: Record, split: Record, natural: Cards) -> int:
    """Return the counts of those cards of `natural` that `split` has in no straight flush."""
    counts = rank_counts(natural)
    return counts - rank_counts(minus(natural, split.naturals)) if natural.once & search.flush_faces else counts


@helper
def find_best_split(search: Record, move: Record, level: int) -> tuple[int, int]:
    """Return the cost and the loose counts of the best plan after `move`, which is no sequence. Needs `sort_splits`."""
    natural, move_wilds = naturals(move.cards, level), wilds_in(move.cards, level)
    first_rank = lowest(natural.once | one(RANKS))  # RANKS, which has no cards, stands for a missing rank
    second_rank = lowest((natural.once & ~whole_ranks(one(first_rank))) | one(RANKS))
    max_saving = get_max_saving(move.kind)
    best_key = COST_LIMIT * MAX_SPLIT_COUNT  # a key orders by cost, and then by index
    for position in range(search.sorted_counts[move_wilds]):
        index = wide(search.sorted_indices[move_wilds, position])
        split = search.splits[index]
        if split.cost >> BUCKET_SHIFT > (best_key // MAX_SPLIT_COUNT + max_saving) >> BUCKET_SHIFT:
            break
        counts = _count_outside_flushes(search, split, natural)
        census, wild_count = wide(split.census), split.wild_count - move.card_count
        for rank in (first_rank, second_rank):
            held, removed = count(split.loose, rank), count(counts, rank)
            census += get_census_change(rank, held, removed)
            wild_count += min(held, removed)
        key = get_census_cost(census, max(wild_count, 0)) * MAX_SPLIT_COUNT + index
        best_key = min(best_key, key if wild_count >= 0 else best_key)
    split = search.splits[best_key % MAX_SPLIT_COUNT]
    return best_key // MAX_SPLIT_COUNT, saturating_minus(split.loose, _count_outside_flushes(search, split, natural))
