"""What workers report to the run controller, and its aggregation into the metrics of docs/mlflow.md."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from cluster.storage.checkpoint import Counters


class WorkerMetrics(NamedTuple):
    seconds: Mapping[str, float] = {}  # by stage
    gauges: Mapping[str, float] = {}  # averaged over an interval
    counts: Mapping[str, int] = {}  # summed over an interval
    counters: Counters | None = None  # from the learner of rank 0
    records: Sequence[Mapping[str, Any]] = ()  # of deals, with `record_share`

    @property
    def busy_seconds(self) -> float:
        return sum(seconds for stage, seconds in self.seconds.items() if not stage.startswith("waiting"))


class MetricsAggregator:
    """Aggregates the reports of an interval that starts at `counters` and `train_seconds`."""

    def __init__(self, counters: Counters, train_seconds: float) -> None:
        self.start_time = train_seconds
        self._start_counters = counters
        self._seconds: dict[str, float] = defaultdict(float)
        self._gauges: dict[str, list[float]] = defaultdict(list)
        self._counts: Counter[str] = Counter()

    def add_metrics(self, metrics: WorkerMetrics) -> None:
        for stage, seconds in metrics.seconds.items():
            self._seconds[stage] += seconds
        for name, value in metrics.gauges.items():
            self._gauges[name].append(value)
        self._counts.update(metrics.counts)

    def has_progress(self, counters: Counters) -> bool:
        """Return whether `counters` has more deals and more updates than the start of the interval."""
        return counters.deals > self._start_counters.deals and counters.updates > self._start_counters.updates

    def compute_metrics(self, counters: Counters, train_seconds: float) -> dict[str, float]:
        """Return the metrics of the interval up to `counters` and `train_seconds`. The names are stored."""
        start, duration = self._start_counters, max(train_seconds - self.start_time, 1e-3)
        return {
            "throughput/deals_per_s": (counters.deals - start.deals) / duration,
            "throughput/decisions_per_s": (counters.decisions - start.decisions) / duration,
            "throughput/choices_per_s": (counters.choices - start.choices) / duration,
            "throughput/updates_per_s": (counters.updates - start.updates) / duration,
            **{f"time/{stage}": seconds / duration for stage, seconds in self._seconds.items()},
            **{name: fmean(values) for name, values in self._gauges.items()},
            **self._counts,
            "progress/updates": counters.updates,
            "progress/train_minutes": train_seconds / 60,
        }
