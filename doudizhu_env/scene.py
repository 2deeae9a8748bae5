"""What a person at the table sees, as plain values."""

from typing import Any

import numpy as np

from cardkit.game import NOBODY, OVER, PLAYING
from cardkit.jit import Record
from doudizhu_env.bidding import question
from doudizhu_env.plays import BID, MOVE, TYPE_NAMES
from doudizhu_env.referee import declarations
from doudizhu_env.spelling import spell, spell_cards
from doudizhu_env.stakes import at_stake, spring_is_open
from doudizhu_env.starts import describe_start
from doudizhu_env.table import BIDDING, SEATS


def hand_of(table: Record, seat: int) -> list[str]:
    return list(spell_cards(table.hands[seat]))[::-1]


def _score_parts(table: Record) -> dict[str, Any]:
    """All that has multiplied the bid."""
    has_won = table.phase == OVER and table.landlord != NOBODY
    return {
        "bid": int(table.bid),
        "robs": int(table.robs),
        "doubled": np.flatnonzero(table.doubles).tolist(),
        "bombs": int(table.bombs),
        "spring": bool(has_won and spring_is_open(table, table.scores[table.landlord] > 0)),
        "at_stake": [int(at_stake(table, seat, 0)) for seat in range(SEATS)],
        "cap": int(table.start.rules.cap),
    }


def public_facts(table: Record) -> dict[str, Any]:
    has_landlord, is_opening = table.phase != BIDDING and table.landlord != NOBODY, table.phase > PLAYING
    made = table.history[: table.length]
    return {
        "opening": TYPE_NAMES[question(table)].lower() if is_opening else None,
        "declared": [{"seat": int(move.seat), **spell(move)._asdict()} for move in made[made["kind"] >= BID]],
        "declarations": [spell(move)._asdict() for move in declarations(table).view(MOVE)] if is_opening else [],
        "landlord": int(table.landlord) if has_landlord else None,
        "extra": list(describe_start(table.start)["extra"])[::-1] if has_landlord else [],
        "score_parts": _score_parts(table) if has_landlord else None,
    }
