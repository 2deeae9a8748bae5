"""What users wait for."""

import os
import subprocess
from collections.abc import Callable, Iterator
from itertools import count
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from cardkit.game import Game
from cardkit.tables import Tables
from cluster import load_agent
from cluster.adapters.pettingzoo import env
from cluster.agents.base import Agent
from cluster.bench.timing import Figure, rates
from cluster.games import GAMES, load_game
from cluster.runtime.programs import SHANGYOU


def _command(words: str, **variables: str) -> float:
    began = perf_counter()
    subprocess.run([*SHANGYOU, *words.split()], env=os.environ | variables, check=True, capture_output=True)
    return perf_counter() - began


def _moves(game: Game, agent: Agent) -> Callable[[], int]:
    tables, rng = Tables(game, 1), np.random.default_rng(0)

    def deal() -> int:
        tables.begin(tables.rows, game.draw(game.rules(), 1, rng))
        moves = 0
        while len(choices := tables.advance()):
            choices.play(agent.choose(choices))
            moves += 1
        return moves

    return deal


def _steps(name: str) -> Callable[[], int]:
    table, seeds, rng = env(name), count(), np.random.default_rng(0)

    def deal() -> int:
        table.reset(seed=next(seeds))
        steps = 0
        for _ in table.agent_iter():
            seen, _, is_over, _, _ = table.last()
            table.step(None if is_over else rng.choice(np.flatnonzero(seen["action_mask"].view(bool))))
            steps += not is_over
        return steps

    return deal


def time_waits(seconds: float) -> Iterator[Figure]:
    yield Figure("--help", median(_command("--help") for _ in range(5)), "s")
    for name in GAMES:
        game, duel = load_game(name), f"eval {name} pretrained planner --deals"
        with TemporaryDirectory() as cache:
            yield Figure(f"{name} first start, to a result", _command(f"{duel} 2", NUMBA_CACHE_DIR=cache), "s")
            for label, deals in (("warm start, to a result", 2), ("eval of 2,000 deals", 2000)):
                yield Figure(f"{name} {label}", _command(f"{duel} {deals}", NUMBA_CACHE_DIR=cache), "s")
        works = {
            "one move of pretrained": _moves(game, load_agent(name, "pretrained")),
            "PettingZoo step": _steps(name),
        }
        for label, rate in rates(works, seconds).items():
            yield Figure(f"{name} {label}", 1000 / rate, "ms")
