"""The state of one deal."""

from cardkit.game import record, table_fields
from cardkit.jit import helper
from doudizhu_env.cards import DECK
from doudizhu_env.plays import MOVE, TRIO_PAIR
from doudizhu_env.rules import START

SEATS = 3
BIDDING, DOUBLING = 2, 3  # the phases before card play
HIGHEST_BID = 3
MOST_MOVES = SEATS + SEATS * len(DECK)  # 52 cards alone with two passes after each but the last, and 7 to open
NEVER = 15

TABLE = record(
    hands=("i8", SEATS),  # the only hidden field, with the deck in `start`
    played=("i8", SEATS),
    shown="i8",  # those of the three extra cards that the landlord must still hold
    landlord="i1",  # while bidding, the highest bidder or NOBODY
    bid="i1",
    bids=("i1", SEATS),  # 0 for a pass, NOBODY for a seat that has not spoken; a call is a 1, and a rob one more
    robs="i1",
    doubles=("i1", SEATS),  # 1 for a seat that has doubled
    bombs="i1",  # rockets included
    turns=("i1", SEATS),  # plays made, passes left out
    led=("i1", SEATS),  # the kind that each seat last led
    declined=("i1", (SEATS, TRIO_PAIR + 1)),  # by kind, the lowest opposing play passed on, or NEVER
    **table_fields(START, MOVE, SEATS, MOST_MOVES),
)


@helper
def after(seat: int, steps: int) -> int:
    return (seat + steps) % SEATS


@helper
def are_partners(seat: int, other: int, landlord: int) -> bool:
    return seat != landlord and other != landlord
