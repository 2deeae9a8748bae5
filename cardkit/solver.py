"""Solving a deal whose hands are all face up: alpha-beta with a null window, and a table of transpositions."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from cardkit.bits import running_sums
from cardkit.errors import InputError
from cardkit.game import NOBODY, OVER, Game, record
from cardkit.jit import Record, helper, loop
from cardkit.loops import ListOptions, MakeMove, Probe
from cardkit.proofs import ScoreRange
from cardkit.tables import Tables

MOST_POSITIONS = 50_000_000
MOST_REMEMBERED = 1 << 22
USUAL_OPTIONS = 600  # more than one hand has
KNOWN = record(key="i8", least="f4", most="f4")
FRAME = record(key="i8", first="i8", end="i8", untried="i8", best="f4", is_ours="?")  # its moves are first:end
SCRAMBLE = 0x2545_F491_4F6C_DD1D


@helper
def mixed(key: int, value: int) -> int:
    key = running_sums(key ^ value, SCRAMBLE)
    return running_sums(key ^ ((key >> 29) & 0x7_FFFF_FFFF), SCRAMBLE)


@helper
def _key(table: Record, own_key: int) -> int:
    top = table.top
    key = mixed(own_key, top.kind | (top.card_count << 8) | (top.power << 16))
    return mixed(key, top.seat | (table.turn << 8))


def probing(
    list_options: ListOptions, make_move: MakeMove, score_range: ScoreRange, identify: Callable[[Record], int]
) -> Probe:
    """`identify` hashes the hands, and all else but the trick that the score can depend on."""

    def probe(
        table: Record,
        head: np.ndarray,  # the table's bytes up to its history, which a move only adds to
        seat: int,
        goal: float,
        allowance: int,
        known: np.ndarray,
        frames: np.ndarray,
        heads: np.ndarray,
        notes: np.ndarray,
        moves: np.ndarray,
    ) -> tuple[float, int]:
        """A floor on the seat's score if it can reach the goal, and otherwise a ceiling; and the allowance left."""
        depth = 0
        while allowance:
            allowance -= 1
            key = _key(table, identify(table))
            least, most = score_range(table, seat, NOBODY, 0)
            entry = known[(key >> 16) % len(known)]
            if table.phase == OVER:
                least = most = table.scores[seat]
            elif entry.key == key:
                least, most = max(least, entry.least), min(most, entry.most)
            value = least if least >= goal else most
            if least < goal <= most:
                frame = frames[depth]
                frame.key, frame.is_ours = key, table.teams[table.turn] == table.teams[seat]
                frame.first = frames[depth - 1].end if depth else 0
                frame.end = frame.untried = frame.first + list_options(table, notes, moves[frame.first :])
                for place in range(frame.first, frame.end):  # the last is tried first
                    if moves[place].card_count == table.left[table.turn] and place < frame.end - 1:
                        moves[frame.end] = moves[place]
                        frame.end = frame.untried = frame.end + 1
                        break
                frame.best = value = -np.inf if frame.is_ours else np.inf
                for byte in range(len(head)):
                    heads[depth, byte] = head[byte]
                depth += 1
            while depth:
                frame = frames[depth - 1]
                frame.best = value = max(frame.best, value) if frame.is_ours else min(frame.best, value)
                if frame.untried > frame.first and (value >= goal) != frame.is_ours:
                    break
                entry = known[(frame.key >> 16) % len(known)]
                if entry.key != frame.key:
                    entry.key, entry.least, entry.most = frame.key, -np.inf, np.inf
                if value >= goal:
                    entry.least = value
                else:
                    entry.most = value
                depth -= 1
            if not depth:
                return value, allowance
            for byte in range(len(head)):
                head[byte] = heads[depth - 1, byte]
            frames[depth - 1].untried -= 1
            make_move(table, moves[frames[depth - 1].untried])
        return np.nan, 0

    return loop(probe, around=identify)


class Solver:
    """For one seat of one deal. Every side plays for its score."""

    def __init__(self, game: Game, seat: int, most_positions: int = MOST_POSITIONS) -> None:
        depth, self._head = game.table["history"].shape[0], cast(Any, game.table.fields)["faced"][1]
        self._game, self._seat, self._limit, self._allowance = game, seat, most_positions, most_positions
        self._room = (
            np.zeros(min(MOST_REMEMBERED, most_positions), KNOWN),
            np.empty(depth, FRAME),
            np.empty((depth, self._head), np.uint8),
            np.empty(game.most_candidates, game.scratch),
            np.empty(depth * USUAL_OPTIONS, game.move),
        )

    def score_after(self, table: Record, move: Record) -> float:
        least, most, goal = -np.inf, np.inf, 0.5
        while least < most:
            found = self._probe(table, move, goal)
            if found >= goal:
                least, goal = found, found + 0.5
            else:
                most = goal = found
        return least

    def line_after(self, table: Record, move: Record) -> list[Record]:
        """The rest of the deal, at its best. Among equal moves a seat makes the planner's."""
        score, tables = self.score_after(table, move), self._after(table, move)
        while len(choices := tables.advance(skip_forced=False)):
            now = tables.state[0]
            is_ours = now.teams[now.turn] == now.teams[self._seat]
            goal = score if is_ours else score + 0.5
            by_rating = np.argsort(-choices.rated_by("planner"), kind="stable")
            pick = next(pick for pick in by_rating if (self._probe(now, choices.moves[pick], goal) >= goal) == is_ours)
            choices.play(np.array([pick]))
        return list(tables.state[0].history[table.length + 1 : tables.state[0].length])

    def _after(self, table: Record, move: Record) -> Tables:
        tables = Tables.copying(self._game, [table])
        tables.play(tables.rows, np.array([move]))
        return tables

    def _probe(self, table: Record, move: Record, goal: float) -> float:
        state = self._after(table, move).state
        head = state.view(np.uint8)[: self._head]
        found, self._allowance = self._game.foresight.probe(
            state[0], head, self._seat, goal, self._allowance, *self._room
        )
        if np.isnan(found):
            raise InputError(f"these hands take over {self._limit:,} positions to solve; give left and unseen instead")
        return found
