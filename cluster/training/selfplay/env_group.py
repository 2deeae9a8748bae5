"""The tables that one inference call serves."""

from concurrent.futures import Future
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from cardkit.layouts import WORD
from cardkit.selfplay import build_step_dtype
from cardkit.tables import ROWS_WORTH_A_THREAD, Tables, thread_pool
from cluster.agents.models.history import HistoryCache, get_history_encoder
from cluster.agents.models.inputs import get_input_sizes
from cluster.agents.models.torch_utils import allocate_host_tensor, to_device
from cluster.games import load_game
from cluster.storage.records import Row
from cluster.training.batch_sizing import RolloutSize
from cluster.training.selfplay.batch_builder import Columns, decode_field
from cluster.training.selfplay.env_shard import EnvShard, StepBuffers, StepResult
from cluster.training.selfplay.inference import InferenceBatch, InferencePolicy
from cluster.training.selfplay.opponent_assignment import OpponentPolicies

PADDING_DIVISOR = 8  # actions are padded to a multiple of the table count over this, since each new shape has a cost


class EnvGroup:
    """A step is `start_engines`, `wait_for_engines`, `upload_step`, `select_actions` and `wait_for_actions`."""

    def __init__(
        self, policy: InferencePolicy, opponents: OpponentPolicies, size: RolloutSize, rng: np.random.Generator
    ) -> None:
        settings, table_count = policy.algorithm.settings, size.group_size
        game, self._policy, self._pool = load_game(settings.game), policy, thread_pool(size.thread_count)
        self._tables, self._info_dtype = Tables(game, table_count), build_step_dtype(game.seats)
        input_sizes = get_input_sizes(game, settings)

        def allocate_rows(dtype: torch.dtype, *shape: int) -> Tensor:
            return allocate_host_tensor((table_count, *shape), dtype, policy.device).zero_()

        self._action_indices = allocate_rows(torch.int64)
        self._host_columns = {
            "info": allocate_rows(torch.uint8, self._info_dtype.itemsize),
            "state": allocate_rows(torch.int64, input_sizes.state // WORD),
            "hidden": allocate_rows(torch.int64, input_sizes.hidden // WORD if settings.critic else 0),
            "is_learned": allocate_rows(torch.bool).fill_(True),
        }
        infos, *others = (column.numpy() for column in self._host_columns.values())
        arrays = self._action_indices.numpy(), infos.view(self._info_dtype)[:, 0], *others
        shard_count, self._shards = max(1, min(size.thread_count, table_count // ROWS_WORTH_A_THREAD)), []
        for start, stop in pairwise(table_count * index // shard_count for index in range(shard_count + 1)):
            tables = Tables.holding(game, self._tables.state[start:stop])
            tables.deals_begun = self._tables.deals_begun[start:stop]
            buffers = StepBuffers(*(array[start:stop] for array in arrays))
            self._shards.append(EnvShard(settings, tables, buffers, opponents, rng.spawn(1)[0]))

        encoder = get_history_encoder(policy.model)
        self._history_cache = None if encoder is None else HistoryCache(encoder, table_count)
        self._backend = torch.get_device_module(policy.device)
        self._copy_stream, self._actions_ready = self._backend.Stream(), self._backend.Event()
        self._futures: list[Future[StepResult]] = []

    def start_engines(self, version: int) -> None:
        """Start playing the selected actions in the engine threads. `version` is that of the policy's weights."""
        self._futures = [self._pool.submit(shard.step, version) for shard in self._shards]

    def wait_for_engines(self) -> list[Row]:
        """Wait for the engine threads, and return the deals that they recorded."""
        return [record for future in self._futures for record in future.result().records]

    def upload_step(self) -> tuple[Columns, Tensor]:
        """Return the new step's columns on the device, and its padded action features."""
        device, parts = self._policy.device, [shard.action_features for shard in self._shards]
        counts = [len(part) for part in parts]
        padding = -sum(counts) % max(1, len(self._action_indices) // PADDING_DIVISOR)
        with self._backend.stream(self._copy_stream):  # overlaps with the update that the GPU is running
            step = {name: rows.to(device, non_blocking=True, copy=True) for name, rows in self._host_columns.items()}
            actions = torch.empty(sum(counts) + padding, parts[0].shape[1], dtype=torch.int64, device=device)
            step["candidates"] = actions[: sum(counts)]
            for destination, part in zip(step["candidates"].split(counts), parts, strict=True):
                destination.copy_(part, non_blocking=True)
            actions[sum(counts) :] = 0
        stream = self._backend.current_stream()
        stream.wait_stream(self._copy_stream)
        for tensor in step.values() if device.type == "cuda" else ():
            tensor.record_stream(stream)
        if self._history_cache:
            step["events"] = to_device(np.concatenate([future.result().events for future in self._futures]), device)
        return step, actions

    def select_actions(self, step: Columns, actions: Tensor) -> Columns:
        """Launch inference on the result of `upload_step`, and return the algorithm's columns."""
        history = None
        if self._history_cache:
            history = self._history_cache.encode_new_events(self._tables, self._tables.rows, self._policy.dtype)
        is_opening, counts = (decode_field(step["info"], self._info_dtype, name) for name in ("is_opening", "options"))
        batch = InferenceBatch(step["state"], history, is_opening, counts, actions, len(step["candidates"]))
        columns = self._policy.select_actions(batch)
        self._action_indices.copy_(columns["pick"], non_blocking=True)
        self._actions_ready.record()
        return columns

    def wait_for_actions(self) -> None:
        """Wait until the selected actions are in host memory."""
        self._actions_ready.synchronize()
