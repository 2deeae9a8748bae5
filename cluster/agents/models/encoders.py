"""The encoders whose outputs are concatenated into the trunk's input. Each reads its own words of a state."""

from typing import Protocol

import torch
from torch import Tensor, nn

from cardkit.conduct import PARTNER_WORDS
from cardkit.layouts import WORD
from cluster.agents.models.interface import ModelInput
from cluster.agents.models.torch_utils import relu, unpack_bits

FACES, COUNTS, LEVELS = 54, 4, 13


class Encoder(Protocol):
    width: int

    def encode(self, inputs: ModelInput, dtype: torch.dtype) -> Tensor:
        """Return [states, width] in `dtype`."""


class BitEncoder:
    """Unpacks the state words from `start` to `stop`, and has no weights."""

    def __init__(self, start: int, stop: int) -> None:
        self.width, self._start, self._stop = WORD * (stop - start), start, stop

    def encode(self, inputs: ModelInput, dtype: torch.dtype) -> Tensor:
        return unpack_bits(inputs.states[:, self._start : self._stop], dtype)


class HandEncoder(nn.Module):
    """The flat network's encoder of a game's plain view: the hand and the level."""

    width = 128 + 16

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(FACES * COUNTS, 256)
        self.second = nn.Linear(256, 128)
        self.level = nn.Embedding(LEVELS, 16)

    def encode(self, inputs: ModelInput, dtype: torch.dtype) -> Tensor:
        words, level = inputs.states[:, :COUNTS], inputs.states[:, COUNTS]
        hand = unpack_bits(words, dtype).unflatten(1, (COUNTS, WORD))[:, :, :FACES].flatten(1)
        encoded = self.second(relu(self.first(hand))).float()  # a strided bfloat16 gradient is 50 times as slow
        return torch.cat((encoded, self.level(level)), dim=1).to(dtype)


class TeammateEncoder(nn.Linear):
    """Encodes the partner's last turns, which are the last words of a state."""

    width = 64

    def __init__(self) -> None:
        super().__init__(WORD * PARTNER_WORDS, self.width)

    def encode(self, inputs: ModelInput, dtype: torch.dtype) -> Tensor:
        return relu(self(unpack_bits(inputs.states[:, -PARTNER_WORDS:], dtype)))
