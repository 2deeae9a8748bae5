"""Rule players. Each rates the candidates from its own seat's view, and the first best is played."""

import numpy as np

from cardkit.bits import RANKS, count, lowest
from cardkit.game import OVER_PARTNER, PLAYING, TIER, stance
from cardkit.jit import Record, helper
from cardkit.plans import Plan, leads_needed
from guandan_env.cards import Cards, by_strength, minus, rank_counts, wilds_in
from guandan_env.plan import plan_hand
from guandan_env.plays import BOMB, PASS, TRIPS, is_bomb
from guandan_env.table import after, partner
from guandan_env.threats import beaters, unseen_cards

NEVER = -1000.0
# How much easier than a weak one a single, pair or triple of each strength is to be rid of, in leads.
EASE = np.array([0, 0.02, 0.04, 0.07, 0.1, 0.14, 0.2, 0.28, 0.38, 0.5, 0.65, 0.85, 1.1, 1.3, 1.7])


@helper
def rate_greedily(table: Record, moves: np.ndarray, ratings: np.ndarray) -> None:
    """Lead the lowest group whole, follow with the lowest play, and never overtake the partner."""
    for index in range(len(moves)):
        move = moves[index]
        if move.kind == PASS:
            ratings[index] = -NEVER if stance(table) == OVER_PARTNER else NEVER
        elif table.phase != PLAYING or table.top.kind != PASS:
            ranks = by_strength(rank_counts(move.cards), table.level)
            ratings[index] = -move.power - 0.1 * wilds_in(move.cards, table.level) - 0.001 * lowest(ranks)
        elif move.kind <= TRIPS or move.kind == BOMB:
            held = count(rank_counts(table.hands[table.turn]), move.rank)
            ratings[index] = -(move.power % TIER) if move.card_count == held else NEVER
        else:
            ratings[index] = NEVER


@helper
def _burden(hand: Cards, plan: Plan, level: int) -> float:
    """The leads that a hand needs, less credit for the strength of its groups."""
    loose = by_strength(plan.loose, level)
    burden = leads_needed(plan) - 0.4 * plan.bombs - 0.3 * wilds_in(hand, level)
    for strength in range(RANKS):
        cards = count(loose, strength)
        if 1 <= cards <= 3:
            burden -= EASE[strength] * (0.8 + 0.2 * cards)
        elif cards:
            burden -= 0.01 * strength + 0.15 * (cards - 4)
    return burden


@helper
def _cards_to_go(table: Record, seat: int) -> int:
    return table.left[seat] or 99


@helper
def _lead_bonus(table: Record, move: Record) -> float:
    me = table.turn
    bonus = 0.03 * move.card_count - 0.01 * (move.power % TIER)
    for step in (1, 3):
        if _cards_to_go(table, after(me, step)) == move.card_count:  # it could go out on this
            bonus += 0.2 * (move.power % TIER) - (3.0 if move.card_count <= 2 else 1.5)
    if _cards_to_go(table, partner(me)) == move.card_count and move.card_count <= 2:
        bonus += 2.0 - 0.15 * move.power
    return bonus


@helper
def _follow_bonus(table: Record, move: Record) -> float:
    """What taking the trick is worth, in leads."""
    top = table.top
    if stance(table) == OVER_PARTNER:
        return NEVER if is_bomb(move.kind) or not table.left[top.seat] else -0.45 - 0.04 * top.power
    threat = _cards_to_go(table, top.seat)
    bonus = 0.9 + (2.2 if threat <= 6 else 1.0 if threat <= 10 else 0.0)
    if is_bomb(move.kind) and not is_bomb(top.kind):
        bonus += 0.05 * top.power - 0.5
    if _cards_to_go(table, after(table.turn, 1)) == top.card_count and not is_bomb(move.kind):
        bonus += 0.2 * move.power
    return bonus


@helper
def rate_by_plan(table: Record, moves: np.ndarray, ratings: np.ndarray) -> None:
    """Lighten the hand's burden, fight harder as an opponent nears the end, and see a way out."""
    hand, level, unseen = table.hands[table.turn], table.level, unseen_cards(table)
    for index in range(len(moves)):
        move = moves[index]
        rest = minus(hand, move.cards)
        plan = plan_hand(rest, level)
        rating = -_burden(rest, plan, level)
        if table.phase == PLAYING and move.kind != PASS:
            rating += _lead_bonus(table, move) if table.top.kind == PASS else _follow_bonus(table, move)
            keeps_lead = is_bomb(move.kind) or beaters(move, unseen, level) == 0
            if plan.plays == 0:
                rating = -NEVER
            elif plan.plays - plan.bombs <= 1 and keeps_lead:
                rating += 2.5 if table.top.kind != PASS or not is_bomb(move.kind) else 0.0
        ratings[index] = rating
