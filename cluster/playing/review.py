"""Going over finished deals: what each move cost, against an agent's choice from the same seat's view."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cardkit.game import Game, record
from cardkit.jit import Record
from cardkit.tables import Choices, Tables, offsets_of
from cluster.agents.base import Assessment, Assessor

FIGURES = record(chance_to_win="f4", expected_score="f4", sure="?")
# A move is a mistake if the agent's own is better by this much chance to win, or this share of the stake.
MUCH_LIKELIER, MUCH_RICHER = 0.1, 0.2


class Review(NamedTuple):
    """Each is [deal, move]. A forced move has NaN for its figures, unless they were asked for."""

    played: np.ndarray  # FIGURES
    best: np.ndarray
    best_moves: np.ndarray
    is_choice: np.ndarray
    stakes: np.ndarray

    @property
    def cost(self) -> np.ndarray:
        return np.nan_to_num(self.best["expected_score"] - self.played["expected_score"]).clip(0)

    @property
    def chance_cost(self) -> np.ndarray:
        return np.nan_to_num(self.best["chance_to_win"] - self.played["chance_to_win"])

    @property
    def is_mistake(self) -> np.ndarray:
        return self.is_choice & ((self.chance_cost >= MUCH_LIKELIER) | (self.cost >= MUCH_RICHER * self.stakes))


def review_deals(game: Game, agent: Assessor, finished: Sequence[Record], forced_too: bool = False) -> Review:
    ended = Tables.copying(game, finished).state
    history = ended["history"][:, : ended["length"].max()]
    played, best = np.full((2, *history.shape), np.array((np.nan, np.nan, False), FIGURES))
    found = Review(played, best, history.copy(), np.zeros(history.shape, bool), np.ones(history.shape, np.float32))
    tables = Tables.dealt(game, np.ascontiguousarray(ended["start"]))
    for choices in _turns(tables, history, forced_too):
        at = choices.rows, choices.field("length")
        made = history[at]
        found.is_choice[at], found.stakes[at] = choices.counts > 1, choices.field("stake")
        offered = _with_also(choices, made)
        opinion = agent.assess(offered)
        picks, own = offered.best(opinion.preference), _places_of(offered, made)
        played[at], best[at] = _figures(offered, opinion, own), _figures(offered, opinion, picks)
        found.best_moves[at] = offered.moves.take(picks)
        tables.play(choices.rows, made)
    return found


def _turns(tables: Tables, history: np.ndarray, forced_too: bool) -> Iterator[Choices]:
    """A forced move is made as it was recorded, since a person may have picked other suits."""
    while len(choices := tables.advance(skip_forced=False)):
        while not forced_too and len(forced := choices.rows[choices.counts == 1]):
            tables.play(forced, history[forced, tables.state["length"][forced]])
            choices = tables.advance(skip_forced=False)
        if len(choices):
            yield choices


def _are_alike(moves: np.ndarray, others: np.ndarray) -> np.ndarray:
    return (moves["cards"] == others["cards"]) & (moves["kind"] == others["kind"]) & (moves["rank"] == others["rank"])


def _with_also(choices: Choices, made: np.ndarray) -> Choices:
    """The moves made join the candidates, where they have other suits or spend a spare wild."""
    is_new = ~np.logical_or.reduceat(_are_alike(choices.moves, made.repeat(choices.counts)), choices.offsets[:-1])
    moves = np.insert(choices.moves, choices.offsets[1:][is_new], made[is_new])
    return Choices(choices.tables, choices.rows, offsets_of(choices.counts + is_new), moves)


def _places_of(choices: Choices, made: np.ndarray) -> np.ndarray:
    return choices.best(_are_alike(choices.moves, made.repeat(choices.counts)))


def _figures(choices: Choices, opinion: Assessment, places: np.ndarray) -> np.ndarray:
    columns = opinion.chance_to_win[places], opinion.expected_score[places], choices.bounds["least"][places] > 0
    return np.rec.fromarrays(columns, FIGURES)
