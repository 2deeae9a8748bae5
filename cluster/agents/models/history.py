"""Encoders of the move history. The moves are public, so one pass over a deal serves every seat.

The recurrent state stays in float32, because rounding errors would accumulate along a deal.
"""

from abc import ABC, abstractmethod
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn

from cardkit.layouts import WORD
from cardkit.tables import Tables, offsets_of
from cluster.agents.models.cpu_lstm import run_cpu_lstm
from cluster.agents.models.interface import ModelInput
from cluster.agents.models.torch_utils import create_autocast_context, disable_onednn, to_device, unpack_bits
from cluster.config.settings import ModelConfig

_select_lstm_kernel = disable_onednn if torch.backends.mkldnn.is_acl_available() else nullcontext  # ACL means Arm


class HistoryEncoder(nn.Module, ABC):
    """Runs before the model's `forward`: one move at a time in inference, and on whole deals in training."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def encode(self, inputs: ModelInput, dtype: torch.dtype) -> Tensor:
        assert inputs.history is not None
        return inputs.history.to(dtype)

    def forward(self, events: Tensor, dtype: torch.dtype) -> Tensor:
        """Map [deals, moves, words] to [deals, moves + 1, width]: the history before each move, and after the last."""
        with create_autocast_context(torch.float32, events.device):
            return nn.functional.pad(self.encode_sequence(unpack_bits(events, torch.float32), dtype), (0, 0, 1, 0))

    @abstractmethod
    def encode_sequence(self, events: Tensor, dtype: torch.dtype) -> Tensor:
        """Return the history after each move of `events`, [deals, moves, bits]. Products may be in `dtype`."""

    @abstractmethod
    def create_memory(self, table_count: int) -> Tensor:
        """Return the initial recurrent state of `table_count` tables."""

    @abstractmethod
    def encode_step(self, memory: Tensor, rows: Tensor, lengths: Tensor, events: Tensor, dtype: torch.dtype) -> Tensor:
        """Return the history after one more event at each table in `rows`, which has had `lengths` moves before it."""


class LstmHistory(HistoryEncoder):
    def __init__(self, event_words: int, config: ModelConfig) -> None:
        super().__init__(config.history_width)
        self.lstm = nn.LSTM(WORD * event_words, config.history_width, config.history_layers)

    def encode_sequence(self, events: Tensor, dtype: torch.dtype) -> Tensor:
        return self._run_lstm(events.transpose(0, 1), self.create_memory(len(events)), dtype)[0].transpose(0, 1)

    def create_memory(self, table_count: int) -> Tensor:
        """Return zeros of [hidden or cell, layers, tables, width]."""
        return next(self.parameters()).new_zeros(2, self.lstm.num_layers, table_count, self.lstm.hidden_size)

    def encode_step(self, memory: Tensor, rows: Tensor, lengths: Tensor, events: Tensor, dtype: torch.dtype) -> Tensor:
        outputs, state = self._run_lstm(events[None], memory.index_select(2, rows) * (lengths > 0)[:, None], dtype)
        memory.index_copy_(2, rows, state)
        return outputs[0]

    def _run_lstm(self, events: Tensor, state: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        if events.is_cpu and dtype == torch.bfloat16:
            return run_cpu_lstm(self.lstm, events, state)
        with _select_lstm_kernel():
            outputs, final_state = self.lstm(events, tuple(state))
        return outputs, torch.stack(final_state)


def get_history_encoder(model: nn.Module) -> HistoryEncoder | None:
    """Return the attribute `history` of `model`, if that is a history encoder."""
    encoder = getattr(model, "history", None)
    return encoder if isinstance(encoder, HistoryEncoder) else None


class HistoryCache:
    """The recurrent state of `encoder` at each of `table_count` tables, so that each move is encoded once."""

    def __init__(self, encoder: HistoryEncoder, table_count: int) -> None:
        self._encoder = encoder
        self._memory = encoder.create_memory(table_count)
        self._outputs = self._memory.new_zeros(table_count, encoder.width)
        self._deal_numbers = np.zeros(table_count, np.int64)
        self._lengths = np.zeros(table_count, np.int64)

    @torch.no_grad()
    def encode_new_events(self, tables: Tables, rows: np.ndarray, dtype: torch.dtype) -> Tensor:
        """Return the current history, [len(rows), width], at those `rows` of `tables`."""
        device = self._memory.device
        restarted = rows[self._deal_numbers[rows] != tables.deals_begun[rows]]
        self._deal_numbers[restarted], self._lengths[restarted] = tables.deals_begun[restarted], 0
        self._outputs[to_device(restarted, device)] = 0

        events, counts = tables.events(rows, self._lengths[rows])
        offsets = offsets_of(counts)[:-1]
        for step in range(counts.max()):
            has_event = counts > step
            step_rows, lengths, step_events = (
                to_device(array, device)
                for array in (rows[has_event], self._lengths[rows[has_event]] + step, events[offsets[has_event] + step])
            )
            with create_autocast_context(torch.float32, device):
                self._outputs[step_rows] = self._encoder.encode_step(
                    self._memory, step_rows, lengths, unpack_bits(step_events, torch.float32), dtype
                )
        self._lengths[rows] += counts
        return self._outputs[to_device(rows, device)]
