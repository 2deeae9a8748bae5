"""The device's part of a self-play step. It copies nothing to the host, so it never blocks."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from cluster.agents.algorithms import get_algorithm_class
from cluster.agents.algorithms.legal_actions import LegalActions
from cluster.agents.model_factory import build_model
from cluster.agents.models.interface import ModelInput
from cluster.agents.models.torch_utils import create_autocast_context, select_dtype
from cluster.config.plugins import is_plugin
from cluster.config.settings import TrainingConfig
from cluster.games import load_game
from cluster.training.compilation import should_compile


class InferenceBatch(NamedTuple):
    """One choice at each table of a group."""

    states: Tensor
    history: Tensor | None
    is_opening: Tensor
    action_counts: Tensor
    actions: Tensor  # the features of the legal actions, and then padding
    action_count: int  # without the padding


def _compute_action_outputs(model: nn.Module, inputs: ModelInput) -> Tensor:
    return model(inputs).action_outputs.float()


class InferencePolicy:
    """The behaviour policy: its own copy of the model, in evaluation mode, and the algorithm's exploration."""

    def __init__(self, settings: TrainingConfig, device: torch.device, seed: int) -> None:
        self.device, self.dtype = device, select_dtype(settings.precision, device)
        self.algorithm = get_algorithm_class(settings.update)(settings)
        self.model = build_model(load_game(settings.game), settings.shape).to(device).requires_grad_(False)
        if not is_plugin(settings.network):  # a plug-in may use its weights outside autocast
            for name, module in self.model.named_children():
                module.to(torch.float32 if name == "history" else self.dtype)
        self._generator = torch.Generator(None if device.type == "meta" else device).manual_seed(seed)
        self._is_compiled = should_compile(settings, device)
        self._compute_outputs = torch.compile(_compute_action_outputs) if self._is_compiled else _compute_action_outputs

    @torch.no_grad()
    def select_actions(self, batch: InferenceBatch) -> dict[str, Tensor]:
        """Return the algorithm's columns for each table: the action index `pick`, and the features as `move`."""
        legal_actions = LegalActions(batch.action_counts, batch.action_count)
        state_indices = nn.functional.pad(legal_actions.state_indices, (0, len(batch.actions) - batch.action_count))
        if self._is_compiled:  # otherwise the second action count would compile again
            torch._dynamo.maybe_mark_dynamic(batch.actions, 0)
            torch._dynamo.maybe_mark_dynamic(state_indices, 0)
        inputs = ModelInput(batch.states, batch.actions, state_indices, None, batch.history, self.dtype)
        with create_autocast_context(self.dtype, self.device):
            outputs = self._compute_outputs(self.model, inputs)[: batch.action_count]
        preferences = self.algorithm.compute_preferences(outputs, self.algorithm.settings.reward)
        columns = self.algorithm.explore(preferences, legal_actions, batch.is_opening, self._generator)
        return columns | {"move": batch.actions.index_select(0, legal_actions.action_offsets + columns["pick"])}
