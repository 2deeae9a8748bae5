"""How each side of a duel plays: with its partner, and with its bombs."""

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from cardkit.conduct import CONDUCT, tally_conduct
from cardkit.tables import Tables
from cluster.playing.results import Estimate

TALLIES = (*(CONDUCT.names or ()), "bombs_unplayed", "seats")
# Each figure is one tally for every one of another.
FIGURES = {
    "overtakes_partner": ("overtakes", "turns_over_partner"),
    **{name: (name, "seats") for name in ("leads_inherited", "bombs_played", "bombs_that_stopped", "bombs_unplayed")},
}


class Behaviour:
    def __init__(self) -> None:
        self._games: list[np.ndarray] = []  # [game, agent or opponent, tally]

    def watch(self, tables: Tables, agent_sits: np.ndarray) -> None:
        unplayed = np.empty(agent_sits.shape, np.int64)
        tables.game.count_bombs(tables.state, tables.rows, unplayed)
        by_seat = np.dstack((structured_to_unstructured(tally_conduct(tables.state)), unplayed, np.ones_like(unplayed)))
        self._games.append((np.stack((agent_sits, ~agent_sits), axis=1) @ by_seat).astype(np.int16))

    def summary(self) -> dict[str, dict[str, float]]:
        summary: dict[str, dict[str, float]] = {"agent": {}, "opponent": {}}
        for figures, side in zip(summary.values(), np.concatenate(self._games).transpose(1, 2, 0), strict=True):
            tallies = dict(zip(TALLIES, side, strict=True))
            for name, (events, occasions) in FIGURES.items():
                figures[name], figures[f"{name}_se"] = Estimate.of_ratio(tallies[events], tallies[occasions])
        return summary
