"""Reading partnership and bombs from a deal's moves, in any game."""

import numpy as np

from cardkit.game import LEADING, OPENING, OVER_PARTNER, OVER_RIVAL, PASS, TIER, record
from cardkit.jit import Record, helper, kernel
from cardkit.layouts import amount, flag, layout, option, put
from cardkit.styles import is_threat

TURN = layout(kind=option(10), strength=amount(15), is_bomb=flag(), stance=option(3), faced_kind=amount(3))
TURNS = layout(older=TURN, newer=TURN)
PARTNER_WORDS = 2  # each is TURNS
CONDUCT = record(
    turns_over_partner="i8",
    overtakes="i8",
    leads_inherited="i8",  # 接风
    bombs_played="i8",
    bombs_that_stopped="i8",  # critical bombs that then held the trick
)


@helper
def is_critical_bomb(table: Record, index: int) -> bool:
    """Whether that move of the history was a bomb on a rival who was close to going out."""
    faced = table.faced[index]
    return table.history[index].power >= TIER and faced.stance == OVER_RIVAL and is_threat(faced.left)


@helper
def _tally_deal(table: Record, by_seat: np.ndarray) -> None:
    top = -1  # the last play's place in the history
    for index in range(table.length):
        move, stance = table.history[index], table.faced[index].stance
        own = by_seat[move.seat]
        own.turns_over_partner += stance == OVER_PARTNER
        if stance == OPENING or move.kind == PASS:
            continue
        own.overtakes += stance == OVER_PARTNER
        own.bombs_played += move.power >= TIER
        own.bombs_that_stopped += is_critical_bomb(table, index)
        if top >= 0 and stance == LEADING:
            own.leads_inherited += table.history[top].seat != move.seat
        elif top >= 0:
            by_seat[table.history[top].seat].bombs_that_stopped -= is_critical_bomb(table, top)
        top = index


@kernel
def tally_conduct(tables: np.ndarray) -> np.ndarray:
    """[table, seat]"""
    tallies = np.zeros((len(tables), len(tables[0].left)), CONDUCT)
    for row in range(len(tables)):
        _tally_deal(tables[row], tallies[row])
    return tallies


@helper
def _turn(move: Record, faced: Record) -> int:
    return (
        put(TURN.kind, min(move.kind, TURN.kind.width - 1))
        | put(TURN.strength, 0 if move.kind == PASS else move.power % TIER + 1)
        | put(TURN.is_bomb, move.power >= TIER)
        | put(TURN.stance, faced.stance - LEADING)
        | put(TURN.faced_kind, faced.kind)
    )


@kernel
def describe_partner(tables: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The partner's last four turns of card play, newest first, as feature words. A landlord's are empty."""
    words = np.zeros((len(rows), PARTNER_WORDS), np.int64)
    for place, row in enumerate(rows):
        table, found = tables[row], 0
        for index in range(table.length - 1, -1, -1):
            move, faced = table.history[index], table.faced[index]
            if found == 2 * PARTNER_WORDS or faced.stance == OPENING:
                break
            if move.seat != table.turn and table.teams[move.seat] == table.teams[table.turn]:
                words[place, found // 2] |= put(TURNS.older if found % 2 else TURNS.newer, _turn(move, faced))
                found += 1
    return words
