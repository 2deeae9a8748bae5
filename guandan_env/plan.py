"""The best plans of hands, and a table's cache of them. `splits` has the search.

Each seat caches the plans of the hands that its candidates leave. After a pass it has many of the same candidates
again, and after a play its new hand is one of those hands. An entry is keyed by the hand, so it is valid for the whole
deal, whatever is written to `table.hands`.
"""

import numpy as np

from cardkit.game import record
from cardkit.jit import Record, helper, inner_kernel, on_stack, prefetch, wide
from cardkit.plans import Plan, cost, plan_costing, with_play
from guandan_env.cards import Cards, is_equal, minus, store
from guandan_env.plays import is_bomb, is_sequence
from guandan_env.splits import MAX_SPLIT_COUNT, SEARCH, SUMMARY_SEARCH, find_best_split, list_splits, sort_splits
from guandan_env.table import PLAN_CACHE_SIZE

NOT_FOUND = -1
CACHE_LINE_BYTES, PREFETCH_BYTES = 64, 256
PLANNER = record(  # scratch space for the moves of one choice
    entry_count="i8",  # the cache entries from earlier choices; those of this choice are not looked up
    search=SEARCH,  # of the whole hand
)


@inner_kernel
def _search_hand(hand: Cards, level: int) -> tuple[int, int]:
    """Return the cost and the loose counts of the best plan for `hand`."""
    search = on_stack(1, SUMMARY_SEARCH)[0]
    list_splits(search, hand, level)
    return search.min_cost, search.best_loose


@helper
def plan_hand(hand: Cards, level: int) -> Plan:
    return plan_costing(*_search_hand(Cards(hand.once, hand.twice), wide(level)))


@helper
def prefetch_plan_cache(table: Record, seat: int) -> None:
    """Start loading the seat's first entries. With thousands of tables they are not in the CPU's caches."""
    for byte_offset in range(0, PREFETCH_BYTES, CACHE_LINE_BYTES):
        prefetch(table.plan_cache[seat, 0], byte_offset)


@helper
def _find_entry(table: Record, seat: int, entry_count: int, hand: Cards) -> int:
    """Return the index of `hand` among the first `entry_count` entries of the seat's cache, or NOT_FOUND."""
    found_index = NOT_FOUND
    for index in range(min(entry_count, PLAN_CACHE_SIZE)):
        found_index = index if is_equal(table.plan_cache[seat, index].hand, hand) else found_index
    return found_index


@helper
def _store_entry(entry: Record, hand: Cards, plan_cost: int, loose: int) -> None:
    store(entry.hand, hand)
    entry.cost, entry.loose = plan_cost, loose


@helper
def _load_plan(entry: Record) -> Plan:
    return plan_costing(wide(entry.cost), entry.loose)


@helper
def plan_of(table: Record, seat: int) -> Plan:
    """Return the plan of a seat's whole hand. If that has changed, it is looked up in the cache, which is cleared."""
    hand, current = Cards(table.hands[seat].once, table.hands[seat].twice), table.plans[seat]
    if not is_equal(hand, current.hand):
        index = _find_entry(table, seat, table.cached_plan_counts[seat], hand)
        if index == NOT_FOUND:
            _store_entry(current, hand, *_search_hand(hand, wide(table.level)))
        else:
            table.plans[seat] = table.plan_cache[seat, index]
        table.cached_plan_counts[seat] = 0
    return _load_plan(current)


@helper
def _search_remainder(search: Record, hand: Cards, move: Record, level: int) -> tuple[int, int]:
    """Return the cost and the loose counts of the best plan after `move`. An empty `search` is filled on demand."""
    if not is_sequence(move.kind):  # a sequence leaves few splits valid, so a separate search is faster for it
        if not search.split_count:
            list_splits(search, hand, level)
            if search.split_count <= MAX_SPLIT_COUNT:
                sort_splits(search)
        if search.split_count <= MAX_SPLIT_COUNT:
            return find_best_split(search, move, level)
    return _search_hand(minus(hand, move.cards), level)


@helper
def reset_planner(planner: Record, table: Record) -> None:
    """Prepare a PLANNER for the moves of the seat on turn. Call it after `plan_of`, which may clear the cache."""
    planner.search.split_count, planner.entry_count = 0, table.cached_plan_counts[table.turn]


@helper
def plan_remainder(planner: Record, table: Record, move: Record) -> Plan:
    """Return the plan of the hand that `move` leaves, and add it to the cache if there is space."""
    seat, hand = table.turn, table.hands[table.turn]
    remainder = minus(hand, move.cards)
    index = _find_entry(table, seat, planner.entry_count, remainder)
    if index != NOT_FOUND:
        return _load_plan(table.plan_cache[seat, index])
    plan_cost, loose = _search_remainder(planner.search, hand, move, wide(table.level))
    if table.cached_plan_counts[seat] < PLAN_CACHE_SIZE:
        _store_entry(table.plan_cache[seat, table.cached_plan_counts[seat]], remainder, plan_cost, loose)
        table.cached_plan_counts[seat] += 1
    return plan_costing(plan_cost, loose)


@helper
def count_bombs(table: Record, bombs: np.ndarray) -> None:
    for seat in range(len(bombs)):
        bombs[seat] = plan_of(table, seat).bombs


@helper
def rate_for_plan(table: Record, moves: np.ndarray, ratings: np.ndarray) -> None:
    """The plays of the best plan rate highest."""
    for index in range(len(moves)):
        move = moves[index]
        rest = plan_hand(minus(table.hands[table.turn], move.cards), table.level)
        ratings[index] = -cost(with_play(rest, is_bomb(move.kind))) - (move.card_count == 1)
