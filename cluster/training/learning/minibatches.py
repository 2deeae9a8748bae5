"""Cutting sample batches into minibatches of whole sequences. Tables are independent, so no shuffle is needed."""

from collections import deque
from typing import NamedTuple

import torch

from cluster.storage.checkpoint import Counters
from cluster.training.sample_batch import SampleBatch
from cluster.training.selfplay.batch_builder import Columns, concatenate_columns


class Minibatch(NamedTuple):
    columns: Columns  # with `sample_rows`, the indices of the rows that are learned from
    new_counts: Counters  # of the data that is not reused


class MinibatchQueue:
    """A FIFO queue of sequences on the learner's device."""

    def __init__(self) -> None:
        self.sample_count = 0
        self._batches: deque[SampleBatch] = deque()

    def add_batch(self, batch: SampleBatch) -> None:
        self._batches.append(batch)
        self.sample_count += batch.sample_count

    def pop_minibatch(self, sample_count: int) -> Minibatch:
        """Remove and return the fewest sequences with at least `sample_count` samples, which must be queued."""
        parts, taken_count, counts = [], 0, Counters()
        while taken_count < sample_count:
            part, remainder = self._batches.popleft().split_samples(sample_count - taken_count)
            if remainder:
                self._batches.appendleft(remainder)
            if not part.is_reused:
                counts = counts.plus(deals=part.deal_count, decisions=part.decision_count, choices=part.sample_count)
            parts.append(part.columns)
            taken_count += part.sample_count
        self.sample_count -= taken_count
        columns = concatenate_columns(parts) if len(parts) > 1 else parts[0]
        sample_rows = torch.nonzero_static(columns["is_learned"], size=taken_count)[:, 0]
        return Minibatch(columns | {"sample_rows": sample_rows}, counts)
