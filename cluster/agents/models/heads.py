"""The layers after the trunk. A head returns one row for each row of features; `state_indices` maps it to a state."""

import torch
from torch import Tensor, nn

from cardkit.layouts import WORD
from cluster.agents.models.torch_utils import relu, unpack_bits


class AccumulatingLinear(nn.Linear):
    """A linear layer that adds its product to `total` in one pass. The bias is part of `total`."""

    def forward(self, inputs: Tensor, total: Tensor) -> Tensor:  # type: ignore[override]
        return torch.addmm(total, inputs, self.weight.T)


class Head(nn.Module):
    """An MLP on the trunk's output and `word_count` more feature words: an action's, or the hidden hands'."""

    def __init__(self, trunk_width: int, word_count: int, width: int, output_count: int) -> None:
        super().__init__()
        self.from_trunk = nn.Linear(trunk_width, width)
        self.from_features = AccumulatingLinear(WORD * word_count, width, bias=False)
        self.middle = nn.Linear(width, width // 2)
        self.output = nn.Linear(width // 2, output_count)
        with torch.no_grad():  # advantages are small, and large initial outputs take many updates to decay
            self.output.weight *= 0.1
            self.output.bias.zero_()

    def forward(self, trunk: Tensor, features: Tensor, state_indices: Tensor | None = None) -> Tensor:
        joined = self.from_trunk(trunk)
        if state_indices is not None:
            joined = joined.index_select(0, state_indices)
        joined = self.from_features(unpack_bits(features, joined.dtype), joined)
        return self.output(relu(self.middle(relu(joined)))).float()


class ActionHead(nn.Module):
    """The flat network's head, with outputs for every action id. Gathering the legal ones masks the others."""

    def __init__(self, trunk_width: int, action_count: int, output_count: int) -> None:
        super().__init__()
        self.output = nn.Linear(trunk_width, action_count * output_count)
        self._action_count = action_count

    def forward(self, trunk: Tensor, actions: Tensor, state_indices: Tensor | None = None) -> Tensor:
        state_indices = torch.arange(len(trunk), device=trunk.device) if state_indices is None else state_indices
        return self.output(trunk).unflatten(1, (self._action_count, -1))[state_indices, actions[:, 0]].float()
