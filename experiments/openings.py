"""What learned tribute or bidding is worth: the same card play on both sides, and a rule bot opening for one."""

import typer

from cluster import load_agent
from cluster.agents.base import SplitAgent
from cluster.games import load_game
from cluster.playing.duel import duel


def main(name: str, agent: str, deals: int = 10_000, seed: int = 0, rules: str | None = None) -> None:
    game, learned = load_game(name), load_agent(name, agent)
    for bot in game.bots:
        result = duel(game, game.rules(rules), learned, SplitAgent(load_agent(name, bot), learned), deals, seed)
        print(
            "against {}'s rule: score {:+.3f} ± {:.3f}, won {:.1%} ± {:.1%}".format(
                bot, *result.score, *result.win_rate
            )
        )


if __name__ == "__main__":
    typer.run(main)
