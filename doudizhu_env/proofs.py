"""What the prover and the solver need to know of the rules."""

import numpy as np

from cardkit.bits import at_least, lowest, saturating_minus, span, tally, total
from cardkit.game import NOBODY, PLAYING
from cardkit.jit import Record, helper, on_stack
from cardkit.proofs import Lore
from cardkit.solver import mixed
from doudizhu_env.cards import EVERY_CARD, JOKERS
from doudizhu_env.features import unseen_cards
from doudizhu_env.moves import list_candidates
from doudizhu_env.plays import BOMB, MOVE, PASS, ROCKET, SINGLE, WIDTH, WING_WIDTH, WINGS, higher_starts, write_move
from doudizhu_env.stakes import spring_is_open, winnings
from doudizhu_env.table import SEATS


@helper
def hand_after(table: Record, move: Record) -> int:
    return table.hands[table.turn] - move.cards


@helper
def without(hand: int, cards: int) -> int:
    return hand - cards


@helper
def natural_counts(table: Record, cards: int) -> int:
    return cards


@helper
def list_leads(table: Record, hand: int, scratch: np.ndarray, moves: np.ndarray) -> int:
    nothing = on_stack(1, MOVE)[0]
    write_move(nothing, PASS, 0, 0, 0)
    return list_candidates(hand, nothing, table.start.rules.kickers, moves)


@helper
def _has_room(table: Record, seat: int, main: int, kickers: int) -> bool:
    """Whether a seat could hold a main part and so many more cards, beside those that it is known to hold."""
    known = table.shown if seat == table.landlord else 0
    return total(main) + max(kickers, total(saturating_minus(known, main))) <= table.left[seat]


@helper
def might_beat(table: Record, seat: int, play: Record, scratch: np.ndarray) -> bool:
    if play.kind == ROCKET:
        return False
    unseen = unseen_cards(table)
    if unseen & JOKERS == JOKERS and _has_room(table, seat, JOKERS, 0):
        return True
    bombs = at_least(unseen, 4) if play.kind != BOMB else 0
    while bombs:
        if _has_room(table, seat, 4 * (bombs & -bombs), 0):
            return True
        bombs &= bombs - 1
    ranks, wings, width = higher_starts(unseen, play), WINGS[play.kind] * play.length, WING_WIDTH[play.kind]
    while ranks:
        main = WIDTH[play.kind] * span(lowest(ranks), play.length)
        pairs = tally(at_least(unseen - main, 2)) + tally(at_least(unseen - main, 4))
        if (width < 2 or pairs >= wings) and _has_room(table, seat, main, wings * width):
            return True
        ranks &= ranks - 1
    return False


@helper
def last_card_beats(table: Record, seat: int, play: Record) -> bool:
    return play.kind == SINGLE and lowest(unseen_cards(table) - table.shown) > play.rank


@helper
def _bombs_in(cards: int) -> int:
    return tally(at_least(cards, 4)) + (1 if cards & JOKERS == JOKERS else 0)


@helper
def score_range(table: Record, seat: int, next_out: int, bombs: int) -> tuple[float, float]:
    if next_out != NOBODY:
        score = winnings(table, seat, next_out == table.landlord, bombs)
        return score, score
    if table.phase != PLAYING:
        return -np.inf, np.inf
    hand = table.hands[seat]
    others = EVERY_CARD - hand - table.played[0] - table.played[1] - table.played[2]
    bombs, is_landlord = _bombs_in(hand) + _bombs_in(others), seat == table.landlord
    return winnings(table, seat, not is_landlord, bombs), winnings(table, seat, is_landlord, bombs)


@helper
def identify(table: Record) -> int:
    key = table.bombs | (min(table.turns[table.landlord], 2) << 8) | ((1 << 16) if spring_is_open(table, True) else 0)
    for seat in range(SEATS):
        key = mixed(mixed(key, seat), table.hands[seat])
    return key


LORE = Lore(hand_after, without, natural_counts, list_leads, might_beat, last_card_beats, score_range)
