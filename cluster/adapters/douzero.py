"""Our agents as players in DouZero's referee."""

from pathlib import Path
from typing import Any

import numpy as np

from cardkit.bits import one
from cardkit.errors import InputError
from cardkit.jit import Record
from cardkit.tables import Tables
from cluster.agents import base
from cluster.agents.douzero_opponents import NUMBERS, POSITIONS
from cluster.agents.loading import load_agent
from doudizhu_env.actions import every_card_set, every_move
from doudizhu_env.game import GAME
from doudizhu_env.moves import readings
from doudizhu_env.positions import blank_table
from doudizhu_env.rules import ANY_KICKERS, RLCARD_KICKERS

__all__ = ["POSITIONS", "Agent"]

_COUNTS = {number: one(rank) for rank, number in enumerate(NUMBERS)}


def _counts(cards: list[int]) -> int:
    return sum(map(_COUNTS.__getitem__, cards))


def _look_up(moves: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    """Our reading of each move, and whether we have one: DouZero allows a few more kickers."""
    known, cards = every_card_set(RLCARD_KICKERS), np.array([_counts(move) for move in moves], np.int64)
    places = known.searchsorted(cards).clip(max=len(known) - 1)
    return every_move(RLCARD_KICKERS).take(places), known[places] == cards


def _foreign(cards: list[int]) -> Record:
    if not (found := readings(_counts(cards), ANY_KICKERS)):
        raise InputError(f"{cards} is not a play")
    return found[-1]


class Agent:
    """An infoset holds every hand. This reads only its own, the moves so far and the landlord's shown cards."""

    def __init__(self, position: str, agent: str | Path | base.Agent) -> None:
        if position not in POSITIONS:
            raise InputError(f"the position is one of {', '.join(POSITIONS)}, not {position!r}")
        self._seat = POSITIONS.index(position)
        self._agent = load_agent(GAME.name, agent) if isinstance(agent, str | Path) else agent
        self._blank = blank_table(GAME.rules("cardplay"))

    def act(self, infoset: Any) -> list[int]:
        legal = infoset.legal_actions
        if len(legal) == 1:
            return legal[0]
        history, is_known = _look_up(infoset.card_play_action_seq)
        for index in np.flatnonzero(~is_known):
            history[index] = _foreign(infoset.card_play_action_seq[index])
        tables = Tables.holding(GAME, self._blank.copy())
        tables.play(np.zeros(len(history), np.int64), history)
        table = tables.state[0]
        if table.turn != self._seat:
            raise InputError(f"it is {POSITIONS[table.turn]}'s turn, but this agent is {POSITIONS[self._seat]}")
        table.hands[self._seat] = _counts(infoset.player_hand_cards)
        table.shown = _counts(infoset.three_landlord_cards or [])

        moves, is_known = _look_up(legal)
        _, distinct = np.unique(moves["cards"][is_known], return_index=True)  # DouZero lists some moves twice
        options = np.flatnonzero(is_known)[distinct]
        return legal[options[self._agent.choose(tables.offer(moves.take(options)))[0]]]
