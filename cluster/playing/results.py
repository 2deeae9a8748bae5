"""Win rates and scores with their standard errors. A deal's games together are one sample."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

NOISE = 2.0  # standard errors


class Estimate(NamedTuple):
    mean: float
    se: float

    @classmethod
    def of(cls, samples: np.ndarray) -> "Estimate":
        return cls(float(samples.mean()), float(samples.std(ddof=1) / np.sqrt(len(samples))))

    @classmethod
    def of_ratio(cls, events: np.ndarray, occasions: np.ndarray) -> "Estimate":
        """0 if there was no occasion."""
        if not occasions.any():
            return cls(0.0, 0.0)
        ratio = events.sum() / occasions.sum()
        return cls.of(ratio + (events - ratio * occasions) / occasions.mean())

    def clearly_above(self, level: float) -> bool:
        return self.mean - NOISE * self.se > level

    def clearly_below(self, level: float) -> bool:
        return self.mean + NOISE * self.se < level


@dataclass(frozen=True)
class Result:
    """`scores[deal, lineup, 0]` is the lineup's score with the agent in it, and `[…, 1]` with the opponent."""

    scores: np.ndarray
    outcomes: np.ndarray  # laid out alike: 1 for a win, -1 for a loss, 0 if nobody won

    @property
    def _sides_are_fixed(self) -> bool:
        return self.scores.shape[1] == 1

    @property
    def _wins(self) -> np.ndarray:
        """Between fixed sides a drawn deal is half a win. A lone seat either wins or does not."""
        return (self.outcomes + 1) / 2 if self._sides_are_fixed else (self.outcomes > 0).astype(float)

    @property
    def wins_by_deal(self) -> np.ndarray:
        return 0.5 + (self._wins[:, :, 0] - self._wins[:, :, 1]).mean(axis=1) / 2

    @property
    def score_by_deal(self) -> np.ndarray:
        """The mean over a deal's two games; with bidding, the lone agent's mean minus the lone opponent's."""
        lead = (self.scores[:, :, 0] - self.scores[:, :, 1]).mean(axis=1)
        return lead / 2 if self._sides_are_fixed else lead

    @property
    def win_rate(self) -> Estimate:
        return Estimate.of(self.wins_by_deal)

    @property
    def score(self) -> Estimate:
        return Estimate.of(self.score_by_deal)

    def margin(self, objective: str) -> Estimate:
        """By how much the agent is ahead, in what it plays for."""
        return self.score if objective == "score" else self.win_rate._replace(mean=self.win_rate.mean - 0.5)

    def summary(self, side_names: tuple[str, str]) -> dict[str, Any]:
        wins, scores = self._wins.mean(axis=1), self.scores.mean(axis=1)
        if self._sides_are_fixed:
            sides = {
                side_names[0]: (wins[:, 0], scores[:, 0]),
                side_names[1]: (1 - wins[:, 1], -scores[:, 1]),
            }
        else:
            sides = {"agent_alone": (wins[:, 0], scores[:, 0]), "opponent_alone": (wins[:, 1], scores[:, 1])}
        return {
            "deals": len(self.scores),
            "games": self.scores.size,
            **figures(self.win_rate, self.score),
            "sides": {name: figures(*map(Estimate.of, samples)) for name, samples in sides.items()},
        }


def figures(win_rate: Estimate, score: Estimate) -> dict[str, float]:
    return {"win_rate": win_rate.mean, "win_rate_se": win_rate.se, "score": score.mean, "score_se": score.se}
