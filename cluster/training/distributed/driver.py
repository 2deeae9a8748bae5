"""The loop that keeps every actor busy, follows the cluster's size, and replaces the actors that die or hang.

Samples and weights never pass through the driver. Each version of the weights is in the object store once: the driver
passes on its reference, and Ray copies it to a node before the call that needs it starts.
"""

import logging
from collections import Counter
from collections.abc import Sequence
from time import monotonic

import ray

from cluster.errors import DivergedError, RunError
from cluster.storage.checkpoint import Checkpoint
from cluster.training.batch_sizing import BufferConfig, size_buffer, size_cpu_rollout
from cluster.training.distributed.actor_monitor import CHECK_SECONDS, ActorFailedError, MonitoredActor
from cluster.training.distributed.actors import BufferActor, EvaluatorActor, RolloutActor
from cluster.training.distributed.learner_actors import LearnerActors
from cluster.training.distributed.placement import (
    LearnerSpec,
    Placement,
    RolloutWorkerSpec,
    count_cores,
    count_gpu_learners,
    describe_learners,
)
from cluster.training.evaluation_types import EvaluationResult
from cluster.training.metrics import WorkerMetrics
from cluster.training.run_controller import RunController

MAX_RESTART_COUNT = 3  # for each actor of a role, since the run last saved new deals; the learners count as one
LAST_SAVE_SECONDS = 20
log = logging.getLogger(__name__)


class Driver:
    """Follows the schedule of `controller` with the actors that `placement` places."""

    def __init__(self, controller: RunController, placement: Placement) -> None:
        self._controller, self._settings, self._placement = controller, controller.settings, placement
        self._failure_counts: Counter[str] = Counter()
        self._saved_deals = controller.counters.deals
        self._rollouts: dict[MonitoredActor, RolloutWorkerSpec] = {}
        self._rollout_specs: list[RolloutWorkerSpec] = []
        self._reconcile_time = 0.0
        self._start_learners(self._plan_learners())
        self._start_buffer()
        self._start_evaluator()

    def run(self) -> None:
        controller = self._controller
        try:
            while not controller.is_stopping:
                if controller.is_done and not self._learners.is_busy:
                    return
                if monotonic() - self._reconcile_time > CHECK_SECONDS:
                    self._reconcile_actors()
                self._dispatch_tasks()
                self._collect_results()
            self._save_and_stop()
        finally:
            for actor in (*self._rollouts, self._evaluator, self._buffer):
                actor.kill()
            self._learners.kill()

    def _list_actors(self) -> list[MonitoredActor]:
        return [*self._rollouts, self._evaluator, self._buffer, *self._learners.actors]

    def _plan_learners(self, current: Sequence[LearnerSpec] = (), failed_node: str | None = None) -> list[LearnerSpec]:
        """Return learners on the GPUs that the run holds. Until it holds one, `current` CPU learners stay."""
        if on_gpus := self._placement.place_gpu_learners(self._settings):
            return on_gpus
        if current and not count_gpu_learners(current):
            return list(current)
        return [] if self._placement.uses_gpus() else self._placement.place_cpu_learners(self._settings, failed_node)

    def _size_buffer(self, learners: Sequence[LearnerSpec]) -> BufferConfig:
        sizes = [spec.size for actor, spec in self._rollouts.items() if actor.has_started]
        sizes += [learner.rollout_size for learner in learners if learner.rollout_size]
        return size_buffer(self._settings, sizes or [size_cpu_rollout(self._settings)], count_gpu_learners(learners))

    def _start_learners(self, specs: list[LearnerSpec]) -> None:
        if specs:
            log.info("%s", describe_learners(specs))
        self._planned_learners, self._buffer_config = specs, self._size_buffer(specs)
        self._learners = LearnerActors(self._controller, specs, self._buffer_config)

    def _start_buffer(self) -> None:
        self._buffer_placement = self._placement.place_buffer(self._learners.specs)
        options = self._buffer_placement.build_options() | {"max_concurrency": 10_000}  # every actor may wait on it
        self._buffer = MonitoredActor("replay buffer", BufferActor, **options)
        self._buffer.start_actor(self._buffer_config, self._settings.reuse)

    def _start_evaluator(self) -> None:
        self._evaluator_placement = placement = self._placement.place_evaluator(self._settings, self._learners.specs)
        self._evaluator = MonitoredActor("evaluator", EvaluatorActor, **placement.build_options())
        self._evaluator.start_actor(self._settings, placement.gpu is not None)

    def _restart_learners(self, specs: list[LearnerSpec], discards_buffer: bool = False) -> None:
        """Form the group again as `specs`, from the last save."""
        self._learners.kill()
        self._resize_rollouts([])  # one may be waiting for weights on a lost node
        self._controller.restore_saved_progress()
        self._start_learners(specs)
        if discards_buffer or self._buffer_placement != self._placement.place_buffer(specs):
            self._buffer.kill()
            self._start_buffer()
        if self._evaluator_placement != self._placement.place_evaluator(self._settings, specs):
            self._evaluator.kill()
            self._start_evaluator()
        self._placement.release_surplus_gpus()

    def _reconcile_actors(self) -> None:
        """Replace the actors that hang, and fit their number to the cluster."""
        controller, self._reconcile_time = self._controller, monotonic()
        for actor in self._list_actors():
            try:
                if actor in self._list_actors():  # a restart of the learners replaces others too
                    actor.check_heartbeat()
            except ActorFailedError as error:
                self._replace_actor(actor, str(error))
        if controller.should_continue:
            self._planned_learners = self._plan_learners(self._learners.specs)
            if self._planned_learners == self._learners.specs:
                self._placement.release_surplus_gpus()
            elif not self._learners.has_started:  # started learners save first
                self._restart_learners(self._planned_learners)
        needs_rollouts = controller.should_continue and self._learners.specs
        self._resize_rollouts(
            self._placement.place_rollouts(self._settings, self._learners.specs) if needs_rollouts else []
        )
        self._buffer_config = self._size_buffer(self._learners.specs)
        active_count = sum(actor.has_started for actor in self._rollouts)
        gauges = {"fleet/actors": active_count, "fleet/learners": len(self._learners.specs)}
        controller.record_metrics(WorkerMetrics(gauges=gauges))
        controller.display.waiting_for = self._describe_bottleneck(active_count)

    def _resize_rollouts(self, specs: list[RolloutWorkerSpec]) -> None:
        """Have one rollout actor for each of `specs`, keeping started actors where possible."""
        if specs and specs != self._rollout_specs:
            log.info("%d rollout actor(s) of %s tables", len(specs), f"{specs[0].size.table_count:,}")
            self._rollout_specs = specs
        missing = Counter(specs)
        for actor in sorted(self._rollouts, key=lambda actor: not actor.has_started):
            if missing[self._rollouts[actor]]:
                missing[self._rollouts[actor]] -= 1
            else:
                actor.kill()
                del self._rollouts[actor]
        for spec in missing.elements():
            actor = MonitoredActor("rollout actor", RolloutActor, **spec.build_options())
            actor.start_actor(self._settings, self._controller.create_rollout_config(spec.size))
            self._rollouts[actor] = spec

    def _describe_bottleneck(self, active_count: int) -> str:
        if roles := [actor.role for actor in self._list_actors() if actor.is_unresponsive]:
            return f"the {roles[0]}, which does not answer"
        if self._controller.is_budget_spent:
            return "the last fitness test"
        if not self._learners.has_started:
            return "the learners to start" if self._learners.specs else "a free GPU for the learner"
        if self._learners.specs[0].rollout_size:
            return "the next updates"
        if not self._buffer.has_started:
            return "the replay buffer to start"
        if not active_count:
            return f"a rollout actor to start; each needs a free CPU, and the cluster has {count_cores()} in all"
        return "the next updates" if self._learners.buffer_fill >= 1 else f"deals from {active_count} rollout actor(s)"

    def _dispatch_tasks(self) -> None:
        controller, learners, evaluator = self._controller, self._learners, self._evaluator
        if (controller.is_save_due or self._needs_new_learners()) and not learners.is_saving:
            learners.request_checkpoint(self._save_checkpoint)
        if controller.evaluation_request and not evaluator.calls:
            evaluation = evaluator.handle.evaluate_checkpoint.remote(controller.evaluation_request)
            evaluator.add_call(evaluation, self._record_evaluation)
        if not controller.should_continue or not learners.specs:
            return
        active = [actor for actor in self._rollouts if actor.has_started and self._buffer.has_started]
        if active or learners.specs[0].rollout_size:
            learners.submit_rounds(self._buffer.handle if active else None, self._buffer_config)
        for actor in active if learners.policy else ():
            if not actor.calls:  # a queued call would play with older weights
                actor.add_call(
                    actor.handle.send_batch.remote(self._buffer.handle, learners.policy), controller.record_metrics
                )

    def _needs_new_learners(self) -> bool:
        return self._controller.should_continue and self._planned_learners != self._learners.specs

    def _collect_results(self) -> None:
        oldest = {actor.calls[0][0]: actor for actor in self._list_actors() if actor.calls}
        ray.wait(list(oldest), timeout=0.2)
        for reference in ray.wait(list(oldest), num_returns=len(oldest), timeout=0)[0] if oldest else ():
            actor = oldest[reference]
            if not actor.calls:  # an earlier result caused its replacement
                continue
            try:
                actor.collect_result()
            except ActorFailedError as error:
                self._replace_actor(actor, str(error))
            except DivergedError as error:
                self._controller.handle_divergence(error)
                self._restart_learners(self._planned_learners, discards_buffer=True)  # diverged weights filled it

    def _replace_actor(self, actor: MonitoredActor, cause: str) -> None:
        actor.kill()
        role, cause = actor.role, cause.partition("\n")[0]
        self._failure_counts[role] += 1
        if self._failure_counts[role] > MAX_RESTART_COUNT * (len(self._rollouts) if actor in self._rollouts else 1):
            raise RunError(
                f"lost the {role} {self._failure_counts[role]} times with no progress saved in between: {cause}"
            )
        log.warning("Lost the %s (%s); replacing it", role, cause)
        if actor in self._rollouts:
            del self._rollouts[actor]
        elif actor is self._buffer:
            self._start_buffer()
        elif actor is self._evaluator:
            self._start_evaluator()
        elif self._controller.is_stopping:
            self._learners.kill()
        else:
            failed = self._learners.specs[self._learners.actors.index(actor)]
            self._restart_learners(self._plan_learners(failed_node=failed.placement.node_id))
            log.warning("The learners go back to the checkpoint at %s deals", f"{self._controller.counters.deals:,}")
        self._controller.record_metrics(WorkerMetrics(counts={"fleet/replaced": 1}))

    def _record_evaluation(self, result: EvaluationResult) -> None:
        self._controller.record_evaluation(result)
        if self._controller.opponent_pool.past:
            pool = ray.put(self._controller.opponent_pool)
            for actor in (*self._rollouts, *self._learners.actors):
                actor.add_call(actor.handle.update_opponents.remote(pool), lambda _: None)

    def _save_checkpoint(self, checkpoint: Checkpoint) -> None:
        self._controller.save_checkpoint(checkpoint)
        if checkpoint.about.counters.deals > self._saved_deals:
            self._saved_deals = checkpoint.about.counters.deals
            self._failure_counts.clear()
        if self._needs_new_learners():
            self._restart_learners(self._planned_learners)

    def _save_and_stop(self) -> None:
        """Save without delay, since `ray job stop` allows three seconds."""
        learners, deadline = self._learners, monotonic() + LAST_SAVE_SECONDS
        learners.request_stop()
        self._resize_rollouts([])  # they would take the learners' cores
        learners.request_checkpoint(self._save_checkpoint)
        while learners.is_busy and monotonic() < deadline:
            self._collect_results()
        if learners.is_saving:
            log.warning("The learners do not answer, so the last save stands")
