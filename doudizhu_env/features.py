"""The network's inputs, as `layouts` declares them."""

import numpy as np

from cardkit.bits import at_least, below, exactly, highest, planes, span, tally, thermometers
from cardkit.game import NOBODY, PLAYING, Words
from cardkit.jit import Record, helper
from cardkit.layouts import Field, put
from cardkit.plans import Plan, leads_needed
from doudizhu_env.bidding import question
from doudizhu_env.cards import ACE, EVERY_CARD, JOKERS
from doudizhu_env.layouts import (
    APP,
    COUNTS,
    EVENT,
    HABIT,
    HABITS,
    HAND,
    LEFT,
    MOVE,
    PLAN,
    PLAY,
    PROSPECT,
    PROSPECTS,
    RAISES,
    REST,
    ROWS,
    SITUATION,
    UNSEEN,
)
from doudizhu_env.plan import plan_hand
from doudizhu_env.plays import BID, DOUBLE, PAIR, PASS, ROB, ROCKET, SINGLE, TRIO, TRIO_PAIR, TRIO_SINGLE, higher_starts
from doudizhu_env.stakes import settlement, spring_is_open
from doudizhu_env.table import BIDDING, NEVER, SEATS, after

WORDS = Words(**{kind: len(words) for kind, words in ROWS.items()})
EARLIER_WORDS = [Words(state=8, move=3, hidden=4, event=2)]
WEAK = 9  # ranks under the queen seldom win a trick
NEXT, LAST = 1, 2  # steps round the table


@helper
def unseen_cards(table: Record) -> int:
    """What the other two hold between them, and while bidding the three extra cards too."""
    return EVERY_CARD - table.hands[table.turn] - table.played[0] - table.played[1] - table.played[2]


@helper
def beaters(table: Record, move: Record, unseen: int) -> int:
    """How many unseen ranks could beat a play in its own kind."""
    longest_hand = max(table.left[after(table.turn, 1)], table.left[after(table.turn, 2)])
    return 0 if move.kind == ROCKET or move.card_count > longest_hand else tally(higher_starts(unseen, move))


@helper
def _play(move: Record) -> int:
    rank = 0 if move.kind == PASS else move.rank + 1
    return put(PLAY.kind, min(move.kind, BID)) | put(PLAY.rank, rank) | put(PLAY.length, move.length - 1)


@helper
def _graded(cards: int) -> int:
    return cards if cards <= 10 else 5 + (cards + 1) // 2


@helper
def _cards_left(table: Record, steps: int) -> int:
    return table.left[after(table.turn, steps)]


@helper
def _plan(plan: Plan) -> int:
    word = put(PLAN.ordinary_plays, plan.plays - plan.bombs)
    return word | put(PLAN.bombs, plan.bombs) | put(PLAN.singles, plan.singles)


@helper
def _counts(table: Record, plan: Plan) -> int:
    return (
        put(COUNTS.mine, _graded(_cards_left(table, 0)))
        | put(COUNTS.next, _graded(_cards_left(table, NEXT)))
        | put(COUNTS.last, _graded(_cards_left(table, LAST)))
        | put(COUNTS.plan, _plan(plan))
    )


@helper
def _situation(table: Record) -> int:
    me, top, has_landlord = table.turn, table.top, table.phase != BIDDING
    return (
        put(SITUATION.top, _play(top))
        | put(SITUATION.top_seat, (top.seat - me) % SEATS - NEXT if top.kind != PASS else NOBODY)
        | put(SITUATION.landlord, (table.landlord - me) % SEATS if has_landlord else SEATS)
        | put(SITUATION.landlords_spring_is_open, has_landlord and spring_is_open(table, True))
        | put(SITUATION.peasants_spring_is_open, has_landlord and spring_is_open(table, False))
        | put(SITUATION.passing_can_void, table.start.rules.all_pass_is_void and not has_landlord)
        | put(SITUATION.my_bid, table.bids[me])
        | put(SITUATION.next_bid, table.bids[after(me, NEXT)])
        | put(SITUATION.last_bid, table.bids[after(me, LAST)])
        | put(SITUATION.seat, me)
    )


@helper
def _put_reluctance(field: Field, lowest_declined: int) -> int:
    """Empty if the seat has never passed on such a play, and full if it has on the lowest."""
    return put(field, ((NEVER - lowest_declined) * field.width + NEVER - 1) // NEVER)


@helper
def _habit(table: Record, steps: int) -> int:
    seat = after(table.turn, steps)
    return (
        put(HABIT.led, table.led[seat] - SINGLE)
        | _put_reluctance(HABIT.single, table.declined[seat, SINGLE])
        | _put_reluctance(HABIT.pair, table.declined[seat, PAIR])
        | _put_reluctance(HABIT.trio, table.declined[seat, TRIO])
        | _put_reluctance(HABIT.trio_single, table.declined[seat, TRIO_SINGLE])
        | _put_reluctance(HABIT.trio_pair, table.declined[seat, TRIO_PAIR])
    )


@helper
def _raises(table: Record) -> int:
    me, rules, nearness = table.turn, table.start.rules, 0
    if rules.cap and table.landlord != NOBODY:
        for doublings in range(RAISES.cap_is_near.width):
            nearness += settlement(table, after(me, 1) if me == table.landlord else me, doublings) >= rules.cap
    return (
        put(RAISES.robs, table.robs)
        | put(RAISES.i_doubled, table.doubles[me])
        | put(RAISES.next_doubled, table.doubles[after(me, NEXT)])
        | put(RAISES.last_doubled, table.doubles[after(me, LAST)])
        | put(RAISES.cap_is_near, nearness)
        | put(RAISES.clumped, rules.clumped)
    )


@helper
def _app(table: Record) -> int:
    if table.phase == PLAYING:
        return put(APP.in_play, _raises(table))
    asked, word = question(table), put(APP.before_play, _raises(table))
    if asked == DOUBLE:
        return word | put(APP.doubling, (table.turn - table.landlord) % SEATS)
    return word if asked == BID else word | put(APP.robbing, 2 * table.length + (1 if asked == ROB else 0))


@helper
def _describe_state(table: Record, plan: Plan, unseen: int, state: np.ndarray) -> None:
    unseen_bombs = tally(at_least(unseen, 4)) + (1 if unseen & JOKERS == JOKERS else 0)
    state[0] = put(HAND.ranks, thermometers(table.hands[table.turn])) | put(HAND.bombs_played, table.bombs)
    state[1] = put(UNSEEN.ranks, thermometers(unseen)) | put(UNSEEN.bombs, unseen_bombs)
    state[2] = thermometers(table.played[after(table.turn, NEXT)])
    state[3] = thermometers(table.played[after(table.turn, LAST)])
    state[4] = planes(
        at_least(table.shown, 1), at_least(table.shown, 2), exactly(plan.loose, 1), exactly(plan.loose, 2)
    )
    state[5] = _counts(table, plan)
    state[6] = _situation(table)
    state[7] = put(HABITS.next, _habit(table, NEXT)) | put(HABITS.last, _habit(table, LAST))
    state[8] = _app(table)


@helper
def _move(table: Record, move: Record, unseen: int) -> int:
    return (
        put(MOVE.play, _play(move))
        | put(MOVE.cards_left, _graded(_cards_left(table, 0) - move.card_count))
        | put(MOVE.safety, MOVE.safety.width - beaters(table, move, unseen) if PASS < move.kind < BID else 0)
        | put(MOVE.next_can_go_out, _cards_left(table, NEXT) == move.card_count)
        | put(MOVE.last_can_go_out, _cards_left(table, LAST) == move.card_count)
    )


@helper
def _unbeatable(loose: int, unseen: int) -> int:
    """The singles, pairs and trios that nobody can top without a bomb."""
    groups = 0
    for cards in range(1, 4):
        highest_rival = highest(at_least(unseen, cards) | 1)
        groups += tally(exactly(loose, cards) & ~below(highest_rival))
    return groups


@helper
def _rest(plan: Plan, rest: Plan, unseen: int) -> int:
    loose, unbeatable = rest.loose, _unbeatable(rest.loose, unseen)
    return (
        put(REST.plan, _plan(rest))
        | put(REST.leads_change, max(-1, min(leads_needed(rest) - leads_needed(plan), 4)) + 1)
        | put(REST.loses_bomb, rest.bombs < plan.bombs)
        | put(REST.singles_change, max(-2, min(rest.singles - plan.singles, 3)) + 2)
        | put(REST.weak_singles, tally(exactly(loose, 1) & below(WEAK)))
        | put(REST.weak_pairs, tally(exactly(loose, 2) & below(WEAK)))
        | put(REST.trios, tally(exactly(loose, 3)))
        | put(REST.high_ranks, tally(at_least(loose, 1) & span(ACE, 4)))
        | put(REST.unbeatable, unbeatable)
        | put(REST.leads_at_risk, leads_needed(rest) - unbeatable + 3)
    )


@helper
def describe_choice(table: Record, moves: np.ndarray, state: np.ndarray, features: np.ndarray) -> None:
    """Reads no hand but that of the seat on turn."""
    hand, unseen = table.hands[table.turn], unseen_cards(table)
    plan = plan_hand(hand)
    _describe_state(table, plan, unseen, state)
    for index in range(len(moves)):
        move = moves[index]
        left, bid = hand - move.cards, move.rank if move.kind >= BID else NOBODY
        features[index, 0] = put(LEFT.ranks, thermometers(left)) | put(LEFT.bid, bid)
        features[index, 1] = _move(table, move, unseen)
        features[index, 2] = _rest(plan, plan_hand(left) if move.cards else plan, unseen)


@helper
def _prospect(plan: Plan) -> int:
    return put(PROSPECT.plan, _plan(plan)) | put(PROSPECT.leads, leads_needed(plan) + 3)


@helper
def describe_hidden(table: Record, hidden: np.ndarray) -> None:
    """The other two hands with their plans."""
    next_hand, last_hand = table.hands[after(table.turn, NEXT)], table.hands[after(table.turn, LAST)]
    next_plan, last_plan = plan_hand(next_hand), plan_hand(last_hand)
    next_loose, last_loose = next_plan.loose, last_plan.loose
    hidden[0] = thermometers(next_hand)
    hidden[1] = thermometers(last_hand)
    hidden[2] = put(PROSPECTS.next, _prospect(next_plan)) | put(PROSPECTS.last, _prospect(last_plan))
    hidden[3] = planes(exactly(last_loose, 1), exactly(last_loose, 2), exactly(next_loose, 1), exactly(next_loose, 2))


@helper
def describe_event(move: Record, event: np.ndarray) -> None:
    event[0] = thermometers(move.cards)
    event[1] = put(EVENT.play, _play(move)) | put(EVENT.seat, move.seat)
