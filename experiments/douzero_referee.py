"""An agent against the RLCard bot in DouZero's own referee, which is how the papers measure WP and ADP."""

import random
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import typer
from douzero.env.game import GameEnv
from douzero.evaluation.random_agent import RandomAgent
from douzero.evaluation.rlcard_agent import RLCardAgent

from cardkit.jit import Record
from cluster import load_agent
from cluster.adapters.douzero import NUMBERS, POSITIONS, Agent
from cluster.playing.results import Result
from doudizhu_env.game import GAME

Seating = Callable[[str], Any]


def as_douzero_deal(start: Record) -> dict[str, list[int]]:
    first, second, third, extra = (
        sorted(NUMBERS[rank] for rank in part) for part in np.split(start.deck, [17, 34, 51])
    )
    return dict(zip(POSITIONS, (sorted(first + extra), second, third), strict=True)) | {"three_landlord_cards": extra}


def rlcard(position: str) -> Any:
    bot = RLCardAgent(position)
    return SimpleNamespace(act=lambda infoset: bot.act(deepcopy(infoset)))  # it overwrites what it is given


def play_deals(agent: Seating, opponent: Seating, starts: np.ndarray) -> Result:
    random.seed(0)
    scores = np.zeros((len(starts), 1, 2))
    for side, (landlord, peasant) in enumerate(((agent, opponent), (opponent, agent))):
        players = {position: (landlord if position == "landlord" else peasant)(position) for position in POSITIONS}
        for index, start in enumerate(starts):
            referee = GameEnv(players)
            referee.card_play_init(as_douzero_deal(start))
            while not referee.game_over:
                referee.step()
            scores[index, 0, side] = referee.num_scores["landlord"]
    return Result(scores, np.sign(scores))


def main(agents: list[str], deals: int = 4000, seed: int = 0) -> None:
    starts = GAME.draw(GAME.rules("cardplay"), deals, np.random.default_rng(seed))
    check = play_deals(rlcard, lambda position: RandomAgent(), starts[:500]).win_rate
    print("RLCard against random play, which should be near .94: {:.3f} ± {:.3f}".format(*check))
    for name in agents:
        result = play_deals(partial(Agent, agent=load_agent(GAME.name, name)), rlcard, starts)
        print("{}: WP {:.3f} ± {:.3f}, ADP {:.3f} ± {:.3f}".format(name, *result.win_rate, *result.score), flush=True)


if __name__ == "__main__":
    typer.run(main)
