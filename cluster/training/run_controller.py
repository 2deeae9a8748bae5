"""The state of a run: its clock and budget, the schedule of saves and evaluations, and its log.

Both runtimes pass it a checkpoint when `is_save_due`, carry out its `evaluation_request`, and end when it `is_done`.
It is the only writer of the run directory.
"""

import logging
from dataclasses import replace
from itertools import count
from time import monotonic

from cluster.config.settings import TrainingConfig
from cluster.errors import DivergedError, RunError
from cluster.storage.checkpoint import Checkpoint, Counters, write_checkpoint
from cluster.storage.journal import Entry, entry
from cluster.storage.records import Row, recording
from cluster.storage.run import Run
from cluster.training.batch_sizing import RolloutSize
from cluster.training.display import Display
from cluster.training.evaluation_types import EvaluationRequest, EvaluationResult
from cluster.training.metrics import MetricsAggregator, WorkerMetrics
from cluster.training.opponent_pool import EMPTY_POOL, OpponentPool
from cluster.training.rollout_config import RolloutConfig

STALL_SECONDS = 10  # a longer wait between reports does not count as training time
MAX_DIVERGENCE_COUNT = 2  # from one checkpoint
# An evaluation plays up to six matches, which together cost about three training deals for each game.
DEALS_PER_EVALUATION_GAME = 25
RECORDS_PER_FILE = 5000
log = logging.getLogger(__name__)


def schedule_next_evaluation(settings: TrainingConfig, last_deals: int) -> int:
    """Return the deal count of the evaluation after that at `last_deals`. Time plays no part, so seeded runs repeat."""
    if not last_deals:
        return settings.fitness_every
    affordable_gap = DEALS_PER_EVALUATION_GAME * settings.fitness_games
    return last_deals + max(settings.fitness_every, affordable_gap, round(settings.fitness_growth * last_deals))


class RunController:
    """Controls launch number `launch` of `run`. New learners start from `checkpoint`, which each save replaces."""

    def __init__(
        self,
        run: Run,
        checkpoint: Checkpoint | None,
        launch: int,
        display: Display,
        opponent_pool: OpponentPool = EMPTY_POOL,
    ) -> None:
        self.run, self.settings, self.display = run, run.settings, display
        self.checkpoint, self._launch = checkpoint, launch
        self.opponent_pool, self.is_stopping = opponent_pool.add_past_agents(run), False
        evaluations = run.journal.of_kind("fitness")
        self._evaluated_deals = max((evaluation["deals"] for evaluation in evaluations), default=0)
        start = None if evaluations else run.starting_agent()
        self.evaluation_request = EvaluationRequest(start, None, None, opponent_pool) if start else None
        self._divergence_count = 0
        self._records: list[Row] = []
        self._record_file_numbers, self._rollout_numbers = count(), count()
        self.restore_saved_progress()

    def request_stop(self, _signal: int) -> None:
        self.is_stopping = True

    def create_rollout_config(self, size: RolloutSize) -> RolloutConfig:
        """Return the arguments of a new rollout, with seeds that no other rollout of the run has had."""
        return RolloutConfig(size, (self._launch, next(self._rollout_numbers), self.counters.deals), self.opponent_pool)

    def restore_saved_progress(self) -> None:
        """Reset the counters and the clock to those of the last save, from which new learners start."""
        metadata = self.checkpoint.about if self.checkpoint and self.checkpoint.group("learner") else None
        self.counters = metadata.counters if metadata else Counters()
        self.train_seconds = self._saved_seconds = metadata.train_seconds if metadata else 0.0
        self._saved_counters = metadata.counters if metadata else None
        self._aggregator = MetricsAggregator(self.counters, self.train_seconds)
        self._unsaved_entries: list[Entry] = []  # logged with the next save, so that no step is ever logged twice
        self._last_report_time: float | None = None

    def handle_divergence(self, error: DivergedError) -> None:
        """Return to the last save, or raise RunError if that has failed too often."""
        self._divergence_count += 1
        if self._divergence_count > MAX_DIVERGENCE_COUNT:
            raise RunError(f"{error}, again. The last checkpoint is whole; resume with a lower learning_rate")
        self.restore_saved_progress()
        log.warning("Discarding the weights, since %s. Back to %s deals.", error, f"{self.counters.deals:,}")

    @property
    def is_budget_spent(self) -> bool:
        return self.settings.budget_spent(self.counters.deals, self.train_seconds) >= 1

    @property
    def should_continue(self) -> bool:
        return not self.is_stopping and not self.is_budget_spent

    @property
    def is_save_due(self) -> bool:
        if self._saved_counters is None or self._is_evaluation_due:
            return True
        if not self.should_continue:
            return self._saved_counters != self.counters
        return self.train_seconds - self._saved_seconds >= self.settings.save_seconds

    @property
    def is_done(self) -> bool:
        """A stopped run does not wait for its evaluation."""
        return not self.should_continue and not self.is_save_due and (self.is_stopping or not self.evaluation_request)

    @property
    def _is_evaluation_due(self) -> bool:
        last = self._evaluated_deals
        due = last + 1 if self.is_budget_spent else schedule_next_evaluation(self.settings, last)
        return self.counters.deals >= due and not self.evaluation_request and not self.is_stopping

    def record_metrics(self, metrics: WorkerMetrics) -> None:
        """Aggregate a worker's `metrics`. New counters also advance the training clock."""
        self._aggregator.add_metrics(metrics)
        self._records += metrics.records
        if len(self._records) >= RECORDS_PER_FILE:
            self._write_records()
        if not metrics.counters or metrics.counters == self.counters:
            return
        now, busy_seconds, last = monotonic(), metrics.busy_seconds, self._last_report_time
        self.train_seconds += min(now - last, busy_seconds + STALL_SECONDS) if last else busy_seconds
        self.counters, self._last_report_time = metrics.counters, now
        # The interval grows from 5 s to a minute, so that a run of days stays quick to plot.
        if self.train_seconds - self._aggregator.start_time >= min(max(5, self.train_seconds / 200), 60):
            self._close_interval()
        self.display.show_progress(self.counters, self.train_seconds)

    def save_checkpoint(self, state: Checkpoint) -> None:
        """Save a learner's `state`, and request an evaluation of its agent if one is due."""
        if not self.should_continue or not self._unsaved_entries:
            self._close_interval()
        state = replace(state, about=state.about.model_copy(update={"train_seconds": self.train_seconds}))
        self.run.save_state(state)
        self.run.journal.add(self._unsaved_entries)
        self._write_records()
        self.checkpoint, self._saved_seconds, self._saved_counters = state, self.train_seconds, state.about.counters
        self._unsaved_entries, self._divergence_count = [], 0
        if self._is_evaluation_due:
            incumbent = self.run.best_agent(only_proven=True) if self.run.best_files() else None
            pool = self.opponent_pool._replace(past=())
            self.evaluation_request = EvaluationRequest(state.agent_only(), incumbent, self.run.starting_agent(), pool)

    def record_evaluation(self, result: EvaluationResult) -> None:
        """Store the requested agent as a fitness checkpoint, with its `result`."""
        assert self.evaluation_request
        agent, self.evaluation_request = self.evaluation_request.agent, None
        self._evaluated_deals = deals = agent.about.counters.deals
        write_checkpoint(self.run.agent_file(deals), agent)
        fields = {
            "train_seconds": agent.about.train_seconds,
            "against": result.against,
            "is_best": result.is_best,
            "is_proven": result.is_proven,
            "seconds": result.seconds,
        }
        self.run.journal.add([entry("fitness", deals, **fields)])
        self.run.prune_agents()
        self.opponent_pool = self.opponent_pool.add_past_agents(self.run)
        self.display.show_evaluation(deals, result)

    def _write_records(self) -> None:
        if self._records:
            name = f"{self._launch:04d}-{next(self._record_file_numbers):06d}.parquet"
            with recording(self.run.path / "records" / name) as write:
                write(self._records)
            self._records = []

    def _close_interval(self) -> None:
        """Log the interval's metrics. A point's step is its deal count, so an interval without new deals continues."""
        if self._aggregator.has_progress(self.counters):
            metrics = self._aggregator.compute_metrics(self.counters, self.train_seconds)
            self._unsaved_entries.append(entry("progress", self.counters.deals, metrics=metrics))
            self._aggregator = MetricsAggregator(self.counters, self.train_seconds)
            self.display.show_metrics(metrics)
