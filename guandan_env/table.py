"""The state of one deal."""

from cardkit.game import record, table_fields
from cardkit.jit import Record, helper
from guandan_env.cards import ACE, CARDS, DECK
from guandan_env.plays import FULL_HOUSE, MOVE
from guandan_env.rules import START

SEATS = 4
PAYING, RETURNING = 2, 3  # the phases before card play
MOST_MOVES = 4 + SEATS * len(DECK)  # tribute, then every card alone with three passes after it
NEVER = 15
PLAN_CACHE_SIZE = 16  # entries for each seat
PLAN_ENTRY = record(hand=CARDS, loose="i8", cost="i2")

TABLE = record(
    hands=(CARDS, SEATS),  # hidden, like `plans`, `plan_cache` and the deck in `start`
    played=(CARDS, SEATS),
    shown=(CARDS, SEATS),  # cards that all have seen go into a hand, and not come out
    level="i1",
    order=("i1", SEATS),  # seats as they went out, then NOBODY
    out="i1",  # how many have
    exchanges_with=("i1", SEATS),  # in tribute
    led=("i1", SEATS),  # the kind that each seat last led
    declined=("i1", (SEATS, FULL_HOUSE + 1)),  # by kind, the lowest opposing play passed on, or NEVER
    plans=(PLAN_ENTRY, SEATS),  # of each seat's hand; see `plan_of`
    cached_plan_counts=("u1", SEATS),  # entries in use in `plan_cache`
    **table_fields(START, MOVE, SEATS, MOST_MOVES),
    # Plans of the hands that each seat's candidates leave. It follows the history, so the solver does not copy it.
    plan_cache=(PLAN_ENTRY, (SEATS, PLAN_CACHE_SIZE)),
)


@helper
def after(seat: int, steps: int) -> int:
    return (seat + steps) % SEATS


@helper
def partner(seat: int) -> int:
    return after(seat, 2)


@helper
def team(seat: int) -> int:
    return seat % 2


@helper
def plays_for_the_match(start: Record, side: int) -> bool:
    """Whether this team can pass A in this deal."""
    if not start.rules.match or start.team_levels[side] != ACE or not (start.level == ACE or start.rules.fixed_level):
        return False
    return not start.rules.only_declarer_passes or side == team(start.previous[0])
