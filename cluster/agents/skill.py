"""A trained agent that errs as a person does: now and then it makes its second or third choice."""

import numpy as np

from cardkit.game import PLAYING, TIER
from cardkit.tables import Choices
from cluster.agents.base import Assessment
from cluster.agents.neural import NeuralAgent

FULL_SKILL = 5
# Of a softmax over the moves' worth in stakes, for skills 1 to 4.
TEMPERATURES = {"guandan": (0.22, 0.085, 0.048, 0.025), "doudizhu": (5, 0.98, 0.39, 0.135)}
PLAUSIBLE = 3  # moves
RULED_OUT = 1e4


class SkilledAgent:
    def __init__(self, agent: NeuralAgent, skill: int, seed: int = 0) -> None:
        self._agent, self._seed, self.objective = agent, seed, agent.objective
        self._temperature = TEMPERATURES[agent.game.name][skill - 1]

    def choose(self, choices: Choices) -> np.ndarray:
        return choices.best(self.assess(choices).preference)

    def assess(self, choices: Choices) -> Assessment:
        """The chances and scores are those of full strength. Only the order changes."""
        opinion = self._agent.assess(choices)
        slips = self._temperature * _gumbel_noise(choices, self._seed)
        is_plausible = _plausible(choices, opinion.preference)
        return opinion._replace(preference=opinion.preference + np.where(is_plausible, slips, -RULED_OUT))


def _plausible(choices: Choices, preference: np.ndarray) -> np.ndarray:
    """In card play the best few, but no bomb on the partner, and nothing in place of going out. Before it, the best."""
    owners, goes_out = np.arange(len(choices)).repeat(choices.counts), choices.goes_out
    bombs_partner = choices.is_over_partner[owners] & (choices.moves["power"] >= TIER)
    is_natural = np.where(np.logical_or.reduceat(goes_out, choices.offsets[:-1])[owners], goes_out, ~bombs_partner)
    places = np.empty(len(owners), int)
    places[np.lexsort((-preference, ~is_natural, owners))] = np.arange(len(owners)) - choices.offsets[owners]
    return is_natural & (places < np.where(choices.field("phase") == PLAYING, PLAUSIBLE, 1)[owners])


def _gumbel_noise(choices: Choices, seed: int) -> np.ndarray:
    """A hash of the seat's own hand and the move. So asking again, or another server, gives the same answer."""
    hands = np.ascontiguousarray(choices.tables.state["hands"][choices.rows, choices.field("turn")])
    keys: np.ndarray = hands.view(np.uint64).reshape(len(choices), -1).sum(axis=1).repeat(choices.counts)
    seats_left = choices.field("left").astype(np.int64) @ (32 ** np.arange(choices.tables.game.seats))
    places = np.arange(len(keys)) - choices.offsets[:-1].repeat(choices.counts)
    for more in (seats_left.repeat(choices.counts), places, np.full(len(keys), seed % 2**32)):
        keys = (keys ^ (keys >> 31)) * np.uint64(0x9E37_79B9_7F4A_7C15) + more.astype(np.uint64)
        keys = (keys ^ (keys >> 29)) * np.uint64(0xBF58_476D_1CE4_E5B9)
    return -np.log(-np.log(((keys >> 24) + 0.5) / 2**40))
