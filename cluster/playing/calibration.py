"""Whether an agent's chances to win and expected scores come true in its own self-play."""

from typing import NamedTuple

import numpy as np

from cardkit.game import Game, Rules
from cardkit.tables import Tables
from cluster.agents.neural import NeuralAgent

BINS = 10


class Calibration(NamedTuple):
    predicted: np.ndarray  # means of equally many choices, in rising order of the prediction
    actual: np.ndarray

    @classmethod
    def of(cls, predicted: np.ndarray, actual: np.ndarray) -> "Calibration":
        bins = np.array_split(np.argsort(predicted), BINS)
        return cls(*(np.array([values[part].mean() for part in bins]) for values in (predicted, actual)))

    @property
    def error(self) -> float:
        return float(np.abs(self.predicted - self.actual).mean())


def calibrate(game: Game, rules: Rules, agent: NeuralAgent, deals: int, seed: int) -> dict[str, Calibration]:
    tables, said = Tables.dealt(game, game.draw(rules, deals, np.random.default_rng(seed))), []
    while len(choices := tables.advance()):
        chance, score, preference, _ = agent.assess(choices)
        picks = choices.best(preference)
        said.append((choices.rows, choices.field("turn"), chance[picks], score[picks]))
        choices.play(picks)
    rows, seats, chance, score = map(np.concatenate, zip(*said, strict=True))
    outcome = tables.state["scores"][rows, seats]
    return {
        "chance_to_win": Calibration.of(chance, (np.sign(outcome) + 1) / 2),
        "expected_score": Calibration.of(score, outcome),
    }
