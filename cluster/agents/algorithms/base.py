"""The interface of a learning algorithm. docs/python.md lists the keys and shapes of a `Batch`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from cluster.agents.algorithms.legal_actions import LegalActions
from cluster.agents.algorithms.returns import compute_lambda_returns
from cluster.agents.models.interface import ModelOutput
from cluster.config.plugins import parse_options
from cluster.config.settings import OUTPUT_OF, Objective, TrainingConfig

SECONDARY_OUTPUT_WEIGHT = 0.25  # of the score when the reward is the win, and the reverse
VALUE_WEIGHT = 0.1  # the target of one seat's value has high variance, which would dominate the trunk's gradient

Batch = Mapping[str, Tensor]


class Method(ABC):
    """An algorithm: the meaning of a model's action outputs, exploration, targets and loss."""

    title: ClassVar[str]
    outputs: ClassVar[int]  # of the model, for each action
    columns: ClassVar[tuple[str, ...]]  # recorded for the loss: `move` or `candidates`, and keys that `explore` returns

    def __init__(self, settings: TrainingConfig) -> None:
        self.settings = settings
        self.options: Any = parse_options(type(self), settings.algorithm_options, "algorithm_options")
        self.updates = 0  # the learner sets it before each update

    @staticmethod
    @abstractmethod
    def compute_preferences[Array: (np.ndarray, Tensor)](outputs: Array, objective: Objective) -> Array:
        """Return a rating for each row of the action `outputs`. An agent plays the highest."""

    @staticmethod
    @abstractmethod
    def compute_action_values(values: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Return each action's expected score and win, [actions, 2], from its state's `values` and its `outputs`."""

    @abstractmethod
    def explore(
        self, preferences: Tensor, candidates: LegalActions, is_opening: Tensor, generator: torch.Generator
    ) -> dict[str, Tensor]:
        """Return each state's action index in self-play as `pick`, with any other [states, ...] column to record."""

    def compute_targets(self, critic_values: Tensor | None, sequences: Batch) -> dict[str, Tensor]:
        """Return the `return` and the `advantage` of every row of `sequences`, from the current `critic_values`."""
        return self.compute_lambda_targets(critic_values, sequences, self.settings.trace)

    def compute_lambda_targets(self, critic_values: Tensor | None, sequences: Batch, trace: float) -> dict[str, Tensor]:
        """Return `compute_targets` for λ = `trace`. Without a critic, the return is the deal's outcome."""
        settings, scores = self.settings, sequences["scores"]
        if critic_values is None:
            critic_values, trace = scores.new_zeros(*scores.shape, 2), 1.0
        traces = torch.where(sequences["is_learned"], trace, 1.0)  # the critic does not model an opponent's policy
        max_length = len(scores) if settings.needs_whole_deals else settings.segment + 1
        returns = compute_lambda_returns(critic_values, sequences, traces, max_length)
        bonus = settings.bomb_bonus * sequences["is_critical_bomb"][:, None]
        return {"return": returns, "advantage": returns[:, 0] - critic_values[:, 0] + bonus}

    @abstractmethod
    def compute_loss(self, outputs: ModelOutput, batch: Batch) -> dict[str, Tensor]:
        """Return the loss terms by name, each a mean over `batch`, with the `total` that is minimized."""

    def compute_regression_loss(self, errors: Tensor) -> Tensor:
        """Return the mean square of `errors`, [..., 2], with most weight on the output that `reward` selects."""
        primary = OUTPUT_OF[self.settings.reward]
        squares = errors.square().flatten(0, -2).mean(0)
        return squares[primary] + SECONDARY_OUTPUT_WEIGHT * squares[1 - primary]

    def compute_value_losses(self, outputs: ModelOutput, batch: Batch) -> dict[str, Tensor]:
        """Return the losses of the `value` and of any `critic`, and their weighted `total`."""
        terms = {"value": self.compute_regression_loss(outputs.values - batch["return"][:, 0])}
        if outputs.critic_values is not None:
            terms["critic"] = self.compute_regression_loss(outputs.critic_values - batch["return"])
        return terms | {"total": VALUE_WEIGHT * terms["value"] + terms.get("critic", 0)}
