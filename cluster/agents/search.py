"""Search: a network's best few moves are played on, by that network, in worlds that fit how the others have played."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple
from zlib import crc32

import numpy as np

from cardkit.game import OVER, PLAYING
from cardkit.jit import Record
from cardkit.tables import Choices, Tables
from cardkit.worlds import still_racing
from cluster.agents.base import Assessment
from cluster.agents.neural import NeuralAgent
from cluster.agents.reader import read_table
from cluster.config.settings import OUTPUT_OF

MILLISECONDS, MOST_MILLISECONDS, MOST_PLAYOUTS = 100, 60_000, 100_000
SHORTLIST = 3
WORLDS_AT_ONCE, TABLES_AT_ONCE = 32, 2048
DRAWS, MOST_DRAWS = 128, 4096  # of worlds: for 200 ms or 200 playouts, and for any budget


class Recipe(NamedTuple):
    most_cards: int  # in all hands together, before it searches
    contenders: float  # how far behind the network's favourite a move may be, in stakes
    depth: int  # the choices that a playout makes, before the critic judges the rest
    trace: float  # the λ that blends the critic's values along the way
    prior: int  # the network's own opinion counts for this many worlds


RECIPES = {"doudizhu": Recipe(54, 0.15, 5, 0.85, 25), "guandan": Recipe(64, 0.1, 5, 0.85, 18)}


@dataclass
class Race:
    """Among the contenders at one table. All meet the same worlds, so that the luck of the deal cancels."""

    table: Record
    places: np.ndarray  # of those that are still in it, among all tables' candidates
    worlds: np.ndarray
    drawn: np.ndarray  # a world for each draw; they are played out in order
    outcomes: np.ndarray  # [contender, world played]
    playouts: int = 0

    @property
    def next_worlds(self) -> np.ndarray:
        return self.worlds[self.outcomes.shape[1] :][:WORLDS_AT_ONCE]

    @property
    def by_draw(self) -> np.ndarray:
        """The outcomes of the draws, up to the first whose world has not been played."""
        return self.outcomes[:, self.drawn[np.maximum.accumulate(self.drawn) < self.outcomes.shape[1]]]

    def add(self, outcomes: np.ndarray) -> None:
        self.outcomes, self.playouts = np.hstack((self.outcomes, outcomes)), self.playouts + outcomes.size
        stays = still_racing(self.by_draw)
        self.places, self.outcomes = self.places[stays], self.outcomes[stays]

    @property
    def is_open(self) -> bool:
        is_even = self.playouts and (self.outcomes == self.outcomes[0]).all()
        return len(self.places) > 1 and len(self.next_worlds) > 0 and not is_even


class SearchingAgent:
    """With a budget of `playouts` it ignores the clock, searches many tables together, and repeats for a seed."""

    def __init__(
        self, agent: NeuralAgent, milliseconds: float = MILLISECONDS, playouts: int | None = None, seed: int = 0
    ) -> None:
        self._agent, self._seconds, self._playouts, self._seed = agent, milliseconds / 1000, playouts, seed
        self._recipe, self.objective = RECIPES[agent.game.name], agent.objective
        self._step_seconds = 0.0  # that the network last took
        share = (playouts or milliseconds) / 200
        self._draws = int(np.clip(DRAWS * share, WORLDS_AT_ONCE, MOST_DRAWS))

    def choose(self, choices: Choices) -> np.ndarray:
        return choices.best(self.assess(choices).preference)

    def assess(self, choices: Choices) -> Assessment:
        """The chances and scores stay the network's. Search changes only the order of its favourites."""
        began, opinion = perf_counter(), self._agent.assess(choices)
        preference, simulations = opinion.preference.copy(), np.zeros(len(choices.moves), int)
        seconds, races = self._seconds - (perf_counter() - began) / len(choices), []
        deadline = perf_counter() + seconds
        for race in self._races(choices, opinion.preference):
            races.append((race, opinion.preference[race.places].max()))
            if not self._playouts:
                while race.is_open and self._run([race], choices.moves, simulations, deadline):
                    pass
                deadline = perf_counter() + seconds
        while self._playouts and (going := [r for r, _ in races if r.is_open and r.playouts < self._playouts]):
            self._run(going[: TABLES_AT_ONCE // (SHORTLIST * WORLDS_AT_ONCE)], choices.moves, simulations, np.inf)
        for race, highest in races:
            merits = self._recipe.prior * opinion.preference[race.places] + race.by_draw.sum(axis=1)
            preference[race.places[merits.argmax()]] = highest + 1e-3
        return opinion._replace(preference=preference, workings={"simulations": simulations})

    def _races(self, choices: Choices, preference: np.ndarray) -> Iterator[Race]:
        """A proved move needs no search, and no other is searched in its place."""
        game, is_proved = choices.tables.game, choices.bounds["is_proved"]
        is_late = (choices.field("phase") == PLAYING) & (choices.field("left").sum(axis=1) <= self._recipe.most_cards)
        for index, state in zip(np.flatnonzero(is_late), choices.where(is_late).observe()[0], strict=True):
            first, end = choices.offsets[index : index + 2]
            best = first + np.argsort(-preference[first:end], kind="stable")[:SHORTLIST]
            best = best[preference[best] >= preference[best[0]] - self._recipe.contenders]
            if len(best) > 1 and not is_proved[best[0]]:
                table, rng = (
                    choices.tables.state[choices.rows[index]],
                    np.random.default_rng([self._seed, crc32(state)]),
                )
                yield Race(table, best, *read_table(game, table, state, self._draws, rng), np.empty((len(best), 0)))

    def _run(self, races: Sequence[Race], moves: np.ndarray, simulations: np.ndarray, deadline: float) -> bool:
        """One more round of each race. Returns whether there was time for it."""
        sizes = [len(race.places) * len(race.next_worlds) for race in races]
        tables = Tables.copying(self._agent.game, [race.table for race in races], sizes)
        tables.state["hands"] = np.concatenate([np.tile(race.next_worlds, (len(race.places), 1)) for race in races])
        firsts = np.concatenate([race.places.repeat(len(race.next_worlds)) for race in races])
        if (outcomes := self._play_on(tables, moves.take(firsts), deadline)) is None:
            return False
        np.add.at(simulations, firsts, 1)
        for race, own in zip(races, np.split(outcomes, np.cumsum(sizes)[:-1]), strict=True):
            race.add(own.reshape(len(race.places), -1))
        return True

    def _play_on(self, tables: Tables, firsts: np.ndarray, deadline: float) -> np.ndarray | None:
        """Each table's λ-return for the seat that makes its first move, or None if there was no time.

        When time runs short the critic judges sooner. A network without a critic has to play to the end.
        """
        agent, recipe, state = self._agent, self._recipe, tables.state
        seats, units = state["turn"].astype(int), state["stake"].copy()
        returns, weights, latest = np.zeros(len(state)), np.ones(len(state)), np.full(len(state), np.nan)
        tables.play(tables.rows, firsts)
        for _ in range(recipe.depth + 1 if agent.config.critic else len(state["history"][0])):
            choices, began = tables.advance(), perf_counter()
            if not len(choices) or began + self._step_seconds > deadline:
                break
            if agent.config.critic:
                (picks, values), rows = agent.choose_with_critic_values(choices), choices.rows
                steps = (seats[rows] - choices.field("turn")) % agent.game.seats
                value = values[np.arange(len(rows)), steps, OUTPUT_OF[agent.objective]]
                latest[rows] = value * (choices.field("stake") / units[rows] if agent.objective == "score" else 1)
                returns[rows] += (1 - recipe.trace) * weights[rows] * latest[rows]
                weights[rows] *= recipe.trace
            choices.play(picks if agent.config.critic else agent.choose(choices))
            self._step_seconds = min(perf_counter() - began, self._seconds / 4)
        scores = state["scores"][tables.rows, seats]
        final = scores / units if agent.objective == "score" else np.sign(scores)
        returns += weights * np.where(state["phase"] == OVER, final, latest)
        return None if np.isnan(returns).any() else returns
