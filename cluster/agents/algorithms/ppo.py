"""Proximal policy optimization on the samples of largest absolute advantage, regularized towards uniform play."""

import torch
from torch import Tensor

from cluster.agents.algorithms.base import Batch
from cluster.agents.algorithms.policy_gradient import PolicyGradient
from cluster.agents.models.interface import ModelOutput
from cluster.config.settings import OUTPUT_OF

CLIP_RANGE = 0.2
KL_WEIGHT = 0.1  # of the divergence from the behaviour policy
ENTROPY_DECAY_UPDATES, ENTROPY_DECAY_POWER = 100, 0.3  # the entropy weight falls as (1 + updates / first) ** -second
ADVANTAGE_TRACE = 0.5  # below the `trace` of the value targets: more bias, less variance


class ProximalPolicyOptimization(PolicyGradient):
    title = "PPO"

    def compute_targets(self, critic_values: Tensor | None, sequences: Batch) -> dict[str, Tensor]:
        short = self.compute_lambda_targets(critic_values, sequences, min(ADVANTAGE_TRACE, self.settings.trace))
        return super().compute_targets(critic_values, sequences) | {"advantage": short["advantage"]}

    def compute_loss(self, outputs: ModelOutput, batch: Batch) -> dict[str, Tensor]:
        settings = self.settings
        advantage = batch["advantage"] if settings.critic else batch["advantage"] - outputs.values.detach()
        advantage = advantage[:, OUTPUT_OF[settings.reward]]
        kept = advantage.abs().topk(max(1, round(settings.kept_share * len(advantage))), sorted=False).indices
        advantage = advantage[kept] / (advantage[kept].square().mean().sqrt() + 1e-6)

        log_probability, entropies = self.evaluate_policy(outputs, batch)
        log_ratio = (log_probability - batch["log_probability"])[kept]
        ratio = log_ratio.clamp(max=3).exp()
        policy = -torch.minimum(ratio * advantage, ratio.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE) * advantage).mean()
        divergence, entropy = (ratio - 1 - log_ratio).mean(), entropies[kept].mean()
        entropy_weight = settings.uniform_pull * (1 + self.updates / ENTROPY_DECAY_UPDATES) ** -ENTROPY_DECAY_POWER

        terms = self.compute_value_losses(outputs, batch)
        total = terms["total"] + policy + KL_WEIGHT * divergence - entropy_weight * entropy
        return terms | {"policy": policy, "drift": divergence, "entropy": entropy, "total": total}
