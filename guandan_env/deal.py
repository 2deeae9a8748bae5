"""One deal, from the cards being dealt to its score."""

import numpy as np

from cardkit import loops
from cardkit.game import NOBODY, OVER, OVER_RIVAL, PLAYING, log_move, stance
from cardkit.jit import Record, helper, wide
from guandan_env.candidates import list_candidates
from guandan_env.cards import HAND_SIZE, Cards, copies, minus, plus, store
from guandan_env.plays import FULL_HOUSE, PASS, write_move
from guandan_env.table import NEVER, SEATS, after, partner, plays_for_the_match, team
from guandan_env.tribute import give, list_gifts, open_tribute

MOST_LEVELS = 3


@helper
def _clear_trick(table: Record) -> None:
    write_move(table.top, PASS, 0, Cards(0, 0), 0)


@helper
def begin_deal(table: Record) -> None:
    """Deal as `table.start` says."""
    start = table.start
    for seat in range(SEATS):
        hand = Cards(0, 0)
        for index in range(HAND_SIZE):
            hand = plus(hand, copies(wide(start.deck[seat * HAND_SIZE + index]), 1))
        store(table.hands[seat], hand)
        store(table.played[seat], Cards(0, 0))
        store(table.shown[seat], Cards(0, 0))
        store(table.plans[seat].hand, Cards(NOBODY, NOBODY))  # matches no hand
        table.cached_plan_counts[seat] = 0
        table.left[seat], table.scores[seat], table.led[seat] = HAND_SIZE, 0, PASS
        table.teams[seat] = team(seat)
        table.order[seat] = table.exchanges_with[seat] = NOBODY
        for kind in range(FULL_HOUSE + 1):
            table.declined[seat, kind] = NEVER
    table.level, table.phase, table.turn = start.level, PLAYING, start.leader
    table.out, table.length, table.stake = 0, 0, MOST_LEVELS
    _clear_trick(table)
    if start.previous[0] != NOBODY:
        open_tribute(table)


@helper
def levels_won(order: np.ndarray) -> int:
    """3, 2 or 1 as first-out's partner came second, third or fourth."""
    if order[1] == partner(order[0]):
        return 3
    return 2 if order[2] == partner(order[0]) else 1


@helper
def winnings(start: Record, winners: int, levels: int) -> int:
    """The score of the team that went out first. At A, only a pass counts."""
    if plays_for_the_match(start, winners):
        return MOST_LEVELS if levels > 1 else 0
    return levels


@helper
def _finish(table: Record) -> None:
    for step in range(1, SEATS):
        if table.left[after(table.turn, step)]:
            table.order[table.out] = after(table.turn, step)
            table.out += 1
    winners = team(table.order[0])
    score = winnings(table.start, winners, levels_won(table.order))
    for seat in range(SEATS):
        table.scores[seat] = score if team(seat) == winners else -score
    table.phase = OVER


@helper
def _next_turn(table: Record) -> None:
    seat = after(table.turn, 1)
    while not table.left[seat] and seat != table.top.seat:
        seat = after(seat, 1)
    if seat == table.top.seat:  # nobody beat it
        _clear_trick(table)
        if not table.left[seat]:
            seat = partner(seat)  # 接风
    table.turn = seat


@helper
def make_move(table: Record, chosen: Record) -> None:
    move, seat, top = log_move(table, chosen), table.turn, table.top
    if table.phase != PLAYING:
        give(table, move)
        return
    if move.kind == PASS:
        if top.kind <= FULL_HOUSE and stance(table) == OVER_RIVAL:
            table.declined[seat, top.kind] = min(table.declined[seat, top.kind], top.power)
        _next_turn(table)
        return
    if top.kind == PASS:
        table.led[seat] = move.kind
    table.top = move
    store(table.hands[seat], minus(table.hands[seat], move.cards))
    store(table.shown[seat], minus(table.shown[seat], move.cards))
    store(table.played[seat], plus(table.played[seat], move.cards))
    table.left[seat] -= move.card_count
    if not table.left[seat]:
        table.order[table.out] = seat
        table.out += 1
        if table.out == 3 or table.order[1] == partner(table.order[0]):  # the latter is 双下
            _finish(table)
            return
    _next_turn(table)


@helper
def list_options(table: Record, shapes: np.ndarray, moves: np.ndarray) -> int:
    if table.phase == OVER:
        return 0
    if table.phase != PLAYING:
        return list_gifts(table, moves)
    return list_candidates(table.hands[table.turn], table.level, table.top, shapes, moves)


begin, play = loops.beginning(begin_deal), loops.playing(make_move)
