"""Random play on one core, dealing included. Every turn of a seat is a decision, forced or not."""

import random
from collections.abc import Callable, Iterator

import numpy as np

from cardkit.tables import Tables
from cluster.bench.timing import Figure, rates
from cluster.games import GAMES, load_game

TABLES = 2048
RULER, DOUZERO = "OpenSpiel's dou_dizhu", "DouZero's Env"


def _ours(name: str, with_features: bool) -> Callable[[], int]:
    game, rng = load_game(name), np.random.default_rng(0)
    rules = game.rules("cardplay")
    tables = Tables.dealt(game, game.draw(rules, TABLES, rng))

    def step() -> int:
        """Counts the decisions of the deals that end."""
        choices = tables.advance()
        if with_features:
            choices.observe()
            choices.reveal()
        choices.play(choices.any(rng))
        over = np.delete(tables.rows, choices.rows)
        decisions = tables.state["length"][over].sum()
        tables.begin(over, game.draw(rules, len(over), rng))
        return int(decisions)

    for _ in range(150):  # until the tables are at all stages of a deal
        step()
    return step


def _openspiel() -> Callable[[], int]:
    import pyspiel

    game, rng = pyspiel.load_game("dou_dizhu"), random.Random(0)

    def deal() -> int:
        state, decisions = game.new_initial_state(), 0
        while not state.is_terminal():
            decisions += not state.is_chance_node()
            state.apply_action(rng.choice(state.legal_actions()))  # every deal of a card is as likely
        return decisions

    return deal


def _douzero() -> Callable[[], int]:
    from douzero.env.env import Env

    env, rng = Env("adp"), random.Random(0)

    def deal() -> int:
        seen, decisions, is_over = env.reset(), 0, False
        while not is_over:
            seen, _, is_over, _ = env.step(rng.choice(seen["legal_actions"]))
            decisions += 1
        return decisions

    return deal


def time_engines(seconds: float) -> Iterator[Figure]:
    ours = {f"{name} engine": _ours(name, False) for name in GAMES}
    ours |= {f"{name} with all features": _ours(name, True) for name in GAMES}
    found = rates(ours | {RULER: _openspiel(), DOUZERO: _douzero()}, seconds)
    for name in ours:
        peer = DOUZERO if name == "doudizhu with all features" else RULER
        yield Figure(name, found[name], "decisions/s", peer, found[peer])
