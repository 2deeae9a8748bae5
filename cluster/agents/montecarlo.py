"""A Doudizhu player that needs no training: it scores the moves, and plays the best five out in many worlds."""

from functools import partial
from typing import NamedTuple

import numpy as np

from cardkit.bits import RANKS
from cardkit.game import PLAYING
from cardkit.jit import Record
from cardkit.styles import boldness_by_seat
from cardkit.tables import Choices, thread_pool
from cardkit.worlds import draw_worlds, still_racing
from cluster.agents.base import Assessment
from doudizhu_env.game import GAME
from doudizhu_env.hand_score import TERMS, phase_of, score_terms
from doudizhu_env.playout import loose_cards, play_out
from doudizhu_env.plays import ROB
from doudizhu_env.table import DOUBLING

SIMULATIONS, MOST_SIMULATIONS = 500, 100_000
SHORTLIST = 5
PLAN_WEIGHT = 8  # points for each lead in the planner's rating, which joins the published terms
SCORE_SCALE = 200  # points that count for as much as a sure win
TILT = 0.2  # the most by which a seat's history changes its chance of a card
CLEAR_STYLE = 2.0  # boldness
ROUNDS = np.array([0, 0.15, 0.4, 1])  # shares of the simulations, after which stragglers stop
VARIANCE_PENALTY = 0.01  # for each stake of standard deviation
WELL_AHEAD, PRESSING = 0.9, 0.004  # above that win rate, this much for each card played
WIN_RATE_TO_BID = np.array([0, 0.5, 0.54, 0.58])
# By phase. Short hands play out sooner, and their playouts are truer.
EFFORT = (1, 1.5, 2)
TRUST_IN_PLAYOUTS = (0.45, 0.7, 0.95)


class Playouts(NamedTuple):
    """For each move. One that was not played out has NaN."""

    simulations: np.ndarray
    win_rate: np.ndarray
    mean: np.ndarray  # of what the stake is multiplied by
    spread: np.ndarray

    @classmethod
    def of(cls, outcomes: list[np.ndarray]) -> "Playouts":
        figures = [(np.mean(own > 0), own.mean(), own.std()) if len(own) else (np.nan,) * 3 for own in outcomes]
        return cls(np.array([len(own) for own in outcomes]), *np.array(figures).T)


class MonteCarloAgent:
    def __init__(self, simulations: int = SIMULATIONS, seed: int = 0) -> None:
        self._simulations, self._seed = simulations, seed

    def choose(self, choices: Choices) -> np.ndarray:
        return choices.best(self.assess(choices).preference)

    def assess(self, choices: Choices) -> Assessment:
        state, threads = choices.tables.state, choices.tables.threads
        terms = np.zeros((len(choices.moves), len(TERMS) + 1))
        chance, score, preference, simulations = np.empty((4, len(choices.moves)))
        plans = PLAN_WEIGHT * choices.rated_by("planner").clip(-12, 12)
        for index, boldness in enumerate(boldness_by_seat(state, choices.rows)):
            table, own = state[choices.rows[index]], slice(*choices.offsets[index : index + 2])
            moves = choices.moves[own]
            if table.phase == PLAYING:
                terms[own] = np.column_stack((score_terms(table, moves), plans[own]))
                found, preference[own] = self._weigh_plays(table, moves, terms[own].sum(axis=1), boldness, threads)
                score[own] = found.mean * table.stake / (1 if table.turn == table.landlord else 2)
            elif table.phase == DOUBLING:  # by the planner's rule
                found, preference[own], score[own] = Playouts.of([np.empty(0)] * len(moves)), plans[own], np.nan
            else:
                found, preference[own] = self._weigh_bids(table, moves)
                score[own] = found.mean * 2 * moves["rank"] * 2.0 ** (table.robs + (moves["kind"] == ROB))
            chance[own], simulations[own] = found.win_rate, found.simulations
        workings = dict(zip((*TERMS, "plan"), terms.T, strict=True))
        return Assessment(chance, score, preference, workings | {"simulations": simulations})

    def _weigh_bids(self, table: Record, moves: np.ndarray) -> tuple[Playouts, np.ndarray]:
        """By how often the hand wins as landlord."""
        bids = moves["rank"]
        (as_landlord,) = self._simulate(table, moves[:1], np.zeros(1), np.zeros(GAME.seats), threads=1)
        found = Playouts.of([as_landlord if bid else as_landlord[:0] for bid in bids])
        return found, np.where(found.win_rate >= WIN_RATE_TO_BID[bids], bids, -bids)

    def _weigh_plays(
        self, table: Record, moves: np.ndarray, points: np.ndarray, boldness: np.ndarray, threads: int
    ) -> tuple[Playouts, np.ndarray]:
        trust = TRUST_IN_PLAYOUTS[phase_of(table.left[table.turn])]
        handicap = (1 - trust) / trust * (points.max() - points) / SCORE_SCALE  # as a win rate
        found = Playouts.of(self._simulate(table, moves, handicap, boldness, threads))
        pressing = PRESSING * moves["card_count"] * (found.win_rate > WELL_AHEAD)
        merit = found.win_rate - handicap - VARIANCE_PENALTY * found.spread + pressing
        stopped_early = found.simulations < found.simulations.max()
        return found, np.where(found.simulations, merit - 10 * stopped_early, -20 - handicap)

    def _simulate(
        self, table: Record, moves: np.ndarray, handicap: np.ndarray, boldness: np.ndarray, threads: int
    ) -> list[np.ndarray]:
        """Each move's multipliers. All meet the same worlds, so that the luck of the deal cancels."""
        rng = np.random.default_rng([self._seed, table.hands[table.turn], table.length, *table.played])
        wanted = self._simulations * EFFORT[phase_of(table.left[table.turn])]
        weights = 1 + TILT * np.linspace(-1, 1, RANKS)[:, None] * np.tanh(boldness / CLEAR_STYLE)
        styles = np.where(abs(boldness) >= CLEAR_STYLE, np.sign(boldness), 0).astype(int)
        styles[table.turn] = 0
        each = thread_pool(threads).map if threads > 1 else map
        outcomes, racing = [np.empty(0, int)] * len(moves), np.argsort(handicap, kind="stable")[:SHORTLIST]
        for size in filter(None, np.diff(np.ceil(wanted * ROUNDS)).astype(int)):
            worlds = draw_worlds(GAME, table, size, rng, weights)
            in_these = partial(play_out, table, worlds=worlds, loose=loose_cards(worlds), styles=styles)
            for place, more in zip(racing, each(in_these, moves[racing]), strict=True):
                outcomes[place] = np.concatenate((outcomes[place], more))
            racing = racing[still_racing(np.array([(outcomes[place] > 0) - handicap[place] for place in racing]))]
            if len(racing) == 1 < len(moves):
                break
        return outcomes
