"""The rule switches, and how a deal starts."""

from cardkit.game import record, switches_of
from guandan_env.cards import DECK

RULES = record(
    match="?",  # deals are part of a match: there is tribute, and A has to be passed
    third_failure_resets="?",  # a team that fails at A three times goes back to 2
    only_declarer_passes="?",  # with both teams at A, only the winner of the last deal may pass it
    may_return_level_card="?",
    highest_return="i1",  # as printed on the card
    payers_partner_leads="?",  # after a single tribute
    no_tribute="?",  # the last deal's first-out leads
    fixed_level="i1",  # of every deal, as printed on the card, with J to A as 11 to 14; 0 for none
    clumped="?",  # 不洗牌
)
SWITCH_VALUES = {
    "highest_return": {"9": 9, "10": 10},
    "fixed_level": {"none": 0} | dict(zip([*"23456789", "10", *"jqka"], range(2, 15), strict=True)),
}
PRESETS = {
    "official": switches_of(RULES, match=True, highest_return=10),
    "cardplay": switches_of(RULES, highest_return=10),
    "botzone": switches_of(RULES, match=True, highest_return=9, payers_partner_leads=True),
    "no_tribute": switches_of(RULES, match=True, highest_return=10, no_tribute=True),
    "no_shuffle": switches_of(RULES, highest_return=10, fixed_level=2, clumped=True),
}

START = record(
    rules=RULES,
    deck=("u1", len(DECK)),  # faces; each seat in turn takes 27
    level="i1",
    team_levels=("i1", 2),  # seats 0 and 2 are team 0
    failures=("i1", 2),  # at A
    previous=("i1", 4),  # the last deal's order of finishing; NOBODY in a first deal
    leader="i1",  # in a first deal
)
