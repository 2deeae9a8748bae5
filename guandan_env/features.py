"""The network's inputs, as `layouts` declares them."""

import numpy as np

from cardkit.bits import at_least, below, exactly, planes, span, tally, thermometers
from cardkit.game import NOBODY, TIER, Words
from cardkit.jit import Record, helper, on_stack
from cardkit.layouts import put
from cardkit.plans import Plan, leads_needed
from guandan_env.cards import ACE, BIG_JOKER, Cards, by_strength, minus, naturals_by_strength, rank_counts, wilds_in
from guandan_env.layouts import (
    BOMBS_ABOVE,
    COUNTS,
    EVENT,
    HABIT,
    HABITS,
    HAND,
    LONG_RANKS,
    LOOSE,
    MOVE,
    PLAN,
    PLAY,
    PLAYED,
    PROSPECT,
    PROSPECTS,
    REST,
    ROWS,
    SITUATION,
)
from guandan_env.plan import PLANNER, plan_of, plan_remainder, prefetch_plan_cache, reset_planner
from guandan_env.plays import FULL_HOUSE, PAIR, PASS, SINGLE, TRIBUTE, TRIPS, is_bomb
from guandan_env.table import PAYING, RETURNING, SEATS, after, partner, plays_for_the_match, team
from guandan_env.threats import beaters, bombs_above, unseen_cards

WORDS = Words(**{kind: len(words) for kind, words in ROWS.items()})
EARLIER_WORDS = [Words(state=10, move=3, hidden=5, event=2)]
WEAK = 8  # strengths under this seldom win a trick
NEXT, PARTNER, LAST = 1, 2, 3  # steps round the table


@helper
def _hand(cards: Cards, level: int) -> int:
    ranks = thermometers(naturals_by_strength(cards, level))
    return put(HAND.naturals, ranks) | put(HAND.wilds, wilds_in(cards, level))


@helper
def _graded(cards: int) -> int:
    return cards if cards <= 10 else 10 + (cards - 8) // 3


@helper
def _cards_left(table: Record, steps: int) -> int:
    return table.left[after(table.turn, steps)]


@helper
def _play(move: Record) -> int:
    strength = 0 if move.kind == PASS else move.power % TIER + 1
    return put(PLAY.kind, move.kind) | put(PLAY.strength, strength) | put(PLAY.tier, move.power // TIER)


@helper
def _plan(plan: Plan) -> int:
    word = put(PLAN.ordinary_plays, plan.plays - plan.bombs)
    return word | put(PLAN.bombs, plan.bombs) | put(PLAN.singles, plan.singles)


@helper
def _played(table: Record, seat: int) -> int:
    level = table.level
    played, shown = naturals_by_strength(table.played[seat], level), naturals_by_strength(table.shown[seat], level)
    ranks = planes(at_least(played, 1), at_least(played, 2), at_least(played, 4), at_least(shown, 1))
    return put(PLAYED.ranks, ranks) | put(PLAYED.wilds, wilds_in(table.played[seat], level))


@helper
def _reluctance(table: Record, seat: int, kind: int) -> int:
    """0 if the seat has never passed on a rival's play of this kind, and one more for each three ranks lower it has."""
    return (BIG_JOKER + 3 - table.declined[seat, kind]) // 3


@helper
def _habit(table: Record, steps: int) -> int:
    seat = after(table.turn, steps)
    return (
        put(HABIT.led, table.led[seat] - SINGLE)
        | put(HABIT.single, _reluctance(table, seat, SINGLE))
        | put(HABIT.pair, _reluctance(table, seat, PAIR))
        | put(HABIT.triple, _reluctance(table, seat, TRIPS))
        | put(HABIT.full_house, _reluctance(table, seat, FULL_HOUSE))
    )


@helper
def _habits(table: Record) -> int:
    return (
        put(HABITS.next, _habit(table, NEXT))
        | put(HABITS.partner, _habit(table, PARTNER))
        | put(HABITS.last, _habit(table, LAST))
    )


@helper
def _counts(table: Record) -> int:
    return (
        put(COUNTS.mine, _graded(_cards_left(table, 0)))
        | put(COUNTS.next, _graded(_cards_left(table, NEXT)))
        | put(COUNTS.partner, _graded(_cards_left(table, PARTNER)))
        | put(COUNTS.last, _graded(_cards_left(table, LAST)))
        | put(COUNTS.first_out, (table.order[0] - table.turn) % SEATS if table.out else NOBODY)
    )


@helper
def _situation(table: Record) -> int:
    me, top, is_returning = table.turn, table.top, table.phase == RETURNING
    return (
        put(SITUATION.top, _play(top))
        | put(SITUATION.top_seat, (top.seat - me) % SEATS - NEXT if top.kind != PASS else NOBODY)
        | put(SITUATION.level, table.level)
        | put(SITUATION.seat, me)
        | put(SITUATION.paying, table.phase == PAYING)
        | put(SITUATION.returning, is_returning)
        | put(SITUATION.we_can_pass_a, plays_for_the_match(table.start, team(me)))
        | put(SITUATION.they_can_pass_a, plays_for_the_match(table.start, 1 - team(me)))
        | put(SITUATION.returning_to_partner, is_returning and table.exchanges_with[me] == partner(me))
        | put(SITUATION.top_went_out, top.kind != PASS and table.left[top.seat] == 0)
    )


@helper
def _describe_state(table: Record, plan: Plan, unseen: Cards, state: np.ndarray) -> None:
    hand, level = table.hands[table.turn], table.level
    mine, theirs = naturals_by_strength(hand, level), naturals_by_strength(unseen, level)
    loose, shown = by_strength(plan.loose, level), naturals_by_strength(table.shown[table.turn], level)
    long_ranks = planes(at_least(theirs, 5), at_least(theirs, 6), at_least(mine, 5), at_least(mine, 6))
    loose_ranks = planes(exactly(loose, 1), exactly(loose, 2), exactly(loose, 3), at_least(shown, 1))
    state[0] = _hand(hand, level)
    state[1] = _hand(unseen, level)
    state[2] = put(LONG_RANKS.ranks, long_ranks) | put(LONG_RANKS.bombs, plan.bombs)
    state[3] = put(LOOSE.ranks, loose_ranks) | put(LOOSE.ordinary_plays_in_twos, (plan.plays - plan.bombs + 1) // 2)
    for steps in (NEXT, PARTNER, LAST):
        state[3 + steps] = _played(table, after(table.turn, steps))
    state[7] = _habits(table)
    state[8] = _counts(table)
    state[9] = _situation(table)


@helper
def _move(table: Record, move: Record, unseen: Cards) -> int:
    cards, is_play = move.card_count, PASS < move.kind < TRIBUTE
    return (
        put(MOVE.play, _play(move))
        | put(MOVE.wilds, wilds_in(move.cards, table.level))
        | put(MOVE.cards_left, _graded(_cards_left(table, 0) - cards))
        | put(MOVE.safety, MOVE.safety.width - beaters(move, unseen, table.level) if is_play else 0)
        | put(MOVE.next_can_go_out, is_play and _cards_left(table, NEXT) == cards)
        | put(MOVE.partner_can_go_out, is_play and _cards_left(table, PARTNER) == cards)
        | put(MOVE.last_can_go_out, is_play and _cards_left(table, LAST) == cards)
        | put(MOVE.too_long_for_rivals, cards > max(_cards_left(table, NEXT), _cards_left(table, LAST)))
    )


@helper
def _rest(plan: Plan, rest: Plan, level: int) -> int:
    loose = by_strength(rest.loose, level)
    return (
        put(REST.plan, _plan(rest))
        | put(REST.leads_change, min(leads_needed(rest) - leads_needed(plan), 4) + 1)
        | put(REST.bombs_lost, min(plan.bombs - rest.bombs, 2))
        | put(REST.singles_change, max(-2, min(rest.singles - plan.singles, 3)) + 2)
        | put(REST.weak_singles, tally(exactly(loose, 1) & below(WEAK)))
        | put(REST.weak_pairs, tally(exactly(loose, 2) & below(WEAK)))
        | put(REST.triples, tally(exactly(loose, 3)))
        | put(REST.high_ranks, tally(at_least(loose, 1) & span(ACE - 1, 4)))
        | put(REST.leads, leads_needed(rest) + 3)
    )


@helper
def _bomb_safety(move: Record, unseen: Cards, level: int) -> int:
    if not is_bomb(move.kind):
        return 0
    return put(BOMBS_ABOVE.safety, BOMBS_ABOVE.safety.width - bombs_above(move, unseen, level))


@helper
def describe_choice(table: Record, moves: np.ndarray, state: np.ndarray, features: np.ndarray) -> None:
    """Reads no hand but that of the seat on turn."""
    prefetch_plan_cache(table, table.turn)
    prefetch_plan_cache(table, table.top.seat)  # for `describe_hidden`, if that seat has just played
    hand, level = table.hands[table.turn], table.level
    plan, unseen = plan_of(table, table.turn), unseen_cards(table)
    _describe_state(table, plan, unseen, state)
    planner = on_stack(1, PLANNER)[0]
    reset_planner(planner, table)
    for index in range(len(moves)):
        move = moves[index]
        rest = plan if move.kind == PASS else plan_remainder(planner, table, move)
        features[index, 0] = _hand(minus(hand, move.cards), level)
        features[index, 1] = _move(table, move, unseen)
        features[index, 2] = _rest(plan, rest, level)
        features[index, 3] = _bomb_safety(move, unseen, level)


@helper
def _prospect(table: Record, steps: int) -> int:
    plan = plan_of(table, after(table.turn, steps))
    return put(PROSPECT.plan, _plan(plan)) | put(PROSPECT.leads, leads_needed(plan) + 3)


@helper
def describe_hidden(table: Record, hidden: np.ndarray) -> None:
    """The other three hands with their plans, and the plan of the seat on turn to set against them."""
    for steps in (NEXT, PARTNER, LAST):
        hidden[steps - 1] = _hand(table.hands[after(table.turn, steps)], table.level)
    hidden[3] = put(PROSPECTS.first, _prospect(table, 0)) | put(PROSPECTS.second, _prospect(table, NEXT))
    hidden[4] = put(PROSPECTS.first, _prospect(table, PARTNER)) | put(PROSPECTS.second, _prospect(table, LAST))


@helper
def describe_event(move: Record, event: np.ndarray) -> None:
    """A move in the history. A gift's card is left out: the state shows it once it is public."""
    is_gift = move.kind >= TRIBUTE
    event[0] = 0 if is_gift else thermometers(rank_counts(move.cards))
    event[1] = put(EVENT.play, put(PLAY.kind, move.kind) if is_gift else _play(move)) | put(EVENT.seat, move.seat)
