"""Where deals come from: a match from 2 to A, or a moment drawn from one."""

import numpy as np

from cardkit.game import NOBODY, Match, Rules
from cardkit.jit import Record, helper, kernel
from cardkit.shuffle import clumped, shuffled
from guandan_env.cards import ACE, DECK, TWO
from guandan_env.deal import levels_won
from guandan_env.rules import START
from guandan_env.table import SEATS, plays_for_the_match, team

FAILURES_ALLOWED = 3
FIRST_DEAL_SHARE = 0.1
STRAYS = 0.4  # of a clumped deck


def first_deals(rules: Rules, deals: int, rng: np.random.Generator) -> np.ndarray:
    starts = np.zeros(deals, START)
    starts["rules"] = rules
    starts["deck"] = clumped(DECK, DECK // 4, deals, STRAYS, rng) if rules["clumped"] else shuffled(DECK, deals, rng)
    starts["level"] = max(TWO, rules["fixed_level"] - 2)
    starts["previous"] = NOBODY
    starts["leader"] = rng.integers(SEATS, size=deals)
    return starts


def draw(rules: Rules, deals: int, rng: np.random.Generator) -> np.ndarray:
    """Unrelated deals at random levels; under match rules, most of them follow a random finish."""
    starts = first_deals(rules, deals, rng)
    if not rules["match"]:
        if not rules["fixed_level"]:
            starts["level"] = rng.integers(ACE + 1, size=deals)
        return starts
    later = np.flatnonzero(rng.random(deals) >= FIRST_DEAL_SHARE)
    # Rises stop at A, so a match spends about three times as long there as at another level.
    levels = np.minimum(rng.integers(ACE + 3, size=(len(later), 2)), ACE)
    previous = rng.permuted(np.tile(np.arange(SEATS), (len(later), 1)), axis=1)
    starts["team_levels"][later] = levels
    starts["previous"][later] = previous
    if not rules["fixed_level"]:
        starts["level"][later] = levels[np.arange(len(later)), previous[:, 0] % 2]
    return starts


@helper
def _carry_over(table: Record, start: Record) -> int:
    last, winners, rise = table.start, team(table.order[0]), levels_won(table.order)
    if plays_for_the_match(last, winners) and rise > 1:
        return winners
    for side in range(2):
        start.team_levels[side], start.failures[side] = last.team_levels[side], last.failures[side]
    start.team_levels[winners] = min(last.team_levels[winners] + rise, ACE)
    declarers = team(last.previous[0])
    if last.rules.third_failure_resets and last.team_levels[declarers] == ACE:
        start.failures[declarers] += 1
        if start.failures[declarers] == FAILURES_ALLOWED:
            start.team_levels[declarers], start.failures[declarers] = TWO, 0
    start.level = last.level if last.rules.fixed_level else start.team_levels[winners]
    for place in range(SEATS):
        start.previous[place] = table.order[place]
    return NOBODY


@kernel
def carry_over(tables: np.ndarray, starts: np.ndarray) -> np.ndarray:
    winners = np.empty(len(tables), np.int64)
    for index in range(len(tables)):
        winners[index] = _carry_over(tables[index], starts[index])
    return winners


MATCH = Match(lambda rules: bool(rules["match"]), first_deals, carry_over)
