"""One deal, from the cards being dealt through the bidding to its score."""

import numpy as np

from cardkit import loops
from cardkit.bits import saturating_minus
from cardkit.game import NOBODY, OVER, OVER_RIVAL, PLAYING, log_move, stance
from cardkit.jit import Record, helper
from doudizhu_env.bidding import dealt, declare, list_declarations, seat_landlord
from doudizhu_env.cards import HAND_SIZE
from doudizhu_env.moves import list_candidates
from doudizhu_env.plays import PASS, TRIO_PAIR, is_bomb, write_move
from doudizhu_env.stakes import restake, winnings
from doudizhu_env.table import BIDDING, HIGHEST_BID, NEVER, SEATS, after


@helper
def begin_deal(table: Record) -> None:
    """Deal as `table.start` says."""
    for seat in range(SEATS):
        table.hands[seat], table.left[seat] = dealt(table.start, seat * HAND_SIZE, HAND_SIZE), HAND_SIZE
        table.played[seat] = table.scores[seat] = table.turns[seat] = table.doubles[seat] = 0
        table.bids[seat], table.led[seat], table.teams[seat] = NOBODY, PASS, seat
        for kind in range(TRIO_PAIR + 1):
            table.declined[seat, kind] = NEVER
    table.phase, table.turn, table.landlord, table.stake = BIDDING, 0, NOBODY, 2 * HIGHEST_BID
    table.shown = table.bid = table.robs = table.bombs = table.length = 0
    write_move(table.top, PASS, 0, 0, 0)
    if not table.start.rules.bidding:
        seat_landlord(table, 0, 1)


@helper
def _finish(table: Record) -> None:
    for seat in range(SEATS):
        table.scores[seat] = winnings(table, seat, table.turn == table.landlord, 0)
    table.phase = OVER


@helper
def make_move(table: Record, chosen: Record) -> None:
    move, seat, top = log_move(table, chosen), table.turn, table.top
    if table.phase != PLAYING:
        declare(table, move)
        return
    if move.kind == PASS:
        if top.kind <= TRIO_PAIR and stance(table) == OVER_RIVAL:
            table.declined[seat, top.kind] = min(table.declined[seat, top.kind], top.rank)
        if after(seat, 1) == top.seat:
            write_move(top, PASS, 0, 0, 0)
    else:
        if top.kind == PASS:
            table.led[seat] = move.kind
        table.top = move
        table.hands[seat] = saturating_minus(table.hands[seat], move.cards)
        table.played[seat] += move.cards
        table.left[seat] -= move.card_count
        table.turns[seat] += 1
        if seat == table.landlord:
            table.shown = saturating_minus(table.shown, move.cards)
        if is_bomb(move.kind):
            table.bombs += 1
            restake(table)
        if not table.left[seat]:
            _finish(table)
            return
    table.turn = after(seat, 1)
    if table.start.rules.doubling:
        restake(table)


@helper
def list_options(table: Record, scratch: np.ndarray, moves: np.ndarray) -> int:
    if table.phase == OVER:
        return 0
    if table.phase == PLAYING:
        return list_candidates(table.hands[table.turn], table.top, table.start.rules.kickers, moves)
    return list_declarations(table, moves)


begin, play = loops.beginning(begin_deal), loops.playing(make_move)
