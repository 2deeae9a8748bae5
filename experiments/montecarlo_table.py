"""The montecarlo agent's simulations against its time for a decision, on one core, and its share of wins."""

from time import process_time

import numpy as np
import typer

from cardkit.tables import Choices
from cluster import load_agent
from cluster.agents.montecarlo import MonteCarloAgent
from cluster.playing.duel import duel
from doudizhu_env.game import GAME


class Timed:
    def __init__(self, simulations: int) -> None:
        self._agent = MonteCarloAgent(simulations)
        self.seconds: list[float] = []

    def choose(self, choices: Choices) -> np.ndarray:
        """One table at a time, as at a real one."""
        picks = choices.offsets[:-1].copy()
        for index in range(len(choices)):
            one, began = choices.where(np.arange(len(choices)) == index), process_time()
            picks[index] += self._agent.choose(one)[0]
            self.seconds.append(process_time() - began)
        return picks


def main(deals: int = 500, seed: int = 0) -> None:
    rules = GAME.rules("cardplay")
    duel(GAME, rules, Timed(10), load_agent(GAME.name, "planner"), 2, seed)  # compiles
    print("| Simulations | Mean ms | 99th percentile | Won against `greedy` | Against `planner` |\n" + "|---" * 5 + "|")
    for simulations in (50, 200, 500, 1000, 2000):
        agent = Timed(simulations)
        results = [duel(GAME, rules, agent, load_agent(GAME.name, bot), deals, seed) for bot in ("greedy", "planner")]
        times = (f"{1000 * seconds:.1f}" for seconds in (np.mean(agent.seconds), np.percentile(agent.seconds, 99)))
        wins = ("{:.1f} ± {:.1f}%".format(*100 * np.array(result.win_rate)) for result in results)
        print("|", " | ".join([f"{simulations:,}", *times, *wins]), "|", flush=True)


if __name__ == "__main__":
    typer.run(main)
