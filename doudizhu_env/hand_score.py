"""A score for the hand that a move leaves, term by term. The weights are the published ones."""

import numpy as np

from cardkit.bits import at_least, count, exactly, tally, total
from cardkit.game import OVER_PARTNER, stance
from cardkit.jit import Record, helper, kernel
from doudizhu_env.cards import ACE, BIG_JOKER, JOKERS, SMALL_JOKER, TWO
from doudizhu_env.plan import plan_hand
from doudizhu_env.plays import PASS, is_bomb
from doudizhu_env.table import SEATS, after

TERMS = ("high_cards", "bombs", "singles", "length", "chains", "landlord", "cooperation")
OPENING, MIDDLE, ENDGAME = range(3)
# By phase, for the first four terms.
WEIGHTS = np.array([[1.0, 1.0, 1.0, 0.3], [1.2, 1.5, 1.2, 0.8], [0.8, 2.0, 0.5, 2.0]])
LOW = 7  # ranks under the ten


@helper
def phase_of(cards: int) -> int:
    return OPENING if cards > 12 else MIDDLE if cards >= 6 else ENDGAME


@helper
def _cooperation(table: Record, move: Record) -> float:
    me = table.turn
    if me == table.landlord or move.kind == PASS or is_bomb(move.kind):
        return 0.0
    if stance(table) == OVER_PARTNER:  # hold off the landlord, who is next
        return 5.0 * (after(me, 1) == table.landlord and table.top.rank < LOW <= move.rank <= ACE)
    partner = SEATS - me - table.landlord
    return 8.0 * (move.card_count <= table.left[partner] <= 5 and move.rank < LOW)


@kernel
def score_terms(table: Record, moves: np.ndarray) -> np.ndarray:
    """[move, term]"""
    terms, weights = np.empty((len(moves), len(TERMS))), WEIGHTS[phase_of(table.left[table.turn])]
    for index in range(len(moves)):
        hand = table.hands[table.turn] - moves[index].cards
        loose, has_rocket = plan_hand(hand).loose, hand & JOKERS == JOKERS
        terms[index] = (
            weights[0] * (3 * count(hand, TWO) + 4 * count(hand, SMALL_JOKER) + 5 * count(hand, BIG_JOKER)),
            weights[1] * 10 * (tally(at_least(hand, 4)) + has_rocket),
            weights[2] * -2 * (tally(exactly(loose, 1)) - 2 * has_rocket),
            weights[3] * -0.5 * total(hand),
            0.3 * total(hand - loose),
            5.0 * (table.turn == table.landlord),
            _cooperation(table, moves[index]),
        )
    return terms
