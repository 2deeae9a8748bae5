"""A bounded queue of sample batches that limits their reuse and their policy lag."""

from collections import deque
from typing import NamedTuple

from cluster.training.batch_sizing import BufferConfig
from cluster.training.sample_batch import SampleBatch


class ReplaySample(NamedTuple):
    """The result of `ReplayBuffer.take_samples`."""

    batches: list[SampleBatch]
    fill: float  # the fraction of the capacity that was in use
    dropped_deal_count: int  # since the previous sample, for exceeding `max_lag`


class ReplayBuffer:
    """Returns each batch `reuse` times, oldest first. Producers wait while it is full."""

    def __init__(self, config: BufferConfig, reuse: int) -> None:
        self.config = config
        self.sample_count = 0
        self._reuse = reuse
        self._queue: deque[tuple[SampleBatch, int]] = deque()  # with the number of times that each was returned

    def has_capacity(self) -> bool:
        """Return whether a batch can be added. One batch may exceed the capacity, so that any size fits."""
        return self.sample_count < self.config.capacity

    def is_empty(self) -> bool:
        return not self._queue

    def add_batch(self, batch: SampleBatch) -> bool:
        """Append `batch` if there is capacity, and return whether there was."""
        if not self.has_capacity():
            return False
        self._queue.append((batch, 0))
        self.sample_count += batch.sample_count
        return True

    def take_samples(self, version: int, sample_count: int) -> ReplaySample:
        """Return the oldest batches, until they hold `sample_count` samples or none is left.

        Batches older than `version - max_lag` are dropped.
        """
        fill, batches, dropped_deal_count = self.sample_count / self.config.capacity, [], 0
        for _ in range(len(self._queue)):
            if sample_count <= 0:
                break
            batch, use_count = self._queue.popleft()
            is_stale = batch.version < version - self.config.max_lag
            if not is_stale:
                batches.append(batch._replace(is_reused=use_count > 0))
                sample_count -= batch.sample_count
            elif not use_count:
                dropped_deal_count += batch.deal_count
            if is_stale or use_count + 1 == self._reuse:
                self.sample_count -= batch.sample_count
            else:
                self._queue.append((batch, use_count + 1))
        return ReplaySample(batches, fill, dropped_deal_count)
