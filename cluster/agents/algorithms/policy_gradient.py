"""The policy gradient: an action's log-probability is raised in proportion to its advantage."""

import numpy as np
import torch
from torch import Tensor

from cluster.agents.algorithms.base import Batch, Method
from cluster.agents.algorithms.legal_actions import LegalActions
from cluster.agents.models.interface import ModelOutput
from cluster.config.settings import OUTPUT_OF, Objective


class PolicyGradient(Method):
    title = "a policy gradient"
    outputs = 1  # a logit
    columns = ("candidates", "pick", "log_probability")

    @staticmethod
    def compute_preferences[Array: (np.ndarray, Tensor)](outputs: Array, objective: Objective) -> Array:
        return outputs[:, 0]

    @staticmethod
    def compute_action_values(values: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Return the state's `values`: a policy has no value for each action."""
        return values

    def explore(
        self, preferences: Tensor, candidates: LegalActions, is_opening: Tensor, generator: torch.Generator
    ) -> dict[str, Tensor]:
        """Sample from the softmax, as the argmax under Gumbel noise."""
        uniform = torch.rand(len(preferences), generator=generator, device=preferences.device)
        action_indices = candidates.best(preferences - (-uniform.log()).log())
        log_probability = candidates.log_softmax(preferences)[candidates.action_offsets + action_indices]
        return {"pick": action_indices, "log_probability": log_probability}

    def evaluate_policy(self, outputs: ModelOutput, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return, for each sample, the current log-probability of its recorded action and the policy's entropy."""
        actions = LegalActions(batch["options"], len(outputs.action_outputs))
        log_probabilities = actions.log_softmax(outputs.action_outputs[:, 0])
        recorded = log_probabilities[actions.action_offsets + batch["pick"]]
        entropy_terms = -log_probabilities.exp() * log_probabilities
        return recorded, torch.zeros_like(recorded).index_add(0, actions.state_indices, entropy_terms)

    def compute_loss(self, outputs: ModelOutput, batch: Batch) -> dict[str, Tensor]:
        settings, advantage = self.settings, batch["advantage"]
        if settings.baseline and not settings.critic:
            advantage = advantage - outputs.values.detach()
        log_probability, entropies = self.evaluate_policy(outputs, batch)
        # Truncated importance weights correct for the updates since the action was sampled.
        importance = (log_probability.detach() - batch["log_probability"]).exp().clamp(max=1)
        policy = -(importance * advantage[:, OUTPUT_OF[settings.reward]] * log_probability).mean()

        terms, entropy = self.compute_value_losses(outputs, batch), entropies.mean()
        total = terms["total"] + policy - settings.entropy * entropy
        return terms | {"policy": policy, "entropy": entropy, "total": total}
