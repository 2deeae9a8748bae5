"""The Ray actors, which wrap the plain classes. Calls are short and never retried, so nothing happens twice.

Each initializes in `start` and not in a constructor, so that it answers heartbeats meanwhile. The driver has checked
that the user named each plug-in.
"""

import asyncio
import os
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import ray
from ray.actor import ActorHandle

from cluster.config.plugins import allow_plugins
from cluster.config.settings import TrainingConfig
from cluster.runtime.threads import use_threads
from cluster.storage.checkpoint import Checkpoint
from cluster.training.batch_sizing import BufferConfig
from cluster.training.distributed.actor_monitor import DEPENDENCY_ERRORS
from cluster.training.evaluation_types import EvaluationRequest, EvaluationResult
from cluster.training.metrics import WorkerMetrics
from cluster.training.opponent_pool import OpponentPool, list_plugins
from cluster.training.replay_buffer import ReplayBuffer, ReplaySample
from cluster.training.rollout_config import RolloutConfig
from cluster.training.sample_batch import SampleBatch

if TYPE_CHECKING:  # only the actors that need torch import it; the driver and the buffer do not
    import torch

    from cluster.training.learning.learner_group import Rendezvous

BUFFER_TIMEOUT_SECONDS = 0.5  # after which a call that waits on the buffer reports back
# On shared cores the learners have priority, since samples age behind them, and evaluation has the least.
ROLLOUT_NICENESS, EVALUATOR_NICENESS = 12, 19


class PolicyWeights(NamedTuple):
    version: int  # the number of deals that these weights have learned from
    weights: dict[str, np.ndarray]


class LearnerRank(NamedTuple):
    """A learner's position in its group, and its resources."""

    rank: int
    group_size: int
    thread_count: int
    on_gpu: bool


def _select_device(settings: TrainingConfig, on_gpu: bool) -> "torch.device":
    from cluster.agents.models.torch_utils import select_device

    return select_device(settings.device if on_gpu else "cpu")


class Actor:
    _worker_thread = 0

    def get_pid(self) -> int:
        self._worker_thread = threading.get_ident()
        return os.getpid()

    def get_heartbeat(self) -> int:
        """Return a hash of the worker thread's call stack. A constant hash indicates a hang."""
        top = sys._current_frames().get(self._worker_thread)
        return hash(tuple((frame.f_code, frame.f_lasti) for frame, _ in traceback.walk_stack(top))) if top else 0


class BufferActor(Actor):
    def start(self, config: BufferConfig, reuse: int) -> None:
        self._buffer = ReplayBuffer(config, reuse)
        self._changed = asyncio.Condition()

    async def add_batch(self, batch: SampleBatch) -> bool:
        async with self._changed:
            await self._wait_until(self._buffer.has_capacity)
            self._changed.notify_all()
            return self._buffer.add_batch(batch)

    async def wait_for_capacity(self) -> bool:
        async with self._changed:
            await self._wait_until(self._buffer.has_capacity)
            return self._buffer.has_capacity()

    async def take_samples(self, version: int, sample_count: int, config: BufferConfig) -> ReplaySample:
        async with self._changed:
            self._buffer.config = config
            await self._wait_until(lambda: not self._buffer.is_empty())
            self._changed.notify_all()
            return self._buffer.take_samples(version, sample_count)

    async def _wait_until(self, condition: Callable[[], bool]) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(BUFFER_TIMEOUT_SECONDS):
                await self._changed.wait_for(condition)


class RolloutActor(Actor):
    def start(self, settings: TrainingConfig, config: RolloutConfig) -> None:
        use_threads(1)
        allow_plugins(*list_plugins(settings, config.opponent_pool))
        from cluster.training.selfplay.rollout import Rollout

        os.nice(ROLLOUT_NICENESS)
        self._rollout = Rollout(settings, config, _select_device(settings, on_gpu=False))
        self._pending: SampleBatch | None = None

    def update_opponents(self, pool: OpponentPool) -> None:
        self._rollout.opponents.update_past_agents(pool)

    def send_batch(self, buffer: ActorHandle, policy: PolicyWeights) -> WorkerMetrics:
        """Play one batch with `policy` and offer it to `buffer`. A refused batch is offered again in the next call."""
        rollout, was_refused = self._rollout, self._pending is not None
        if not was_refused:
            with rollout.timer("weights"):
                rollout.load_policy(policy.weights, policy.version)
            self._pending = rollout.collect_batch().map_columns(np.asarray)
        with rollout.timer("waiting_for_room"):
            if not was_refused or ray.get(buffer.wait_for_capacity.remote()):  # cheaper than another refusal
                offered, self._pending = self._pending, None  # if the call fails, the batch may still have arrived
                if not ray.get(buffer.add_batch.remote(offered)):
                    self._pending = offered
        return rollout.drain_metrics()


class LearnerActor(Actor):
    _is_stopping = False

    def open_store(self, thread_count: int) -> tuple[str, int]:
        """Open the group's rendezvous store on rank 0, and return its address."""
        use_threads(thread_count)
        from cluster.training.learning.learner_group import open_tcp_store

        self._store = open_tcp_store(ray.util.get_node_ip_address())
        return self._store.host, self._store.port

    def start(
        self,
        settings: TrainingConfig,
        checkpoint: Checkpoint | None,
        buffer_config: BufferConfig,
        rollout_config: RolloutConfig | None,
        member: LearnerRank,
        rendezvous: "Rendezvous | None",
    ) -> None:
        use_threads(member.thread_count)
        allow_plugins(*(list_plugins(settings, rollout_config.opponent_pool) if rollout_config else settings.plugins))
        from cluster.training.learning.learner_group import LearnerGroup
        from cluster.training.learning.worker import LearnerWorker

        device, group = _select_device(settings, member.on_gpu), LearnerGroup()
        if rendezvous:
            group = LearnerGroup.join(
                rendezvous, member.rank, member.group_size, ray.util.get_node_ip_address(), device
            )
        self._worker = LearnerWorker(
            settings, checkpoint, device, buffer_config, rollout_config, group, lambda: self._is_stopping
        )
        self._prefetched: ray.ObjectRef | None = None

    def run_round(
        self, buffer: ActorHandle | None, config: BufferConfig, train_seconds: float, publishes_weights: bool
    ) -> tuple[WorkerMetrics, PolicyWeights | None]:
        """Run `LearnerWorker.run_round`, which also draws on the shared `buffer` if there is one."""
        from cluster.agents.models.weights import export_weights

        source = None if buffer is None else partial(self._fetch_sample, buffer, config)
        metrics, learner = self._worker.run_round(config, train_seconds, source), self._worker.learner
        return metrics, PolicyWeights(
            learner.counters.deals, export_weights(learner.model)
        ) if publishes_weights else None

    def update_opponents(self, pool: OpponentPool) -> None:
        self._worker.update_opponents(pool)

    def request_stop(self) -> None:
        """End the current round early, so that the last save need not wait for it. A control method."""
        self._is_stopping = True

    def create_checkpoint(self) -> Checkpoint:
        return self._worker.learner.create_checkpoint()

    def _fetch_sample(
        self, buffer: ActorHandle, config: BufferConfig, version: int, sample_count: int, should_wait: bool
    ) -> ReplaySample | None:
        """A `RemoteSource` with one request in flight. It raises nothing, since the other ranks await this one."""
        request = self._prefetched or buffer.take_samples.remote(version, sample_count, config)
        self._prefetched = request
        if not ray.wait([request], timeout=2 * BUFFER_TIMEOUT_SECONDS if should_wait else 0)[0]:
            return None
        self._prefetched = buffer.take_samples.remote(version, sample_count, config)
        with suppress(*DEPENDENCY_ERRORS):
            return ray.get(request)
        return None


class EvaluatorActor(Actor):
    def start(self, settings: TrainingConfig, on_gpu: bool) -> None:
        use_threads(1)
        os.nice(EVALUATOR_NICENESS)
        self._settings, self._device = settings, _select_device(settings, on_gpu)

    def evaluate_checkpoint(self, request: EvaluationRequest) -> EvaluationResult:
        from cluster.training.evaluator import evaluate_checkpoint

        allow_plugins(*list_plugins(self._settings, request.opponent_pool))
        return evaluate_checkpoint(self._settings, request, self._device)
