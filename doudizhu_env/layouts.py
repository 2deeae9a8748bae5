"""What each feature word holds. Seats are laid out from the one on turn."""

from cardkit.layouts import amount, by_rank, flag, layout, option
from doudizhu_env.plays import BID as BID_KIND
from doudizhu_env.table import HIGHEST_BID, SEATS

CARDS_LEFT = amount(15)  # exact up to 10, then in twos
BID = option(HIGHEST_BID + 1)
PLAY = layout(kind=option(BID_KIND + 1), rank=amount(15), length=amount(7))  # a call, rob or double is a bid
PLAN = layout(ordinary_plays=amount(10), bombs=amount(3), singles=amount(5))

CARDS = layout(ranks=by_rank())

HAND = layout(ranks=by_rank(), bombs_played=amount(4))
UNSEEN = layout(ranks=by_rank(), bombs=amount(4))
COUNTS = layout(mine=CARDS_LEFT, next=CARDS_LEFT, last=CARDS_LEFT, plan=PLAN)
SITUATION = layout(
    top=PLAY,
    top_seat=option(SEATS - 1),
    landlord=option(SEATS + 1),  # the last is for none yet
    landlords_spring_is_open=flag(),
    peasants_spring_is_open=flag(),
    passing_can_void=flag(),
    my_bid=BID,
    next_bid=BID,
    last_bid=BID,
    seat=option(SEATS),
)
# The kind that a seat last led, and how low a rival's play of each kind it has passed on.
HABIT = layout(
    led=option(10), single=amount(7), pair=amount(7), trio=amount(2), trio_single=amount(2), trio_pair=amount(2)
)
HABITS = layout(next=HABIT, last=HABIT)
# The apps' rules. Without them the word is empty. Card play and what precedes it have fields of their own.
RAISES = layout(
    robs=amount(3),
    i_doubled=flag(),
    next_doubled=flag(),
    last_doubled=flag(),
    cap_is_near=amount(3),  # 3, less the doublings that it leaves room for
    clumped=flag(),
)
APP = layout(
    robbing=option(2 * 4),  # to call or to rob, by how many have spoken
    doubling=option(SEATS),  # steps from the landlord
    before_play=RAISES,
    in_play=RAISES,
)

LEFT = layout(ranks=by_rank(), bid=BID)
MOVE = layout(
    play=PLAY,
    cards_left=CARDS_LEFT,
    safety=amount(8),  # 8, less its `beaters`
    next_can_go_out=flag(),
    last_can_go_out=flag(),
)
REST = layout(
    plan=PLAN,
    leads_change=option(6),  # from -1
    loses_bomb=flag(),
    singles_change=option(6),  # from -2
    weak_singles=amount(5),
    weak_pairs=amount(4),
    trios=amount(3),
    high_ranks=amount(4),
    unbeatable=amount(4),
    leads_at_risk=amount(12),  # from -3
)

PROSPECT = layout(plan=PLAN, leads=amount(12))  # from -3
PROSPECTS = layout(next=PROSPECT, last=PROSPECT)

EVENT = layout(play=PLAY, seat=option(SEATS))

# The words of each kind of row, in order. A rank's four bits are for 1, 2, 3 and 4 cards, unless it says otherwise.
ROWS = {
    "state": {
        "My hand": HAND,
        "The unseen cards": UNSEEN,
        "What the next seat has played": CARDS,
        "What the last seat has played": CARDS,
        "By rank: 1 and 2 extra cards that the landlord still holds; my loose singles; my loose pairs": CARDS,
        "Cards left, and my plan": COUNTS,
        "The situation": SITUATION,
        "What the others have led and passed on": HABITS,
        "The apps' rules": APP,
    },
    "move": {"The hand that it leaves": LEFT, "The move": MOVE, "That hand's plan": REST},
    "hidden": {
        "The next seat's hand": CARDS,
        "The last seat's hand": CARDS,
        "Their plans": PROSPECTS,
        "By rank: the last seat's loose singles and pairs, and then the next seat's": CARDS,
    },
    "event": {"Its cards": CARDS, "The move": EVENT},
}
