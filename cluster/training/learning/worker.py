"""A learner's training loop. `--serial` and the Ray actors both run it, on a CPU or a GPU."""

from collections.abc import Callable
from math import ceil
from statistics import fmean

import torch

from cluster.agents.models.torch_utils import to_device
from cluster.config.settings import TrainingConfig
from cluster.storage.checkpoint import Checkpoint
from cluster.training.batch_sizing import MIN_SAMPLES_PER_DEAL, BufferConfig, size_microbatches
from cluster.training.compilation import should_compile
from cluster.training.learning.learner import SINGLE_LEARNER, Learner, compute_learning_rate
from cluster.training.learning.learner_group import LearnerGroup
from cluster.training.learning.minibatches import MinibatchQueue
from cluster.training.metrics import WorkerMetrics
from cluster.training.opponent_pool import OpponentPool
from cluster.training.replay_buffer import ReplayBuffer, ReplaySample
from cluster.training.rollout_config import RolloutConfig
from cluster.training.selfplay.rollout import Rollout
from cluster.training.timing import StageTimer

CPU_ROUND_UPDATES, GPU_ROUND_UPDATES = 4, 64  # a round takes about a third of a second
LOOKAHEAD_UPDATES = 16  # of a pipelined learner between two agreements of the ranks, which block their hosts

# (version, sample count, whether to wait briefly) -> a sample of the shared replay buffer, or None if there is none yet
RemoteSource = Callable[[int, int, bool], ReplaySample | None]


class LearnerWorker:
    """Learns from the shared replay buffer and, with a `rollout_config`, from its own tables on its own device."""

    def __init__(
        self,
        settings: TrainingConfig,
        checkpoint: Checkpoint | None,
        device: torch.device,
        buffer_config: BufferConfig,
        rollout_config: RolloutConfig | None,
        group: LearnerGroup = SINGLE_LEARNER,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> None:
        self._settings, self._device, self._group, self._should_stop = settings, device, group, should_stop
        self._rollout = Rollout(settings, rollout_config, device) if rollout_config else None
        self._policy_tensors = list(self._rollout.model.state_dict().values()) if self._rollout else []
        self._is_pipelined = bool(rollout_config and rollout_config.size.group_count > 1)  # the default on a GPU
        self.learner = Learner(settings, checkpoint, device, group)
        self._local_buffer, self._queue = ReplayBuffer(buffer_config, settings.reuse), MinibatchQueue()
        self._remote_source: RemoteSource | None = None
        self._timer = self._rollout.timer if self._rollout else StageTimer()
        self._replay_statistics: list[tuple[float, int]] = []  # the fill and the dropped deals of each replay sample
        self._policy_lags: list[float] = []
        self._rollout_debt = 0.0  # samples consumed that the rollout has yet to replace
        self._configure_sizes(buffer_config)
        self._refresh_policy()
        if self._rollout and should_compile(settings, device):
            self._accumulate_batch()  # compiles before the run's clock starts, and counts towards the first update
            self._timer.drain_seconds()

    def run_round(
        self, buffer_config: BufferConfig, train_seconds: float, remote_source: RemoteSource | None = None
    ) -> WorkerMetrics:
        """Run some updates in lockstep with the other ranks, which get the same arguments, and return the metrics.

        The round ends early on all ranks if any has no data or should stop. Raises DivergedError.
        """
        self._configure_sizes(buffer_config)
        self._remote_source, gauges = remote_source, dict[str, float]()
        remaining = GPU_ROUND_UPDATES if self._device.type == "cuda" else CPU_ROUND_UPDATES
        while update_count := self._agree_on_update_count(remaining):
            for _ in range(update_count):
                spent = self._settings.budget_spent(self.learner.counters.deals, train_seconds)
                rate = compute_learning_rate(self._settings, spent, self.learner.counters)
                self._accumulate_batch()
                self._apply_update(rate)
                gauges = {"learner/rate": rate, "learner/batch": buffer_config.batch_size}
            remaining -= update_count
        return self._drain_metrics(gauges)

    def update_opponents(self, pool: OpponentPool) -> None:
        """Replace the past agents at this learner's own tables."""
        if self._rollout:
            self._rollout.opponents.update_past_agents(pool)

    def _configure_sizes(self, config: BufferConfig) -> None:
        batch_size, capacity = (ceil(total / self._group.size) for total in (config.batch_size, config.capacity))
        self._local_buffer.config = BufferConfig(batch_size, capacity, config.max_lag)
        self._microbatch_count, self._microbatch_size = size_microbatches(self._settings, batch_size)
        self._batch_size = self._microbatch_count * self._microbatch_size

    def _agree_on_update_count(self, limit: int) -> int:
        """Return the number of updates, up to `limit`, that every rank can commit to."""
        while limit and self._queue.sample_count < self._batch_size:
            limit = limit if not self._should_stop() and self._fetch_samples() else 0
        deals_left = (self._settings.deals or float("inf")) - self.learner.counters.deals
        lookahead_deals = LOOKAHEAD_UPDATES * self._group.size * self._batch_size / MIN_SAMPLES_PER_DEAL
        can_look_ahead = self._is_pipelined and deals_left > lookahead_deals
        proposal = 0 if self._should_stop() else min(limit, LOOKAHEAD_UPDATES if can_look_ahead else 1)
        with self._timer("waiting_for_learners"):
            return self.learner.synchronize_counters(proposal)

    def _accumulate_batch(self) -> None:
        while self._queue.sample_count < self._batch_size:  # only after a lookahead, so there is a rollout
            self._fetch_samples()
        with self._timer("learning"):
            for _ in range(self._microbatch_count):
                sample_count = min(self._microbatch_size, self._queue.sample_count)
                self.learner.accumulate_gradients(self._queue.pop_minibatch(sample_count))
                if self._should_stop() or not self._queue.sample_count:
                    break

    def _apply_update(self, learning_rate: float) -> None:
        with self._timer("learning"):
            self.learner.apply_gradients(learning_rate)
            self._refresh_policy()
        if self._rollout and self._is_pipelined:  # keep the engines busy while the device updates
            self._rollout_debt += self._batch_size / self._settings.reuse
            while self._rollout_debt > 0 and self._local_buffer.has_capacity():
                self._step_rollout(self._rollout)
            self._rollout_debt = min(self._rollout_debt, 0)

    @torch.no_grad()
    def _refresh_policy(self) -> None:
        if self._rollout:
            torch._foreach_copy_(self._policy_tensors, self.learner.state_tensors)
            self._rollout.version = self.learner.counters.deals

    def _step_rollout(self, rollout: Rollout) -> None:
        if batch := rollout.step():
            self._local_buffer.add_batch(batch)
        self._rollout_debt = max(self._rollout_debt, 0) - rollout.size.group_size

    def _fetch_samples(self) -> bool:
        """Move data towards the queue, preferring the shared buffer's. Return False if it has to be waited for."""
        version, sample_count = self.learner.counters.deals, 2 * self._batch_size
        if self._remote_source:
            with self._timer("waiting_for_deals"):
                sample = self._remote_source(version, sample_count, not self._rollout)
            if sample:
                batches = [batch.map_columns(lambda array: to_device(array, self._device)) for batch in sample.batches]
                self._enqueue_sample(sample._replace(batches=batches))
                if batches:
                    return True
        if not self._rollout:
            return False
        if self._local_buffer.is_empty():
            self._step_rollout(self._rollout)
        else:
            self._enqueue_sample(self._local_buffer.take_samples(version, sample_count))
        return True

    def _enqueue_sample(self, sample: ReplaySample) -> None:
        self._replay_statistics.append((sample.fill, sample.dropped_deal_count))
        for batch in sample.batches:
            self._queue.add_batch(batch)
            if not batch.is_reused:
                self._policy_lags.append(self.learner.counters.deals - batch.version)

    def _drain_metrics(self, gauges: dict[str, float]) -> WorkerMetrics:
        with self._timer("learning"):
            gauges |= {f"loss/{name}": mean for name, mean in self.learner.drain_losses().items()}
        if self._replay_statistics:
            gauges["buffer/fill"] = fmean(fill for fill, _ in self._replay_statistics)
        if self._policy_lags:
            gauges["policy_lag/deals"] = fmean(self._policy_lags)
        counts = {"buffer/dropped_deals": sum(count for _, count in self._replay_statistics)}
        self._replay_statistics, self._policy_lags = [], []
        metrics = self._rollout.drain_metrics() if self._rollout else WorkerMetrics(self._timer.drain_seconds())
        counters = self.learner.counters if self._group.rank == 0 else None
        return metrics._replace(gauges=gauges, counts=counts, counters=counters)
