"""Opponents that take seats in some training deals. The learner learns only from its own seats."""

import numpy as np
import torch

from cardkit.jit import Record
from cardkit.styles import STYLES
from cardkit.tables import Choices
from cluster.agents.base import Agent, RuleAgent
from cluster.agents.neural import NeuralAgent
from cluster.config.opponents import PAST, STYLED, read_opponents
from cluster.config.settings import TrainingConfig
from cluster.games import load_game
from cluster.playing.duel import seatings_of
from cluster.training.opponent_pool import PAST_AGENT_COUNT, OpponentPool

LEARNER = -1  # in place of an opponent's index


class OpponentPolicies:
    """The agents of the setting `opponents`, by index. The learner plays `past` until the run has checkpoints."""

    def __init__(self, settings: TrainingConfig, pool: OpponentPool, device: torch.device, seed: int = 0) -> None:
        game, self.device = load_game(settings.game), device
        self.entries = read_opponents(settings.opponents)
        self.names: list[str] = []
        self.agents: list[Agent] = []
        self.index_ranges: list[range] = []  # the agents of each entry
        self._past_versions: list[int] = []
        for name in (entry.agent for entry in self.entries):
            agents: dict[str, Agent] = {}
            if name == STYLED:
                agents = {f"{bot}:{style}": RuleAgent(bot, style) for bot in game.bots for style in STYLES}
            elif name != PAST:
                agents = {name: pool.load_agent(game.name, name, device, seed)}
            self.index_ranges.append(range(len(self.names), len(self.names) + len(agents)))
            self.names += agents
            self.agents += agents.values()
        self._past_offset = len(self.names)
        self.update_past_agents(pool)

    def update_past_agents(self, pool: OpponentPool) -> None:
        """Load `pool.past`, repeated to fill every index, so that the indices of deals in progress stay valid."""
        if (versions := [checkpoint.about.counters.deals for checkpoint in pool.past]) == self._past_versions:
            return
        past, offset = [NeuralAgent.of(checkpoint, self.device) for checkpoint in pool.past], self._past_offset
        self.agents[offset:] = [past[index % len(past)] for index in range(PAST_AGENT_COUNT)]
        self.names[offset:] = [f"past@{versions[index % len(past)]}" for index in range(PAST_AGENT_COUNT)]
        self._past_versions = versions
        for index, entry in enumerate(self.entries):
            if entry.agent == PAST:
                self.index_ranges[index] = range(offset, offset + PAST_AGENT_COUNT)


class OpponentAssignment:
    """The opponent in each seat of `table_count` tables."""

    def __init__(
        self, settings: TrainingConfig, opponents: OpponentPolicies, table_count: int, rng: np.random.Generator
    ) -> None:
        game, self._opponents, self._rng = load_game(settings.game), opponents, rng
        seatings = seatings_of(game, game.rules(settings.rules))
        self._lineups = seatings if len(seatings) == 2 else seatings[::2]  # with bidding the learner has one seat
        self._assigned = np.full((table_count, game.seats), LEARNER)
        self._partnered_seats = np.full(table_count, LEARNER)  # if a seat, opponents play only on its team

    def assign_seats(self, rows: np.ndarray) -> None:
        """Draw the opponents for the new deals at the tables `rows`."""
        entries, rng, seat_count = self._opponents.entries, self._rng, self._assigned.shape[1]
        if not entries:
            return
        self._assigned[rows] = self._partnered_seats[rows] = LEARNER
        drawn_entries = np.cumsum([entry.share for entry in entries]).searchsorted(rng.random(len(rows)))
        for entry_index, (entry, indices) in enumerate(zip(entries, self._opponents.index_ranges, strict=True)):
            if not indices or not len(tables := rows[drawn_entries == entry_index]):
                continue
            learner_seats = rng.integers(seat_count, size=len(tables))
            is_opponent = np.arange(seat_count) != learner_seats[:, None]
            opponents = rng.choice(indices, is_opponent.shape if entry.seats == "anyone" else (len(tables), 1))
            if entry.seats == "rivals":
                is_opponent = ~self._lineups[rng.integers(len(self._lineups), size=len(tables))]
            elif entry.seats == "anyone":
                is_opponent &= rng.random(is_opponent.shape) < 2 / 3
            else:  # in Doudizhu the partner is unknown until the bidding ends
                self._partnered_seats[tables] = learner_seats
            self._assigned[tables] = np.where(is_opponent, opponents, LEARNER)

    def override_actions(self, choices: Choices, action_indices: np.ndarray) -> np.ndarray:
        """Write the opponents' actions into `action_indices`, and return which are still the learner's."""
        by_seat = self._get_opponents(choices.rows, choices.field("teams"))
        on_turn = by_seat[np.arange(len(choices)), choices.field("turn")]
        for index in np.unique(on_turn[on_turn != LEARNER]):
            subset = choices.where(on_turn == index)
            action_indices[on_turn == index] = self._opponents.agents[index].choose(subset) - subset.offsets[:-1]
        return on_turn == LEARNER

    def list_players(self, row: int, table: Record, learner_name: str) -> list[str]:
        """Return the name in each seat of the finished `table`, which was played in `row`."""
        (indices,) = self._get_opponents(np.array([row]), table.teams[None])
        return [learner_name if index == LEARNER else self._opponents.names[index] for index in indices]

    def _get_opponents(self, rows: np.ndarray, teams: np.ndarray) -> np.ndarray:
        partnered = self._partnered_seats[rows, None]
        is_active = (partnered == LEARNER) | (teams == np.take_along_axis(teams, partnered, 1))
        return np.where(is_active, self._assigned[rows], LEARNER)
