"""A trained agent against the rule bots, and whether its chances to win come true."""

import typer

from cluster import load_agent
from cluster.agents.loading import find_checkpoint
from cluster.agents.neural import NeuralAgent
from cluster.games import load_game
from cluster.playing.calibration import calibrate
from cluster.playing.duel import duel


def main(name: str, agent: str = "pretrained", deals: int = 4000) -> None:
    game, player = load_game(name), NeuralAgent.of(find_checkpoint(name, agent))
    for bot in ("greedy", "planner"):
        result = duel(game, game.rules(), player, load_agent(name, bot), deals, seed=0)
        print("Against {}: won {:.1%} ± {:.1%}, score {:+.2f} ± {:.2f}".format(bot, *result.win_rate, *result.score))
    for output, calibration in calibrate(game, game.rules(), player, deals, seed=0).items():
        print(f"{output} is off by {calibration.error:.3f} in the mean of ten bins")


if __name__ == "__main__":
    typer.run(main)
