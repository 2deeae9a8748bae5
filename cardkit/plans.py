"""A hand plan is a way to split a hand into plays.

An ordinary play uses up a lead and a bomb wins one back, so the best plan has the fewest ordinary
plays minus bombs.
"""

from typing import NamedTuple

from cardkit.jit import helper

PLAY_COST, SINGLE_COST, BOMB_COST = 256, 257, -272  # what one more adds to `cost`


class Plan(NamedTuple):
    plays: int  # bombs included
    bombs: int
    singles: int  # those that have to be played alone
    loose: int  # counts of the cards that are in no sequence, wilds left out


@helper
def leads_needed(plan: Plan) -> int:
    return plan.plays - 2 * plan.bombs


@helper
def cost(plan: Plan) -> int:
    """Ties go to the plan with more bombs, and then to that with fewer singles."""
    return (16 * leads_needed(plan) - plan.bombs) * 16 + plan.singles


@helper
def leads_costing(its_cost: int) -> int:
    return (its_cost + PLAY_COST // 2) // PLAY_COST  # bombs and singles move it by less than half a lead


@helper
def plan_costing(its_cost: int, loose: int) -> Plan:
    """The inverse of `cost`."""
    singles, bombs = its_cost % 16, -(its_cost // 16) % 16
    return Plan(leads_costing(its_cost) + 2 * bombs, bombs, singles, loose)


@helper
def with_play(rest: Plan, is_bomb: bool) -> Plan:
    return Plan(rest.plays + 1, rest.bombs + is_bomb, rest.singles, rest.loose)


@helper
def better(best: Plan, rest: Plan, is_bomb: bool) -> Plan:
    """The better of `best` and one more play on top of `rest`."""
    other = with_play(rest, is_bomb)
    return other if cost(other) < cost(best) else best
