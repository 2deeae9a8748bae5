"""Live progress: one line that updates on a terminal, and a line every few seconds in a log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Event, Thread
from time import monotonic

from rich.console import Console
from rich.live import Live
from rich.text import Text

from cluster.config.settings import TrainingConfig
from cluster.storage.checkpoint import Counters
from cluster.training.evaluation_types import EvaluationResult

LOG_SECONDS = 10
IDLE_SECONDS = 5  # with no progress for this long, say what the run is waiting for
log = logging.getLogger(__name__)


class Display:
    def __init__(self, settings: TrainingConfig) -> None:
        self.waiting_for = "the first deals"
        self._settings = settings
        self._progress = self._rates = ""
        self._progress_time = monotonic()

    def show_progress(self, counters: Counters, train_seconds: float) -> None:
        spent = self._settings.budget_spent(counters.deals, train_seconds)
        share = f" ({min(spent, 1):.0%})" if self._settings.has_budget else ""
        self._progress = f"{timedelta(seconds=round(train_seconds))}{share}  {counters.deals:,} deals"
        self._progress_time = monotonic()

    def show_metrics(self, metrics: dict[str, float]) -> None:
        self._rates = f"  {metrics['throughput/decisions_per_s']:,.0f} decisions/s  loss {metrics['loss/total']:.3f}"

    def show_evaluation(self, deals: int, result: EvaluationResult) -> None:
        rates = (
            f"{result.against[bot]['win_rate']:.1%} ± {result.against[bot]['win_rate_se']:.1%} against {bot}"
            for bot in ("greedy", "planner")
        )
        start = result.against.get("start")
        lead = "; score {score:+.2f} ± {score_se:.2f} against the starting agent".format(**start) if start else ""
        verdict = "" if result.is_best else "; an earlier checkpoint stays the best"
        score = "score {score:+.2f} ± {score_se:.2f}".format(**result.against["yardstick"])
        headline = f"{score} against {self._settings.yardstick}"
        log.info("Fitness at %s deals: %s; won %s%s%s", f"{deals:,}", headline, ", ".join(rates), lead, verdict)

    def format_line(self) -> str:
        idle_seconds = monotonic() - self._progress_time
        if self._progress and idle_seconds < IDLE_SECONDS:
            return self._progress + self._rates
        return f"{self._progress}  Waiting for {self.waiting_for} ({idle_seconds:.0f} s)".lstrip()

    @contextmanager
    def show_live(self) -> Iterator[None]:
        """Print progress from another thread, so that it continues while the run is blocked."""
        console, done = Console(stderr=True), Event()
        if console.is_terminal:
            with Live(console=console, get_renderable=lambda: Text(self.format_line()), transient=True):
                yield
            return

        def log_periodically() -> None:
            while not done.wait(LOG_SECONDS):
                log.info("%s", self.format_line())

        Thread(target=log_periodically, daemon=True).start()
        try:
            yield
        finally:
            done.set()
