"""What each feature word holds. Ranks are laid out by strength, and seats from the one on turn."""

from cardkit.layouts import amount, by_rank, flag, layout, option
from guandan_env.cards import ACE
from guandan_env.plays import KINDS, TWO_TRIPS
from guandan_env.table import SEATS

CARDS_LEFT = amount(15)  # exact up to 10, then in threes
PLAY = layout(kind=option(KINDS), strength=amount(15), tier=amount(5))
PLAN = layout(ordinary_plays=amount(11), bombs=amount(4), singles=amount(6))

HAND = layout(naturals=by_rank(), wilds=amount(2))
LONG_RANKS = layout(ranks=by_rank(), bombs=amount(4))
LOOSE = layout(ranks=by_rank(), ordinary_plays_in_twos=amount(4))
PLAYED = layout(ranks=by_rank(), wilds=amount(2))
# The kind that a seat last led, and how low a rival's play of each kind it has passed on.
HABIT = layout(led=option(TWO_TRIPS), single=amount(4), pair=amount(4), triple=amount(3), full_house=amount(3))
HABITS = layout(next=HABIT, partner=HABIT, last=HABIT)
COUNTS = layout(mine=CARDS_LEFT, next=CARDS_LEFT, partner=CARDS_LEFT, last=CARDS_LEFT, first_out=option(SEATS))
SITUATION = layout(
    top=PLAY,
    top_seat=option(SEATS - 1),
    level=option(ACE + 1),
    seat=option(SEATS),
    paying=flag(),
    returning=flag(),
    we_can_pass_a=flag(),
    they_can_pass_a=flag(),
    returning_to_partner=flag(),
    top_went_out=flag(),
)

MOVE = layout(
    play=PLAY,
    wilds=amount(2),
    cards_left=CARDS_LEFT,
    safety=amount(9),  # 9, less its `beaters`
    next_can_go_out=flag(),
    partner_can_go_out=flag(),
    last_can_go_out=flag(),
    too_long_for_rivals=flag(),
)
REST = layout(
    plan=PLAN,
    leads_change=option(6),  # from -1
    bombs_lost=option(3),
    singles_change=option(6),  # from -2
    weak_singles=amount(4),
    weak_pairs=amount(4),
    triples=amount(3),
    high_ranks=amount(4),
    leads=amount(12),  # from -3
)
BOMBS_ABOVE = layout(safety=amount(14))  # 14, less its `bombs_above`

PROSPECT = layout(plan=PLAN, leads=amount(11))  # from -3
PROSPECTS = layout(first=PROSPECT, second=PROSPECT)

EVENT = layout(play=PLAY, seat=option(SEATS))

# The words of each kind of row, in order. A rank's four bits are for 1, 2, 3 and 4 cards, unless it says otherwise.
ROWS = {
    "state": {
        "My hand": HAND,
        "The unseen cards": HAND,
        "By rank: 5 and 6 unseen; 5 and 6 in my hand": LONG_RANKS,
        "By rank: 1, 2 and 3 of mine in no sequence; one that all have seen": LOOSE,
        "By rank: the next seat has played 1, 2 and 4; it is known to hold one": PLAYED,
        "The same for the partner": PLAYED,
        "The same for the last seat": PLAYED,
        "What the others have led and passed on": HABITS,
        "Cards left": COUNTS,
        "The situation": SITUATION,
    },
    "move": {"The hand that it leaves": HAND, "The move": MOVE, "That hand's plan": REST, "For a bomb": BOMBS_ABOVE},
    "hidden": {
        "The next seat's hand": HAND,
        "The partner's": HAND,
        "The last seat's": HAND,
        "My plan and the next seat's": PROSPECTS,
        "The partner's and the last seat's": PROSPECTS,
    },
    "event": {"Its cards, by rank and not by strength": layout(ranks=by_rank()), "The move": EVENT},
}
