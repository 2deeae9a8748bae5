"""The driver's handle of the learner group. Its ranks get the same calls, and are only ever replaced together."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import ray
from ray.actor import ActorHandle

from cluster.storage.checkpoint import Checkpoint
from cluster.training.batch_sizing import BufferConfig
from cluster.training.distributed.actor_monitor import MonitoredActor
from cluster.training.distributed.actors import LearnerActor, LearnerRank
from cluster.training.distributed.placement import LearnerSpec
from cluster.training.metrics import WorkerMetrics
from cluster.training.run_controller import RunController

LOOPBACK_HOSTS = ("127.0.0.1", "::1", "localhost")
ROUNDS_IN_FLIGHT = 2  # the second starts the moment that the first ends


class LearnerActors:
    """Starts one actor for each of `specs`, from the checkpoint of `controller`. `specs` may be empty."""

    def __init__(self, controller: RunController, specs: Sequence[LearnerSpec], buffer_config: BufferConfig) -> None:
        self._controller, self.specs = controller, list(specs)
        self.actors = [MonitoredActor("learner", LearnerActor, **spec.placement.build_options()) for spec in specs]
        self.policy: ray.ObjectRef | None = None  # the newest weights, for the rollout actors
        self.buffer_fill = 0.0
        self.is_saving = False
        self._directory = TemporaryDirectory()
        checkpoint, rendezvous = ray.put(controller.checkpoint), self._create_rendezvous()
        for rank, (actor, spec) in enumerate(zip(self.actors, specs, strict=True)):
            rollout = controller.create_rollout_config(spec.rollout_size) if spec.rollout_size else None
            member = LearnerRank(rank, len(specs), spec.thread_count, on_gpu=spec.placement.gpu is not None)
            actor.start_actor(controller.settings, checkpoint, buffer_config, rollout, member, rendezvous)

    @property
    def has_started(self) -> bool:
        return bool(self.actors) and all(actor.has_started for actor in self.actors)

    @property
    def is_busy(self) -> bool:
        return self.has_started and any(actor.calls for actor in self.actors)

    def submit_rounds(self, buffer: ActorHandle | None, config: BufferConfig) -> None:
        """Keep ROUNDS_IN_FLIGHT rounds queued. With a shared `buffer`, rank 0 also publishes its weights."""
        while self.has_started and len(self.actors[0].calls) < ROUNDS_IN_FLIGHT:
            for rank, actor in enumerate(self.actors):
                publishes_weights = rank == 0 and buffer is not None
                method = actor.handle.run_round.options(num_returns=2, name=f"LearnerActor.run_round[{rank}]")
                metrics, policy = method.remote(buffer, config, self._controller.train_seconds, publishes_weights)
                actor.add_call(metrics, partial(self._record_round, policy if publishes_weights else None))

    def request_checkpoint(self, callback: Callable[[Checkpoint], None]) -> None:
        """Ask rank 0 for its state after the queued rounds."""

        def receive_checkpoint(checkpoint: Checkpoint) -> None:
            self.is_saving = False
            callback(checkpoint)

        if self.has_started:
            self.is_saving = True
            self.actors[0].add_call(self.actors[0].handle.create_checkpoint.remote(), receive_checkpoint)

    def request_stop(self) -> None:
        for actor in self.actors:
            actor.call_control_method("request_stop")

    def kill(self) -> None:
        for actor in self.actors:
            actor.kill()
        self._directory.cleanup()

    def _create_rendezvous(self) -> Path | ray.ObjectRef | None:
        if len(self.specs) < 2:
            return None
        if ray.util.get_node_ip_address() in LOOPBACK_HOSTS:  # then every node is on this machine
            return Path(self._directory.name, "store")
        return self.actors[0].handle.open_store.remote(self.specs[0].thread_count)

    def _record_round(self, policy: ray.ObjectRef | None, metrics: WorkerMetrics) -> None:
        if policy and (not self.policy or metrics.counters != self._controller.counters):
            self.policy = policy
        self.buffer_fill = metrics.gauges.get("buffer/fill", self.buffer_fill)
        self._controller.record_metrics(metrics)
