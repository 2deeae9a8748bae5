"""What the prover and the solver need to know of the rules."""

import numpy as np

from cardkit.bits import lowest, total
from cardkit.game import NOBODY
from cardkit.jit import Record, helper, on_stack
from cardkit.proofs import Lore
from cardkit.solver import mixed
from guandan_env.candidates import list_candidates
from guandan_env.cards import Cards, by_strength, minus, naturals, rank_counts, size
from guandan_env.deal import MOST_LEVELS, winnings
from guandan_env.plays import MOVE, PASS, SINGLE, write_move
from guandan_env.shapes import list_shapes
from guandan_env.table import SEATS, partner, team
from guandan_env.threats import unseen_cards


@helper
def hand_after(table: Record, move: Record) -> Cards:
    return minus(table.hands[table.turn], move.cards)


@helper
def natural_counts(table: Record, cards: Cards) -> int:
    return rank_counts(naturals(cards, table.level))


@helper
def list_leads(table: Record, hand: Cards, shapes: np.ndarray, moves: np.ndarray) -> int:
    nothing = on_stack(1, MOVE)[0]
    write_move(nothing, PASS, 0, Cards(0, 0), 0)
    return list_candidates(hand, table.level, nothing, shapes, moves)


@helper
def _might_hold(table: Record, seat: int) -> Cards:
    if size(table.shown[seat]) == table.left[seat]:
        return Cards(table.shown[seat].once, table.shown[seat].twice)
    cards = unseen_cards(table)
    for other in range(SEATS):
        if other != seat and other != table.turn:
            cards = minus(cards, table.shown[other])
    return cards


@helper
def might_beat(table: Record, seat: int, play: Record, shapes: np.ndarray) -> bool:
    for index in range(list_shapes(_might_hold(table, seat), table.level, play, shapes)):
        if total(shapes[index].ranks) <= table.left[seat]:
            return True
    return False


@helper
def last_card_beats(table: Record, seat: int, play: Record) -> bool:
    return play.kind == SINGLE and lowest(by_strength(rank_counts(_might_hold(table, seat)), table.level)) > play.power


@helper
def score_range(table: Record, seat: int, next_out: int, bombs: int) -> tuple[float, float]:
    first = table.order[0] if table.out else next_out
    if first == NOBODY:
        return -float(MOST_LEVELS), float(MOST_LEVELS)
    earliest, latest = table.out + (0 if next_out == NOBODY else 1), SEATS - 1  # the place of first-out's partner
    if table.out and next_out == partner(first):
        earliest = latest = table.out
    least = float(winnings(table.start, team(first), SEATS - latest))
    most = float(winnings(table.start, team(first), SEATS - earliest))
    return (least, most) if team(seat) == team(first) else (-most, -least)


@helper
def identify(table: Record) -> int:
    key = table.order[0] + 1
    for seat in range(SEATS):
        key = mixed(mixed(mixed(key, seat), table.hands[seat].once), table.hands[seat].twice)
    return key


LORE = Lore(hand_after, minus, natural_counts, list_leads, might_beat, last_card_beats, score_range)
