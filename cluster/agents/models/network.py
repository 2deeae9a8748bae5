"""The built-in model: a trunk that runs once for each state, and a small head for each legal action.

The attribute names of its modules are the tensor names in checkpoints, so they cannot be renamed.
"""

import torch
from torch import Tensor, nn

from cardkit.game import Game
from cardkit.styles import STYLE_WORDS
from cluster.agents.models.attention import AttentionHistory
from cluster.agents.models.encoders import BitEncoder, Encoder, HandEncoder, TeammateEncoder
from cluster.agents.models.heads import ActionHead, Head
from cluster.agents.models.history import HistoryEncoder, LstmHistory
from cluster.agents.models.inputs import get_view
from cluster.agents.models.interface import ModelInput, ModelOutput
from cluster.agents.models.torch_utils import relu
from cluster.config.settings import ModelConfig


def _build_history_encoder(game: Game, config: ModelConfig) -> HistoryEncoder | None:
    if config.history == "attention":
        return AttentionHistory(game.features.words.event, game.table["history"].shape[0], config)
    return LstmHistory(game.features.words.event, config) if config.history == "lstm" else None


class Network(nn.Module):
    """The model for `game` and `shape`, with `move_outputs` outputs for each action."""

    def __init__(self, game: Game, shape: ModelConfig, move_outputs: int) -> None:
        super().__init__()
        words = get_view(game, shape).words
        self.hand = HandEncoder() if shape.network == "flat" else None
        self.history = _build_history_encoder(game, shape)
        self.teammate = TeammateEncoder() if shape.teammate else None
        game_bits = None if self.hand else BitEncoder(0, words.state)
        style_bits = BitEncoder(words.state, words.state + STYLE_WORDS) if shape.style else None
        self.encoders: list[Encoder] = [
            encoder for encoder in (game_bits, style_bits, self.hand, self.history, self.teammate) if encoder
        ]
        self.entry = nn.Linear(sum(encoder.width for encoder in self.encoders), shape.width)
        self.layers = nn.ModuleList(nn.Linear(shape.width, shape.width) for _ in range(shape.layers))
        self.value = nn.Linear(shape.width, 2)
        self.advantage = (
            ActionHead(shape.width, game.action_count(game.rules()), move_outputs)
            if self.hand
            else Head(shape.width, words.move, shape.move_width, move_outputs)
        )
        self.critic = Head(shape.width, words.hidden, shape.move_width, 2 * game.seats) if shape.critic else None

    def forward(self, inputs: ModelInput) -> ModelOutput:
        trunk, critic_values = self.trunk(inputs, inputs.dtype), None
        if self.critic is not None and inputs.hidden is not None:
            critic_values = self.critic(trunk, inputs.hidden).unflatten(1, (-1, 2))
        return ModelOutput(
            self.advantage(trunk, inputs.actions, inputs.state_indices), self.value(trunk), critic_values
        )

    def trunk(self, observation: ModelInput, dtype: torch.dtype) -> Tensor:
        """Return the [states, width] embedding of `observation` that all heads read. Subclasses may override it."""
        parts = [encoder.encode(observation, dtype) for encoder in self.encoders]
        trunk = relu(self.entry(torch.cat(parts, dim=1) if len(parts) > 1 else parts[0]))
        for layer in self.layers:
            trunk = trunk + relu(layer(trunk))
        return trunk
