"""An agent, two algorithms and two models of one's own. docs/python.md explains how each is used."""

from typing import Any

import numpy as np
import torch
from pydantic import BaseModel, Field
from torch import Tensor, nn

from cluster import DeepMonteCarlo, ModelInput, ModelOutput, Network, get_input_sizes

TEMPERATURE = 0.02  # in stakes


class Hasty:
    """shangyou eval doudizhu python:experiments.plugins:Hasty greedy"""

    def choose(self, choices: Any) -> np.ndarray:
        """Return the weakest of the plays with the most cards."""
        return choices.best(choices.moves["card_count"] - choices.moves["power"] / 100)


class Boltzmann(DeepMonteCarlo):
    """shangyou train doudizhu --set update=python:experiments.plugins:Boltzmann"""

    title = "Deep Monte Carlo that explores by a softmax"

    def explore(
        self, preferences: Tensor, candidates: Any, is_opening: Tensor, generator: torch.Generator
    ) -> dict[str, Tensor]:
        uniform = torch.rand(len(preferences), generator=generator, device=preferences.device)
        return {"pick": candidates.best(preferences - TEMPERATURE * (-uniform.log()).log())}


class Huber(DeepMonteCarlo):
    """shangyou train doudizhu --set update=python:experiments.plugins:Huber --set algorithm_options.huber_delta=0.5"""

    class Options(BaseModel):
        huber_delta: float = Field(1.0, gt=0)

    def compute_regression_loss(self, errors: Tensor) -> Tensor:
        return nn.functional.huber_loss(errors, torch.zeros_like(errors), delta=self.options.huber_delta)


class Gated(Network):
    """shangyou train doudizhu --set network=python:experiments.plugins:Gated"""

    def __init__(self, game: Any, shape: Any, move_outputs: int) -> None:
        super().__init__(game, shape, move_outputs)
        self.gate = nn.Linear(shape.width, shape.width)

    def trunk(self, observation: Any, dtype: torch.dtype) -> Tensor:
        trunk = super().trunk(observation, dtype)
        return 2 * trunk * self.gate(trunk).sigmoid()


class Mlp(nn.Module):
    """shangyou train doudizhu --set network=python:experiments.plugins:Mlp --set model_options.dropout=0.2"""

    class Options(BaseModel):
        dropout: float = Field(0.1, ge=0, lt=1)

    def __init__(self, game: Any, config: Any, output_count: int, options: Options) -> None:
        super().__init__()
        sizes, width = get_input_sizes(game, config), config.width

        def build_head(input_size: int, output_size: int) -> nn.Module:
            return nn.Sequential(nn.Linear(width + input_size, width), nn.ReLU(), nn.Linear(width, output_size))

        self.trunk = nn.Sequential(
            nn.Linear(sizes.state, width, bias=False), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(options.dropout)
        )
        self.action_head = build_head(sizes.action, output_count)
        self.value_head = build_head(0, 2)
        self.critic_head = build_head(sizes.hidden, 2 * game.seats)

    def forward(self, inputs: ModelInput) -> ModelOutput:
        trunk, critic_values = self.trunk(inputs.state_bits), None
        if (hidden := inputs.hidden_bits) is not None:
            critic_values = self.critic_head(torch.cat((trunk, hidden), 1)).unflatten(1, (-1, 2))
        action_outputs = self.action_head(torch.cat((inputs.repeat_for_actions(trunk), inputs.action_bits), 1))
        return ModelOutput(action_outputs, self.value_head(trunk), critic_values)
