"""Training without Ray: the learners play their own tables, and a thread evaluates."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor, wait

import torch

from cluster.errors import DivergedError
from cluster.training.evaluation_types import EvaluationResult
from cluster.training.evaluator import evaluate_checkpoint
from cluster.training.local_learners import LocalLearners
from cluster.training.run_controller import RunController

log = logging.getLogger(__name__)


class SerialTrainer:
    """Follows the schedule of `controller` with `learner_count` learners on `device`."""

    def __init__(self, controller: RunController, device: torch.device, learner_count: int) -> None:
        self._controller, self._device, self._learner_count = controller, device, learner_count
        self._evaluator = ThreadPoolExecutor(1, thread_name_prefix="evaluator")
        self._evaluation: Future[EvaluationResult] | None = None

    def run(self) -> None:
        """Train until the controller is done. A divergence restarts the learners from the last save."""
        while not self._controller.is_done:
            with LocalLearners(self._controller, self._device, self._learner_count) as learners:
                tables, threads = f"{learners.rollout_size.table_count:,}", torch.get_num_threads()
                message = "%d learner(s) on %s, each with %d thread(s) and %s tables"
                log.info(message, self._learner_count, self._device, threads, tables)
                self._controller.display.waiting_for = "the learners to start"
                try:
                    learners.start_workers()
                    self._follow_schedule(learners)
                except DivergedError as error:
                    self._controller.handle_divergence(error)

    def _follow_schedule(self, learners: LocalLearners) -> None:
        controller = self._controller
        # With one group of tables, training pauses for an evaluation, so that a seeded run repeats.
        is_synchronous = learners.rollout_size.group_count == 1
        while not controller.is_done:
            if controller.is_save_due:
                controller.save_checkpoint(learners.worker.learner.create_checkpoint())
            elif (request := controller.evaluation_request) and not self._evaluation:
                self._evaluation = self._evaluator.submit(
                    evaluate_checkpoint, controller.settings, request, self._device
                )
            elif self._evaluation and (self._evaluation.done() or is_synchronous or not controller.should_continue):
                self._poll_evaluation(self._evaluation, learners)
            else:
                controller.display.waiting_for = "the next updates"
                for metrics in learners.call_workers("run_round", learners.buffer_config, controller.train_seconds):
                    controller.record_metrics(metrics)

    def _poll_evaluation(self, evaluation: Future[EvaluationResult], learners: LocalLearners) -> None:
        """Wait for `evaluation` with a short timeout, so that a stop signal takes effect."""
        self._controller.display.waiting_for = "a fitness test"
        if wait([evaluation], timeout=0.2).done:
            self._controller.record_evaluation(evaluation.result())
            learners.call_workers("update_opponents", self._controller.opponent_pool)
            self._evaluation = None
