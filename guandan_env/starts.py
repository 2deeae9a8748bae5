"""The starts of deals, to and from plain values."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cardkit.errors import InputError
from cardkit.game import NOBODY, Log, Opening, Rules, named_switches, switches_of
from cardkit.jit import Record
from cardkit.positions import refuse_keys
from guandan_env.cards import HAND_SIZE
from guandan_env.positions import level_of
from guandan_env.rules import RULES, START
from guandan_env.spelling import FACES, NAMES, RANK_NAMES, read_cards, read_level, spell_cards
from guandan_env.table import SEATS


def describe_start(start: Record) -> dict[str, Any]:
    return {
        "rules": named_switches(start.rules),
        "hands": [" ".join(map(NAMES.__getitem__, hand)) for hand in np.sort(start.deck.reshape(SEATS, -1)).tolist()],
        "level": RANK_NAMES[start.level],
        "team_levels": [RANK_NAMES[level] for level in start.team_levels],
        "failures": start.failures.tolist(),
        "previous": start.previous.tolist(),
        "leader": int(start.leader),
    }


def read_start(row: Mapping[str, Any]) -> np.ndarray:
    if [len(hand.split()) for hand in row["hands"]] != [HAND_SIZE] * SEATS:
        raise InputError(f"it needs {SEATS} hands of {HAND_SIZE} cards")
    rules = switches_of(RULES, **row["rules"])
    deck = [FACES[name] for hand in row["hands"] for name in hand.split()]
    levels = [read_level(level) for level in row["team_levels"]]
    if sorted(row["previous"]) not in ([NOBODY] * SEATS, [*range(SEATS)]) or row["leader"] not in range(SEATS):
        raise InputError("its previous order or its leader is not made of seats")
    return np.array(
        [(rules, deck, read_level(row["level"]), levels, row["failures"], row["previous"], row["leader"])],
        START,
    )


def read_log(log: Log, rules: Rules) -> Opening:
    """Without `levels`, the deal is taken not to decide a match."""
    refuse_keys(log, ("bids", "calls", "doubles", "extra"), "this is guandan")
    if len(levels := log.levels or ("2", "2")) != 2:
        raise InputError("levels takes that of seats 0 and 2, and then that of seats 1 and 3")
    row = {
        "rules": named_switches(rules),
        "hands": [spell_cards(read_cards(hand)) for hand in log.hands],
        "level": RANK_NAMES[level_of(log, rules)],
        "team_levels": levels,
        "failures": (0, 0),
        "previous": log.previous or [NOBODY] * SEATS,
        "leader": log.first,
    }
    return Opening(read_start(row), 0, [])
