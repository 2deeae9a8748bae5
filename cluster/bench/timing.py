"""What a benchmark reports, and how rates are taken."""

from collections.abc import Callable, Mapping
from statistics import median
from time import perf_counter
from typing import NamedTuple

ROUNDS = 5


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    peer: str | None = None
    peer_value: float | None = None

    @property
    def ratio(self) -> float | None:
        return self.value / self.peer_value if self.peer_value else None


def rates(works: Mapping[str, Callable[[], int]], seconds: float) -> dict[str, float]:
    """What each work counts in a second. They take turns, so that a noisy moment hits all alike."""
    taken: dict[str, list[float]] = {name: [] for name in works}
    for work in works.values():
        work()
    for _ in range(ROUNDS):
        for name, work in works.items():
            began, done = perf_counter(), work()
            while perf_counter() - began < seconds / ROUNDS:
                done += work()
            taken[name].append(done / (perf_counter() - began))
    return {name: median(values) for name, values in taken.items()}
