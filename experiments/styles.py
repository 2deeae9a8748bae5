"""How often a bot's style is read rightly from its plays, early in a deal and by its end."""

from itertools import product

import numpy as np
import typer

from cardkit.game import Game
from cardkit.styles import STYLES, boldness_by_seat
from cardkit.tables import Tables
from cluster.agents.base import RuleAgent, choose_between
from cluster.games import GAMES, load_game
from cluster.playing.results import Estimate

EARLY = 6  # turns of each seat


def accuracy(game: Game, deals: int, seed: int = 0) -> dict[str, Estimate]:
    """Seat 1 is each bot in each style, among planners. No evidence either way counts as half right."""
    right: dict[str, list[np.ndarray]] = {"early": [], "at the end": []}
    for number, (bot, style) in enumerate(product(game.bots, STYLES)):
        starts = game.draw(game.rules("cardplay"), deals, np.random.default_rng([seed, number]))
        tables, early = Tables.dealt(game, starts), np.zeros(deals)
        while len(choices := tables.advance(skip_forced=False)):
            is_styled = choices.field("turn") == 1
            choices.play(choose_between(choices, is_styled, RuleAgent(bot, style), RuleAgent("planner")))
            if tables.state["length"].max() == EARLY * game.seats:
                early = boldness_by_seat(tables.state, tables.rows)[:, 1]
        for moment, boldness in zip(right, (early, boldness_by_seat(tables.state, tables.rows)[:, 1]), strict=True):
            right[moment].append((1 + STYLES[style] * np.sign(boldness)) / 2)
    return {moment: Estimate.of(np.concatenate(samples)) for moment, samples in right.items()}


def main(deals: int = 1000) -> None:
    for name in GAMES:
        for moment, estimate in accuracy(load_game(name), deals).items():
            print("{}, {}: {:.1%} ± {:.1%} right".format(name, moment, *estimate))


if __name__ == "__main__":
    typer.run(main)
