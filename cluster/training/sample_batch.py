"""Training data as columns with a row for each step. docs/python.md lists the columns.

The rows form consecutive sequences: a segment of one table followed by a bootstrap row, or a whole deal. A sample is
a row that is learned from, which bootstrap rows and opponents' steps are not. Features stay packed as bits.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

RAGGED_COLUMNS = {"candidates": "options", "events": "decisions"}  # and the column with its row count for each step


class SequenceOffsets(NamedTuple):
    """Cumulative counts on the host, each of length sequences + 1, so that splitting never waits for the device."""

    rows: np.ndarray
    samples: np.ndarray
    deals: np.ndarray
    candidates: np.ndarray
    events: np.ndarray  # a deal has an event for each of its decisions


class SampleBatch(NamedTuple):
    """Whole sequences. The columns are tensors, or numpy arrays while they travel through the shared buffer."""

    columns: dict[str, Any]
    offsets: SequenceOffsets
    version: float  # the mean version of the weights that selected the actions
    is_reused: bool = False  # its deals have been counted before

    @property
    def sample_count(self) -> int:
        return int(self.offsets.samples[-1] - self.offsets.samples[0])

    @property
    def deal_count(self) -> int:
        """The number of deals that end in it."""
        return int(self.offsets.deals[-1] - self.offsets.deals[0])

    @property
    def decision_count(self) -> int:
        """The number of moves of those deals, forced ones included."""
        return int(self.offsets.events[-1] - self.offsets.events[0])

    def map_columns(self, convert: Callable[[Any], Any]) -> Self:
        """Return the same batch with `convert` applied to each column."""
        return self._replace(columns={name: convert(column) for name, column in self.columns.items()})

    def split_samples(self, sample_count: int) -> tuple[Self, Self | None]:
        """Return the fewest leading sequences with at least `sample_count` samples, and any others, both as views."""
        sequence_count = len(self.offsets.samples) - 1
        index = int(self.offsets.samples.searchsorted(self.offsets.samples[0] + sample_count))
        if index >= sequence_count:
            return self, None
        return self._slice_sequences(0, index), self._slice_sequences(index, sequence_count)

    def _slice_sequences(self, start: int, stop: int) -> Self:
        columns = {}
        for name, column in self.columns.items():
            offsets = getattr(self.offsets, name if name in RAGGED_COLUMNS else "rows")
            columns[name] = column[offsets[start] - offsets[0] : offsets[stop] - offsets[0]]
        return self._replace(columns=columns, offsets=SequenceOffsets(*(row[start : stop + 1] for row in self.offsets)))
