"""Rule players. Each rates the candidates from its own seat's view, and the first best is played."""

import numpy as np

from cardkit.bits import RANKS, at_least, count, lowest, tally
from cardkit.game import OVER_PARTNER, PLAYING, stance
from cardkit.jit import Record, helper
from cardkit.plans import Plan, leads_needed
from doudizhu_env.cards import ACE, BIG_JOKER, JOKERS, SMALL_JOKER, TWO
from doudizhu_env.features import beaters, unseen_cards
from doudizhu_env.plan import plan_hand
from doudizhu_env.plays import BOMB, DOUBLE, PASS, ROB, TRIO, is_bomb
from doudizhu_env.table import SEATS, after, are_partners

NEVER = -1000.0
# How much easier than a weak one a single, pair or trio of each rank is to be rid of, in leads.
EASE = np.array([0, 0.02, 0.04, 0.07, 0.1, 0.14, 0.2, 0.27, 0.36, 0.47, 0.62, 0.85, 1.25, 1.5, 1.9])


@helper
def _points(hand: int) -> int:
    """The usual count for bidding: 4 and 3 for the jokers, 2 for a two, 1 for an ace, 5 for a bomb."""
    high = 4 * count(hand, BIG_JOKER) + 3 * count(hand, SMALL_JOKER) + 2 * count(hand, TWO) + count(hand, ACE)
    return high + 5 * tally(at_least(hand, 4)) + (hand & JOKERS == JOKERS)


@helper
def _points_needed(table: Record, move: Record) -> int:
    """7, 8 or 9 to bid 1, 2 or 3. A call counts as a 1, and each rob as one more."""
    if move.kind == DOUBLE:
        return 13 if table.turn == table.landlord else 9
    return 6 + (2 + table.robs if move.kind == ROB else move.rank)


@helper
def _rate_bids(table: Record, points: float, moves: np.ndarray, ratings: np.ndarray) -> None:
    for index in range(len(moves)):
        move = moves[index]
        ratings[index] = move.rank if move.rank == 0 or points >= _points_needed(table, move) else NEVER


@helper
def rate_greedily(table: Record, moves: np.ndarray, ratings: np.ndarray) -> None:
    """Lead the lowest group whole, follow with the lowest play, and never overtake the partner."""
    hand = table.hands[table.turn]
    if table.phase != PLAYING:
        _rate_bids(table, _points(hand), moves, ratings)
        return
    for index in range(len(moves)):
        move = moves[index]
        if move.kind == PASS:
            ratings[index] = -NEVER if stance(table) == OVER_PARTNER else NEVER
        elif table.top.kind != PASS:  # lower kickers are listed first
            ratings[index] = -move.rank - RANKS * is_bomb(move.kind)
        else:
            whole_group = (move.kind <= TRIO or move.kind == BOMB) and move.card_count == count(hand, move.rank)
            ratings[index] = 0 if whole_group and move.rank == lowest(hand) else NEVER


@helper
def _burden(plan: Plan) -> float:
    """The leads that a hand needs, less credit for the strength of its groups."""
    burden = leads_needed(plan) - 0.4 * plan.bombs
    has_rocket = plan.loose & JOKERS == JOKERS
    for rank in range(SMALL_JOKER if has_rocket else RANKS):
        cards = count(plan.loose, rank)
        if 1 <= cards <= 3:
            burden -= EASE[rank] * (0.6 + 0.4 * cards)
    return burden - 1.2 * has_rocket - 1.6 * (count(plan.loose, TWO) == 4)


@helper
def _lead_bonus(table: Record, move: Record) -> float:
    bonus = 0.03 * move.card_count - 0.01 * move.rank
    for step in range(1, SEATS):
        seat = after(table.turn, step)
        if table.left[seat] != move.card_count or move.card_count > 2:
            continue
        if not are_partners(table.turn, seat, table.landlord):  # it could go out on this
            bonus += 0.25 * move.rank - 4.0
        elif step == 1:
            bonus += 5.0 - 0.4 * move.rank
    return bonus


@helper
def _follow_bonus(table: Record, move: Record) -> float:
    """What taking the trick is worth, in leads."""
    me, top = table.turn, table.top
    next_can_go_out = table.left[after(me, 1)] == top.card_count and top.card_count <= 2 and not is_bomb(move.kind)
    blocking = 0.3 * move.rank if next_can_go_out and not are_partners(me, after(me, 1), table.landlord) else 0.0
    if stance(table) == OVER_PARTNER:
        return NEVER if is_bomb(move.kind) else blocking - 0.3 - 0.07 * top.rank
    threat = table.left[top.seat]
    bonus = 1.1 + blocking + (3.0 if threat <= 2 else 1.2 if threat <= 5 else 0.4 if threat <= 9 else 0.0)
    return bonus - 0.8 * is_bomb(move.kind)


@helper
def rate_by_plan(table: Record, moves: np.ndarray, ratings: np.ndarray) -> None:
    """Lighten the hand's burden, fight harder as an opponent nears the end, and see a way out."""
    hand, unseen = table.hands[table.turn], unseen_cards(table)
    if table.phase != PLAYING:
        plan = plan_hand(hand)
        _rate_bids(table, _points(hand) + 0.7 * (7 - plan.plays), moves, ratings)
        return
    for index in range(len(moves)):
        move = moves[index]
        plan = plan_hand(hand - move.cards)
        rating = -_burden(plan)
        if move.kind != PASS:
            rating += _lead_bonus(table, move) if table.top.kind == PASS else _follow_bonus(table, move)
            if plan.plays == 0:
                rating = -NEVER
            elif plan.plays - plan.bombs <= 1 and (is_bomb(move.kind) or beaters(table, move, unseen) == 0):
                rating += 5.0
        ratings[index] = rating
