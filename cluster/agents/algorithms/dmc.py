"""Deep Monte Carlo: an action's value is the state's value plus the action's advantage, learned by regression."""

import numpy as np
import torch
from torch import Tensor

from cluster.agents.algorithms.base import Batch, Method
from cluster.agents.algorithms.legal_actions import LegalActions
from cluster.agents.models.interface import ModelOutput
from cluster.config.settings import OUTPUT_OF, Objective


class DeepMonteCarlo(Method):
    title = "Deep Monte Carlo"
    outputs = 2  # the advantage in score and in wins
    columns = ("move",)

    @staticmethod
    def compute_preferences[Array: (np.ndarray, Tensor)](outputs: Array, objective: Objective) -> Array:
        return outputs[:, OUTPUT_OF[objective]]

    @staticmethod
    def compute_action_values(values: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return values + outputs

    def explore(
        self, preferences: Tensor, candidates: LegalActions, is_opening: Tensor, generator: torch.Generator
    ) -> dict[str, Tensor]:
        """Select ε-greedily."""
        epsilon = torch.where(is_opening, self.settings.opening_epsilon, self.settings.epsilon)
        epsilon_draws, action_draws = torch.rand(2, len(epsilon), generator=generator, device=epsilon.device)
        return {
            "pick": torch.where(epsilon_draws < epsilon, candidates.any(action_draws), candidates.best(preferences))
        }

    def compute_loss(self, outputs: ModelOutput, batch: Batch) -> dict[str, Tensor]:
        if outputs.critic_values is None:  # the target has no baseline, so value and advantage are fitted as a sum
            move = self.compute_regression_loss(outputs.values + outputs.action_outputs - batch["advantage"])
            return {"move": move, "total": move}
        move = self.compute_regression_loss(outputs.action_outputs - batch["advantage"])
        terms = self.compute_value_losses(outputs, batch)
        return terms | {"move": move, "total": terms["total"] + move}
