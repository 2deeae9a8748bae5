"""Aggressive and conservative play: how each answers a rival, and how to tell them apart from the moves made."""

import numpy as np

from cardkit.game import OVER_RIVAL, PASS, stance
from cardkit.jit import Record, helper, kernel
from cardkit.layouts import amount, flag, layout, put

STYLES = {"conservative": -1, "aggressive": 1}
CONSERVATIVE, AGGRESSIVE = STYLES.values()
STYLE_WORDS = 1
STYLE = layout(aggressive=flag(), conservative=flag(), evidence_for=amount(6), evidence_against=amount(6))
STYLES_BY_SEAT = layout(third_last=STYLE, second_last=STYLE, last=STYLE)  # before the seat on turn
NEAR_OUT = 6  # cards
HIGH = 11  # the power from which a conservative seat holds a play back
SIMPLE = 2  # in every game, kinds 1 and 2 are the single and the pair


@helper
def is_threat(cards_left: int) -> bool:
    return 0 < cards_left <= NEAR_OUT


@helper
def holds_back(power: int, rivals_cards: int, own_cards: int) -> bool:
    """Whether a conservative seat would keep this answer: it spends high cards and bombs only near the end."""
    return power >= HIGH and not is_threat(rivals_cards) and own_cards > NEAR_OUT


@kernel
def impose_style(
    tables: np.ndarray, rows: np.ndarray, offsets: np.ndarray, moves: np.ndarray, style: int, ratings: np.ndarray
) -> None:
    """Rule out the answers to a rival that go against a style. An aggressive seat never passes."""
    for index, row in enumerate(rows):
        table = tables[row]
        if stance(table) != OVER_RIVAL:
            continue
        for place in range(offsets[index], offsets[index + 1]):
            move = moves[place]
            if style == AGGRESSIVE:
                ruled_out = move.kind == PASS
            else:
                cards = table.left[table.turn]
                ruled_out = move.card_count < cards and holds_back(move.power, table.left[table.top.seat], cards)
            ratings[place] = -np.inf if ruled_out else ratings[place]


@helper
def _evidence(move: Record, faced: Record, own_cards: int) -> float:
    """Roughly the log of how much likelier this answer is from an aggressive seat than from a conservative one."""
    if not holds_back(HIGH, faced.left, own_cards):
        return 0.0
    if move.kind != PASS:
        return 3.0 if move.power >= HIGH else 0.0
    return -1.0 if faced.kind <= SIMPLE and faced.power <= HIGH else -0.5


@helper
def boldness(table: Record, seat: int) -> float:
    """Above 0 for a seat that has played aggressively so far in this deal, and below for a conservative one."""
    evidence, cards = 0.0, np.int64(table.left[seat])
    for index in range(table.length - 1, -1, -1):
        move, faced = table.history[index], table.faced[index]
        if move.seat == seat:
            cards += move.card_count
            evidence += _evidence(move, faced, cards) if faced.stance == OVER_RIVAL else 0.0
    return evidence


@kernel
def boldness_by_seat(tables: np.ndarray, rows: np.ndarray) -> np.ndarray:
    found = np.empty((len(rows), len(tables[0].left)))
    for index, row in enumerate(rows):
        for seat in range(found.shape[1]):
            found[index, seat] = boldness(tables[row], seat)
    return found


@kernel
def describe_styles(tables: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """One feature word: the class of each other seat, and the weight of the evidence for it."""
    words = np.zeros((len(rows), STYLE_WORDS), np.int64)
    for index, row in enumerate(rows):
        table = tables[row]
        for step in range(1, len(table.left)):
            evidence = boldness(table, (table.turn + step) % len(table.left))
            style = put(STYLE.aggressive, evidence > 0) | put(STYLE.conservative, evidence < 0)
            style |= put(STYLE.evidence_for, int(evidence)) | put(STYLE.evidence_against, int(-evidence))
            words[index, 0] |= put(STYLES_BY_SEAT[step - len(table.left)], style)
    return words
