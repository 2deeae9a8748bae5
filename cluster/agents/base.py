"""What an agent is, and those that need no network."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from cardkit.errors import InputError
from cardkit.game import PLAYING
from cardkit.styles import STYLES, impose_style
from cardkit.tables import Choices


class Agent(Protocol):
    def choose(self, choices: Choices) -> np.ndarray:
        """For each table, the index in `choices.moves` of the move to make."""


class Assessment(NamedTuple):
    """For each candidate, from the view of the seat on turn."""

    chance_to_win: np.ndarray  # a deal that nobody wins counts as half
    expected_score: np.ndarray
    preference: np.ndarray  # the agent plays the highest
    workings: Mapping[str, np.ndarray] = {}  # what else it reckoned with, by name


@runtime_checkable
class Assessor(Agent, Protocol):
    def assess(self, choices: Choices) -> Assessment: ...


class RandomAgent:
    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed).spawn(1)[0]  # apart from deals drawn with the same seed

    def choose(self, choices: Choices) -> np.ndarray:
        return choices.any(self._rng)


class RuleAgent:
    def __init__(self, bot: str, style: str | None = None) -> None:
        self._bot, self._style = bot, style

    def choose(self, choices: Choices) -> np.ndarray:
        ratings = choices.rated_by(self._bot)
        if self._style:
            style = STYLES[self._style]
            impose_style(choices.tables.state, choices.rows, choices.offsets, choices.moves, style, ratings)
        return choices.best(ratings)


class SplitAgent:
    """One agent bids or pays tribute, and another plays the cards."""

    def __init__(self, opener: Agent, player: Agent) -> None:
        self._opener, self._player = opener, player

    def choose(self, choices: Choices) -> np.ndarray:
        return choose_between(choices, choices.field("phase") == PLAYING, self._player, self._opener)


class CheckedAgent:
    """The user's own."""

    def __init__(self, agent: Agent, name: str) -> None:
        self._agent, self._name = agent, name

    def choose(self, choices: Choices) -> np.ndarray:
        return check_picks(choices, self._agent.choose(choices), self._name)


def check_picks(choices: Choices, picks: ArrayLike, who: str) -> np.ndarray:
    """The engines play whatever they are given, so a pick from another table must not reach them."""
    picks = np.asarray(picks)
    fits = picks.shape == (len(choices),) and picks.dtype.kind in "iu"
    if not fits or ((picks < choices.offsets[:-1]) | (picks >= choices.offsets[1:])).any():
        raise InputError(f"{who} must give an index in choices.moves for each table i, from offsets[i] on")
    return picks.astype(np.int64)


def choose_between(choices: Choices, first_chooses: np.ndarray, first: Agent, second: Agent) -> np.ndarray:
    """Let one of two agents choose at each table."""
    picks = np.empty(len(choices), np.int64)
    for agent, own in ((first, first_chooses), (second, ~first_chooses)):
        if own.any():
            part = choices.where(own)
            picks[own] = agent.choose(part) - part.offsets[:-1] + choices.offsets[:-1][own]
    return picks
