"""The functions that the package exports. docs/python.md is their manual."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cardkit.errors import InputError
from cardkit.game import OVER
from cardkit.tables import Tables
from cluster.agents.base import Agent, CheckedAgent, check_picks
from cluster.agents.loading import load_agent
from cluster.games import load_game
from cluster.storage.location import DEFAULT_RUNS


class Environment:
    """Many tables of one game. Each always has a choice: forced moves are made, and a new deal follows the last."""

    def __init__(self, game: str, tables: int, rules: str | None = None, seed: int = 0) -> None:
        if tables < 1:
            raise InputError("an environment has at least one table")
        self.game, self._rng = load_game(game), np.random.default_rng(seed)
        self._rules = self.game.rules(rules)
        self._tables = Tables.dealt(self.game, self.game.draw(self._rules, tables, self._rng))
        self.choices = self._tables.advance()

    def step(self, picks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Make a move at each table. Gives the scores as [table, seat], and which deals have ended."""
        self.choices.play(check_picks(self.choices, picks, "a step"))
        self.choices, state = self._tables.advance(), self._tables.state
        has_ended = state["phase"] == OVER
        scores = state["scores"] * has_ended[:, None]
        if has_ended.any():
            self._tables.begin(np.flatnonzero(has_ended), self.game.draw(self._rules, int(has_ended.sum()), self._rng))
            self.choices = self._tables.advance()
        return scores, has_ended


def unpack(features: np.ndarray) -> np.ndarray:
    """Rows of 64-bit words as rows of zeros and ones."""
    return np.unpackbits(np.ascontiguousarray(features).view(np.uint8), axis=-1, bitorder="little")


def _agent(game: str, agent: Agent | str | Path, seed: int = 0) -> Agent:
    if isinstance(agent, str | Path):
        return load_agent(game, agent, seed)
    return agent if hasattr(agent, "assess") else CheckedAgent(agent, "an agent")


def advise(
    game: str, position: str | Mapping[str, Any], agent: Agent | str | Path = "pretrained", top: int | None = None
) -> list[dict[str, Any]]:
    """The moves of a position, best first, as `shangyou advise --json` has them."""
    from cluster.agents.advice import Question, answer

    return answer(load_game(game), _agent(game, agent), Question(position, top))


def duel(
    game: str,
    agent: Agent | str | Path,
    opponent: Agent | str | Path,
    deals: int = 1000,
    rules: str | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """The figures of `shangyou eval --json`."""
    from cluster.playing.duel import duel

    if deals < 2:
        raise InputError("a duel needs at least two deals for its errors")
    found, players = load_game(game), (_agent(game, agent, seed), _agent(game, opponent, seed + 1))
    return duel(found, found.rules(rules), *players, deals, seed).summary(found.sides)


def train(
    game: str, run_dir: str | Path | None = None, serial: bool = False, address: str | None = None, **settings: Any
) -> dict[str, Any]:
    """Start or resume a run, as `shangyou train` does. At its end, give what `shangyou status --json` would."""
    from cluster.training import launch
    from cluster.training.status import get_status

    return get_status(launch.train({"game": game, **settings}, Path(run_dir or DEFAULT_RUNS / game), serial, address))
