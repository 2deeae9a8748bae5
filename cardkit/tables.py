"""Many tables of one game, stepped together."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from cardkit.game import BOUNDS, PASS, Game, View
from cardkit.jit import Record, kernel
from cardkit.loops import Rate

ROWS_WORTH_A_THREAD = 128


def offsets_of(counts: np.ndarray) -> np.ndarray:
    return np.concatenate(([0], np.cumsum(counts)))


def ranges(firsts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`arange(first, first + count)` for each pair, end to end."""
    offsets = offsets_of(counts)
    return np.repeat(firsts - offsets[:-1], counts) + np.arange(offsets[-1])


@kernel
def _rows_and_offsets(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the tables that have any candidates."""
    rows, offsets, found = np.empty_like(counts), np.zeros(len(counts) + 1, np.int64), 0
    for row, candidates in enumerate(counts):
        if candidates:
            rows[found], offsets[found + 1] = row, offsets[found] + candidates
            found += 1
    return rows[:found], offsets[: found + 1]


@kernel
def _best_of_each(ratings: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    picks = offsets[:-1].copy()
    for choice in range(len(picks)):
        for index in range(offsets[choice] + 1, offsets[choice + 1]):
            if ratings[index] > ratings[picks[choice]]:
                picks[choice] = index
    return picks


@kernel
def _one_of_each(draws: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    picks = offsets[:-1].copy()
    for choice in range(len(picks)):
        picks[choice] += int(draws[choice] * (offsets[choice + 1] - offsets[choice]))
    return picks


@cache
def thread_pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="tables")


class Tables:
    def __init__(self, game: Game, size: int, threads: int = 1) -> None:
        self.game = game
        self.threads = threads
        self.state = np.zeros(size, game.table)
        self.deals_begun = np.zeros(size, np.int64)
        self.rows = np.arange(size)

    @classmethod
    def dealt(cls, game: Game, starts: np.ndarray, threads: int = 1) -> "Tables":
        tables = cls(game, len(starts), threads)
        tables.begin(tables.rows, starts)
        return tables

    @classmethod
    def holding(cls, game: Game, state: np.ndarray) -> "Tables":
        tables = cls(game, 0)
        tables.state, tables.deals_begun, tables.rows = state, np.zeros(len(state), np.int64), np.arange(len(state))
        return tables

    @classmethod
    def copying(cls, game: Game, tables: Sequence[Record] | np.ndarray, times: Sequence[int] | int = 1) -> "Tables":
        """As bytes: numpy would copy records field by field."""
        as_bytes = np.frombuffer(b"".join(table.tobytes() for table in tables), np.uint8).reshape(len(tables), -1)
        return cls.holding(game, as_bytes.repeat(times, axis=0).view(game.table)[:, 0])

    def offer(self, moves: np.ndarray) -> "Choices":
        """A choice at the first table among moves that someone else has listed."""
        return Choices(self, self.rows[:1], np.array([0, len(moves)]), moves)

    def begin(self, rows: np.ndarray, starts: np.ndarray) -> None:
        self.game.begin(self.state, rows, starts)
        self.deals_begun[rows] += 1

    def advance(self, skip_forced: bool = True) -> "Choices":
        """Play any forced moves, and list the candidates at each table whose deal goes on."""
        parts = self.share(len(self.rows), lambda a, b: self.game.advance(self.state, self.rows[a:b], skip_forced))
        moves, counts = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        return Choices(self, *_rows_and_offsets(counts), moves.view(self.game.move))

    def play(self, rows: np.ndarray, moves: np.ndarray) -> None:
        """Make the moves in order, unchecked: they are candidates or have passed the referee."""
        self.game.play(self.state, rows, moves)

    def events(self, rows: np.ndarray, firsts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features of each table's moves from its `first` on, end to end, and how many each table has."""
        counts = self.state["length"][rows] - firsts
        moves = self.state["history"][np.repeat(rows, counts), ranges(firsts, counts)]
        events = np.empty((len(moves), self.game.features.words.event), np.int64)
        self.game.features.describe_events(moves, np.arange(len(moves)), events)
        return events, counts

    def share[Result](self, size: int, work: Callable[[int, int], Result]) -> list[Result]:
        """Split `range(size)` among the threads."""
        parts = min(self.threads, size // ROWS_WORTH_A_THREAD)
        if parts <= 1:
            return [work(0, size)]
        bounds = pairwise(size * part // parts for part in range(parts + 1))
        return list(thread_pool(self.threads).map(lambda bound: work(*bound), bounds))


@dataclass(frozen=True)
class Choices:
    """The candidates at some tables, in one flat array: those of `rows[i]` start at `offsets[i]`."""

    tables: Tables
    rows: np.ndarray
    offsets: np.ndarray
    moves: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.offsets)

    def field(self, name: str) -> np.ndarray:
        return self.tables.state[name][self.rows]

    @property
    def goes_out(self) -> np.ndarray:
        """For each candidate, whether it empties the hand."""
        return self.moves["card_count"] == self.tables.state["left"][self.rows, self.field("turn")].repeat(self.counts)

    @property
    def is_over_partner(self) -> np.ndarray:
        """For each table, whether the play to beat is the partner's."""
        teams, top = self.tables.state["teams"], self.tables.state["top"]
        is_same_team = teams[self.rows, top["seat"][self.rows]] == teams[self.rows, self.field("turn")]
        return is_same_team & (top["kind"][self.rows] != PASS)

    def where(self, keep: np.ndarray) -> "Choices":
        counts = self.counts
        return Choices(self.tables, self.rows[keep], offsets_of(counts[keep]), self.moves.compress(keep.repeat(counts)))

    def best(self, ratings: np.ndarray) -> np.ndarray:
        """The index in `moves` of each table's first best-rated candidate."""
        return _best_of_each(np.ascontiguousarray(ratings, np.float32), self.offsets)

    def any(self, rng: np.random.Generator) -> np.ndarray:
        return _one_of_each(rng.random(len(self)), self.offsets)

    def play(self, picks: np.ndarray) -> None:
        self.tables.play(self.rows, self.moves.take(picks))

    def observe(self, view: View | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Features of each state and of each candidate, from the view of the seat on turn."""
        eyes, state = view or self.tables.game.features.view, self.tables.state
        states = np.empty((len(self), eyes.words.state), np.int64)
        features = np.empty((len(self.moves), eyes.words.move), np.int64)
        self.tables.share(
            len(self),
            lambda a, b: eyes.observe(state, self.rows[a:b], self.offsets[a:], self.moves, states[a:b], features),
        )
        return states, features

    def reveal(self) -> np.ndarray:
        """Features of the hidden hands, which only the critic may see."""
        game, state = self.tables.game, self.tables.state
        hidden = np.empty((len(self), game.features.words.hidden), np.int64)
        self.tables.share(len(self), lambda a, b: game.features.reveal(state, self.rows[a:b], hidden[a:b]))
        return hidden

    @cached_property
    def bounds(self) -> np.ndarray:
        """On each candidate's score, from what its seat can see. Ask before any is played."""
        return self.rated(self.tables.game.foresight.bound, BOUNDS)

    def rated_by(self, bot: str) -> np.ndarray:
        return self.rated(self.tables.game.bots[bot])

    def rated(self, rate: Rate, dtype: DTypeLike = np.float32) -> np.ndarray:
        state = self.tables.state
        ratings = np.empty(len(self.moves), dtype)
        self.tables.share(len(self), lambda a, b: rate(state, self.rows[a:b], self.offsets[a:], self.moves, ratings))
        return ratings
