"""The starts of deals, to and from plain values."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cardkit.bits import contains, total
from cardkit.errors import InputError
from cardkit.game import Log, Opening, Play, Rules, named_switches, switches_of
from cardkit.jit import Record
from cardkit.positions import refuse_keys
from doudizhu_env.cards import DECK, HAND_SIZE, LARGEST_HAND
from doudizhu_env.positions import DEALT, rules_of
from doudizhu_env.rules import RULES, START
from doudizhu_env.spelling import RANK_NAMES, read_cards, spell_cards
from doudizhu_env.table import SEATS


def describe_start(start: Record) -> dict[str, Any]:
    *hands, extra = (
        "".join(RANK_NAMES[rank] for rank in sorted(start.deck[first : first + HAND_SIZE].tolist()))
        for first in range(0, len(DECK), HAND_SIZE)
    )
    return {
        "rules": named_switches(start.rules),
        "hands": hands,
        "extra": extra,
    }


def read_start(row: Mapping[str, Any]) -> np.ndarray:
    if list(map(len, [*row["hands"], row["extra"]])) != [HAND_SIZE] * SEATS + [len(DECK) - DEALT]:
        raise InputError(f"it needs {SEATS} hands of {HAND_SIZE} cards, and {len(DECK) - DEALT} extra cards")
    deck = [RANK_NAMES.index(name) for name in "".join(row["hands"]) + row["extra"]]
    return np.array([(switches_of(RULES, **row["rules"]), deck)], START)


def read_log(log: Log, rules: Rules) -> Opening:
    """The table is turned so that whoever speaks first has seat 0. A hand of 20 has the extra cards in it."""
    refuse_keys(log, ("level", "levels", "previous"), "this is doudizhu")
    extra, hands = read_cards(log.extra or ""), [read_cards(hand) for hand in log.hands]
    hands = [hand - extra if total(hand) == LARGEST_HAND and contains(hand, extra) else hand for hand in hands]
    row = {
        "rules": named_switches(rules_of(log, rules)),
        "hands": [spell_cards(hand) for hand in hands[log.first :] + hands[: log.first]],
        "extra": spell_cards(extra),
    }
    in_turn = [(None, Play("", str(amount), "")) for amount in log.bids or log.calls or ()]
    by_seat = [(seat, Play("Double", str(amount), "")) for seat, amount in enumerate(log.doubles or ())]
    return Opening(read_start(row), log.first, [*in_turn, *by_seat])
