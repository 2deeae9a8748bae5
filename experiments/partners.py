"""How an agent does beside a partner that is unlike it, against two of a common opponent."""

import numpy as np
import typer

from cardkit.tables import Choices
from cluster import duel, load_agent
from cluster.agents.base import Agent, choose_between


class Team:
    """The partner has the later seat of a side. A landlord has none."""

    def __init__(self, agent: Agent, partner: Agent) -> None:
        self._agent, self._partner = agent, partner

    def choose(self, choices: Choices) -> np.ndarray:
        return choose_between(choices, choices.field("turn") < 2, self._agent, self._partner)


def main(name: str, agent: str, partners: list[str], opponent: str = "pretrained", deals: int = 2000) -> None:
    for partner in partners:
        found = duel(name, Team(load_agent(name, agent), load_agent(name, partner)), opponent, deals, "cardplay")
        print("With {}: score {score:+.3f} ± {score_se:.3f}, won {win_rate:.1%}".format(partner, **found))


if __name__ == "__main__":
    typer.run(main)
