"""Self-play on many tables at once."""

from collections import deque

import numpy as np
import torch

from cluster.agents.models.weights import Weights, load_weights
from cluster.config.settings import TrainingConfig
from cluster.storage.records import Row
from cluster.training.metrics import WorkerMetrics
from cluster.training.rollout_config import RolloutConfig
from cluster.training.sample_batch import SampleBatch
from cluster.training.selfplay.batch_builder import SampleBatchBuilder
from cluster.training.selfplay.env_group import EnvGroup
from cluster.training.selfplay.inference import InferencePolicy
from cluster.training.selfplay.opponent_assignment import OpponentPolicies
from cluster.training.timing import StageTimer


class Rollout:
    """Plays with `model`, whose weights and their `version` the owner keeps up to date."""

    def __init__(self, settings: TrainingConfig, config: RolloutConfig, device: torch.device) -> None:
        self.size = size = config.size
        rng = np.random.default_rng([settings.seed, *config.seed_stream])
        policy = InferencePolicy(settings, device, seed=int(rng.integers(2**63)))
        self.model, self.version, self.timer = policy.model, 0, StageTimer()
        self.opponents = OpponentPolicies(settings, config.opponent_pool, device, seed=int(rng.integers(2**63)))
        self._groups: deque[tuple[EnvGroup, SampleBatchBuilder]] = deque()
        for index in range(size.group_count):
            builder = SampleBatchBuilder(policy.algorithm, skip_count=settings.segment * index // size.group_count)
            self._groups.append((EnvGroup(policy, self.opponents, size, rng), builder))
        self._idle_groups = [group for group, _ in self._groups]  # their engines have yet to play their actions
        self._records: list[Row] = []

    def step(self) -> SampleBatch | None:
        """Play the previous step's actions, and launch inference for the next group. Return any completed batch."""
        with self.timer("inference"):
            for group in self._idle_groups:
                group.wait_for_actions()
                group.start_engines(self.version)
        group, builder = self._groups[0]
        self._groups.rotate(-1)
        self._idle_groups = [group]
        with self.timer("engine"):
            self._records += group.wait_for_engines()
        with self.timer("packing"):
            step, actions = group.upload_step()
        with self.timer("inference"):
            step |= group.select_actions(step, actions)
        with self.timer("packing"):
            return builder.add_step(step, self.version)

    def collect_batch(self) -> SampleBatch:
        """Step until a batch is complete, and return it."""
        while (batch := self.step()) is None:
            pass
        return batch

    def load_policy(self, weights: Weights, version: int) -> None:
        """Play with `weights` from now on."""
        load_weights(self.model, weights)
        self.version = version

    def drain_metrics(self) -> WorkerMetrics:
        """Return the timings and the recorded deals since the previous call."""
        records, self._records = self._records, []
        return WorkerMetrics(self.timer.drain_seconds(), records=records)
