"""The model interface: a model is any `nn.Module` whose `forward` maps a `ModelInput` to a `ModelOutput`.

A value is a pair (SCORE, WIN). The score is in units of the table's stake, and the win is in [-1, 1].
"""

from typing import NamedTuple

import torch
from torch import Tensor

from cluster.agents.models.torch_utils import unpack_bits


class ModelInput(NamedTuple):
    """A batch of states and of legal actions. Features are packed, 64 bits in each int64."""

    states: Tensor  # [states, words], as the seat on turn observes them
    actions: Tensor  # [actions, words]
    state_indices: Tensor | None = None  # [actions]: the state of each action; None if each state has one action
    hidden: Tensor | None = None  # [states, words]: the hidden hands; None unless critic values are requested
    history: Tensor | None = None  # [states, history_width]: the output of the model's `history` encoder
    dtype: torch.dtype = torch.float32  # of matrix multiplications

    @property
    def state_bits(self) -> Tensor:
        """`states` as zeros and ones in `dtype`."""
        return unpack_bits(self.states, self.dtype)

    @property
    def action_bits(self) -> Tensor:
        """`actions` as zeros and ones in `dtype`."""
        return unpack_bits(self.actions, self.dtype)

    @property
    def hidden_bits(self) -> Tensor | None:
        """`hidden` as zeros and ones in `dtype`."""
        return None if self.hidden is None else unpack_bits(self.hidden, self.dtype)

    def repeat_for_actions(self, rows: Tensor) -> Tensor:
        """Expand `rows` from [states, ...] to [actions, ...]."""
        return rows if self.state_indices is None else rows.index_select(0, self.state_indices)


class ModelOutput(NamedTuple):
    """Only `critic_values` may depend on `ModelInput.hidden`."""

    action_outputs: Tensor  # [actions, output_count]; the algorithm defines their meaning
    values: Tensor  # [states, 2]
    critic_values: Tensor | None = None  # [states, seats from the one on turn, 2]; None if `hidden` is None
