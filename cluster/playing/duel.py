"""Two agents on the same deals from every side, so that the luck of the cards cancels."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from cardkit.game import Game, Rules
from cardkit.tables import Tables
from cluster.agents.base import Agent, choose_between
from cluster.playing.results import Result
from cluster.storage.records import describe_deal, recording

GAMES_AT_ONCE = 4096

Watcher = Callable[[Tables, np.ndarray], None]  # finished tables, and [table, seat]: whether the agent sat there
Tally = Callable[[int], None]  # is told how many more games have ended


def play_out(tables: Tables, agent_sits: np.ndarray, agent: Agent, opponent: Agent, tally: Tally | None = None) -> None:
    under_way = len(tables.rows)
    while under_way:
        choices = tables.advance()
        if tally:
            tally(under_way - len(choices))
        if under_way := len(choices):
            choices.play(choose_between(choices, agent_sits[choices.rows, choices.field("turn")], agent, opponent))


def seatings_of(game: Game, rules: Rules) -> np.ndarray:
    """[seating, seat]: whether the agent sits there. Each lineup is the agent's, and then the opponent's."""
    in_lineup = np.array([[seat in lineup for seat in range(game.seats)] for lineup in game.lineups(rules)])
    return np.stack((in_lineup, ~in_lineup), axis=1).reshape(-1, game.seats)


def games_per_deal(game: Game, rules: Rules) -> int:
    return 2 * len(game.lineups(rules))


def duel(
    game: Game,
    rules: Rules,
    agent: Agent,
    opponent: Agent,
    deals: int,
    seed: int,
    watchers: Sequence[Watcher] = (),
    threads: int = 1,
    tally: Tally | None = None,
) -> Result:
    lineups, seatings = game.lineups(rules), seatings_of(game, rules)
    scorers = np.repeat([lineup[0] for lineup in lineups], 2)
    rng, at_once, scores = np.random.default_rng(seed), GAMES_AT_ONCE // len(seatings), []
    for done in range(0, deals, at_once):
        starts = game.draw(rules, min(at_once, deals - done), rng)
        tables = Tables.dealt(game, starts.repeat(len(seatings)), threads)
        agent_sits = np.tile(seatings, (len(starts), 1))
        play_out(tables, agent_sits, agent, opponent, tally)
        scores.append(tables.state["scores"][tables.rows, np.tile(scorers, len(starts))])
        for watch in watchers:
            watch(tables, agent_sits)
    by_deal = np.concatenate(scores).astype(float).reshape(deals, len(lineups), 2)
    return Result(by_deal, np.sign(by_deal))


@contextmanager
def recorder(game: Game, path: Path, agent: str, opponent: str) -> Iterator[Watcher]:
    with recording(path) as write:

        def watch(tables: Tables, agent_sits: np.ndarray) -> None:
            players = np.where(agent_sits, agent, opponent).tolist()
            write([describe_deal(game, *played) for played in zip(tables.state, players, strict=True)])

        yield watch
