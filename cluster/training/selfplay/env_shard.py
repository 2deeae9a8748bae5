"""The tables that one engine thread steps."""

from typing import NamedTuple

import numpy as np
import torch

from cardkit.loops import USUAL_CANDIDATES
from cardkit.selfplay import gather_moves
from cardkit.tables import Choices, Tables, offsets_of
from cluster.agents.models.inputs import encode_extra_words, get_view
from cluster.agents.models.torch_utils import allocate_host_tensor
from cluster.config.settings import TrainingConfig
from cluster.storage.records import Row, describe_deal
from cluster.training.selfplay.opponent_assignment import OpponentAssignment, OpponentPolicies


class StepBuffers(NamedTuple):
    """The host memory that the engine and the device exchange in each step, with a row for each table."""

    action_indices: np.ndarray  # written by the device; the engine writes all the others
    infos: np.ndarray  # see `cardkit.selfplay.build_step_dtype`
    states: np.ndarray
    hidden: np.ndarray
    is_learned: np.ndarray  # whether the previous action was the learner's own


class StepResult(NamedTuple):
    """Of the deals that ended in a step."""

    events: np.ndarray | None = None  # the features of their moves, for a history encoder
    records: tuple[Row, ...] = ()


class EnvShard:
    """Steps `tables`, whose rows of the group's host memory are `buffers`. The engine calls release the GIL."""

    def __init__(
        self,
        settings: TrainingConfig,
        tables: Tables,
        buffers: StepBuffers,
        opponents: OpponentPolicies,
        rng: np.random.Generator,
    ) -> None:
        game, table_count = tables.game, len(tables.rows)
        self._settings, self._game, self._tables, self._buffers, self._rng = settings, game, tables, buffers, rng
        self._view, self._rules, self._device = get_view(game, settings), game.rules(settings.rules), opponents.device
        self._assignment = OpponentAssignment(settings, opponents, table_count, rng)
        self._record_rng = rng.spawn(1)[0]  # so that recording does not change the play
        self._start_versions = np.zeros(table_count, np.int64)  # of the weights when each deal began, for records
        self._starts = game.draw_for_training(self._rules, table_count, rng)
        self._keeps_finished = bool(settings.record_share) or settings.history != "none"
        self._finished = np.zeros(table_count if self._keeps_finished else 0, game.table)
        self._scratch, self._chosen = np.empty(game.most_candidates, game.scratch), np.zeros(table_count, game.move)
        self._moves = np.zeros(USUAL_CANDIDATES * table_count + game.most_candidates, game.move)
        self._allocate_features()
        self._action_count = 0

    @property
    def action_features(self) -> torch.Tensor:
        """The features of every table's legal actions, concatenated."""
        return self._features[: self._action_count]

    def step(self, version: int) -> StepResult:
        """Play `buffers.action_indices`, and encode each table's next choice. The first call deals instead."""
        settings, buffers, is_first = self._settings, self._buffers, not self._action_count
        if settings.opponents and not is_first:
            offsets, moves = offsets_of(buffers.infos["options"]), self._moves[: self._action_count]
            choices = Choices(self._tables, self._tables.rows, offsets, moves)
            buffers.is_learned[:] = self._assignment.override_actions(choices, buffers.action_indices)
        gather_moves(self._moves, buffers.infos, buffers.action_indices, self._chosen)
        self._advance_tables()
        if not self._keeps_finished and not settings.opponents:
            return StepResult()
        ended = np.flatnonzero(buffers.infos["decisions"])
        result = StepResult(self._encode_events(len(ended)), self._record_deals(ended))
        started = self._tables.rows if is_first else ended
        self._tables.deals_begun[started] += 1
        self._start_versions[started] = version
        self._assignment.assign_seats(started)
        return result

    def _advance_tables(self) -> None:
        tables, buffers, table_count = self._tables, self._buffers, len(self._chosen)
        if len(self._starts) < table_count:
            more = self._game.draw_for_training(self._rules, table_count, self._rng)
            self._starts = np.concatenate((self._starts, more), dtype=more.dtype)
        table_arrays = tables.state, self._chosen, buffers.infos, buffers.states, buffers.hidden
        stepped_count = action_count = deal_count = 0
        while True:
            new_tables, new_actions, new_deals = self._view.step(
                *(array[stepped_count:] for array in table_arrays),
                *(array[action_count:] for array in (self._moves, self._feature_array)),
                *(array[deal_count:] for array in (self._starts, self._finished)),
                self._scratch,
            )
            stepped_count += new_tables
            action_count += new_actions
            deal_count += new_deals
            if stepped_count == table_count:
                break
            self._double_action_capacity()
        self._starts, self._action_count = self._starts[deal_count:], action_count
        if extras := encode_extra_words(tables, tables.rows, self._settings):
            buffers.states[:, self._view.words.state :] = np.hstack(extras)

    def _allocate_features(self) -> None:
        self._features = allocate_host_tensor((len(self._moves), self._view.words.move), torch.int64, self._device)
        self._feature_array = self._features.numpy()

    def _double_action_capacity(self) -> None:
        self._moves, previous = np.concatenate((self._moves, self._moves), dtype=self._game.move), self._feature_array
        self._allocate_features()
        self._feature_array[: len(previous)] = previous

    def _encode_events(self, ended_count: int) -> np.ndarray | None:
        if self._settings.history == "none":
            return None
        finished = Tables.holding(self._game, self._finished[:ended_count])
        return finished.events(finished.rows, np.zeros_like(finished.rows))[0]

    def _record_deals(self, ended: np.ndarray) -> tuple[Row, ...]:
        records = []
        for index in np.flatnonzero(self._record_rng.random(len(ended)) < self._settings.record_share):
            row, table = ended[index], self._finished[index]
            players = self._assignment.list_players(row, table, f"self-play@{self._start_versions[row]}")
            records.append(describe_deal(self._game, table, players))
        return tuple(records)
