"""Finding the landlord, by bids or by calling and robbing, and then doubling."""

import numpy as np

from cardkit.bits import one
from cardkit.game import NOBODY, OVER, PLAYING
from cardkit.jit import Record, helper, wide
from doudizhu_env.cards import HAND_SIZE, LARGEST_HAND
from doudizhu_env.plays import BID, CALL, DOUBLE, ROB, write_move
from doudizhu_env.stakes import restake
from doudizhu_env.table import DOUBLING, HIGHEST_BID, SEATS, after


@helper
def dealt(start: Record, first: int, cards: int) -> int:
    hand = 0
    for index in range(first, first + cards):
        hand += one(wide(start.deck[index]))
    return hand


@helper
def seat_landlord(table: Record, seat: int, bid: int) -> None:
    table.shown = dealt(table.start, SEATS * HAND_SIZE, LARGEST_HAND - HAND_SIZE)
    table.hands[seat] += table.shown
    table.left[seat] = LARGEST_HAND
    for other in range(SEATS):
        table.teams[other] = other != seat
    table.phase, table.turn, table.landlord, table.bid = PLAYING, seat, seat, bid
    if table.start.rules.doubling:
        table.phase, table.turn = DOUBLING, after(seat, 1)
    restake(table)


@helper
def _end_bidding(table: Record) -> None:
    if table.bid:
        seat_landlord(table, table.landlord, table.bid)
    elif table.start.rules.all_pass_is_void:
        table.phase = OVER
    else:
        seat_landlord(table, 0, 1)


@helper
def _bid(table: Record, amount: int) -> None:
    table.bids[table.turn] = amount
    if amount:
        table.landlord, table.bid = table.turn, amount
    if amount < HIGHEST_BID and table.turn < SEATS - 1:
        table.turn += 1
    else:
        _end_bidding(table)


@helper
def _call_or_rob(table: Record, is_wanted: bool) -> None:
    """Each seat speaks once. Then, if anyone has robbed, the caller may rob back."""
    table.bids[table.turn] = max(table.bids[table.turn], 0)
    if is_wanted:
        table.robs += 0 if table.landlord == NOBODY else 1
        table.landlord, table.bid, table.bids[table.turn] = table.turn, 1, min(1 + table.robs, HIGHEST_BID)
        table.stake = (2 * HIGHEST_BID) << table.robs
    if table.length < SEATS:
        table.turn += 1
    elif table.length == SEATS and table.robs:
        table.turn = 0 if table.bids[0] else 1
    else:
        _end_bidding(table)


@helper
def _double(table: Record, is_doubled: bool) -> None:
    """The peasants speak first."""
    table.doubles[table.turn] = is_doubled
    if table.turn == table.landlord:
        table.phase = PLAYING
    else:
        table.turn = after(table.turn, 1)
    restake(table)


@helper
def declare(table: Record, move: Record) -> None:
    """Carry out a move before the card play, which has just been logged."""
    if move.kind == BID:
        _bid(table, move.rank)
    elif move.kind == DOUBLE:
        _double(table, move.rank > 0)
    else:
        _call_or_rob(table, move.rank > 0)


@helper
def question(table: Record) -> int:
    """The kind of move that is asked for."""
    if table.phase == DOUBLING:
        return DOUBLE
    if not table.start.rules.robbing:
        return BID
    return CALL if table.landlord == NOBODY else ROB


@helper
def list_declarations(table: Record, moves: np.ndarray) -> int:
    """To decline comes first."""
    kind = question(table)
    lowest, highest = (table.bid + 1, HIGHEST_BID) if kind == BID else (1, 1)
    write_move(moves[0], kind, 0, 0, 0)
    for amount in range(lowest, highest + 1):
        write_move(moves[1 + amount - lowest], kind, amount, 0, 0)
    return 2 + highest - lowest
