"""Wall-clock timers for the stages of a worker."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter


class StageTimer:
    """`with timer(stage):` adds the block's duration to that stage."""

    def __init__(self) -> None:
        self._seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start_time = perf_counter()
        try:
            yield
        finally:
            self._seconds[stage] += perf_counter() - start_time

    def drain_seconds(self) -> dict[str, float]:
        """Return the seconds by stage since the previous call."""
        seconds, self._seconds = self._seconds, defaultdict(float)
        return dict(seconds)
