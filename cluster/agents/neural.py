"""An agent that selects actions with a model."""

from copy import copy
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from cardkit.game import Game
from cardkit.tables import Choices, Tables
from cluster.agents.algorithms import get_algorithm_class
from cluster.agents.base import Assessment
from cluster.agents.certainty import with_proofs
from cluster.agents.model_factory import build_model
from cluster.agents.models.history import HistoryCache, get_history_encoder
from cluster.agents.models.inputs import encode_choices
from cluster.agents.models.interface import ModelInput, ModelOutput
from cluster.agents.models.torch_utils import CPU, create_autocast_context, disable_onednn, select_dtype, to_device
from cluster.agents.models.weights import load_weights
from cluster.config.settings import SCORE, WIN, ModelConfig, Objective
from cluster.games import load_game
from cluster.storage.checkpoint import Checkpoint

MAX_SMALL_BATCH = 32  # tables; up to this many, float32 without oneDNN is fastest


def _to_numpy(tensor: Tensor) -> np.ndarray:
    return tensor.float().cpu().numpy()


class NeuralAgent:
    """Plays `game` for `objective` with a model of `config`, in evaluation mode."""

    def __init__(
        self,
        game: Game,
        config: ModelConfig,
        objective: Objective,
        device: torch.device = CPU,
        precision: str = "auto",
    ) -> None:
        self.game, self.objective, self.config = game, objective, config
        self._algorithm = get_algorithm_class(config.update)
        self._device, self._dtype = device, select_dtype(precision, device)
        self.model = build_model(game, config).to(device).requires_grad_(False)
        self._history_caches: WeakKeyDictionary[Tables, HistoryCache] = WeakKeyDictionary()

    @classmethod
    def of(cls, checkpoint: Checkpoint, device: torch.device = CPU, precision: str = "auto") -> Self:
        """Return the agent that `checkpoint` stores."""
        about = checkpoint.about
        agent = cls(load_game(about.game), about.shape, about.reward, device, precision)
        load_weights(agent.model, checkpoint.group("agent"))
        return agent

    def copy_with_objective(self, objective: Objective) -> Self:
        """Return an agent that shares this one's model and plays for `objective`."""
        agent = copy(self)
        agent.objective = objective
        return agent

    def choose(self, choices: Choices) -> np.ndarray:
        return choices.best(self.assess(choices).preference)

    def assess(self, choices: Choices) -> Assessment:
        return with_proofs(choices, self.guess(choices), self.objective)

    def guess(self, choices: Choices) -> Assessment:
        """Return the model's assessment of `choices`, without the prover."""
        return self._build_assessment(choices, self._run_model(choices))

    def choose_with_critic_values(self, choices: Choices) -> tuple[np.ndarray, np.ndarray]:
        """Return the chosen actions, and the critic's values as [table, seat from the one on turn, output].

        The critic reads every hand, so `choices` must be of tables whose hidden hands were sampled.
        """
        outputs = self._run_model(choices, to_device(choices.reveal(), self._device))
        assert outputs.critic_values is not None
        assessment = with_proofs(choices, self._build_assessment(choices, outputs), self.objective)
        return choices.best(assessment.preference), _to_numpy(outputs.critic_values)

    def _build_assessment(self, choices: Choices, outputs: ModelOutput) -> Assessment:
        values, action_outputs = _to_numpy(outputs.values), _to_numpy(outputs.action_outputs)
        action_values = self._algorithm.compute_action_values(values.repeat(choices.counts, axis=0), action_outputs)
        return Assessment(
            chance_to_win=np.clip((action_values[:, WIN] + 1) / 2, 0, 1),
            expected_score=action_values[:, SCORE] * choices.field("stake").repeat(choices.counts),
            preference=self._algorithm.compute_preferences(action_outputs, self.objective),
        )

    def _run_model(self, choices: Choices, hidden: Tensor | None = None) -> ModelOutput:
        is_small = len(choices.tables.rows) <= MAX_SMALL_BATCH
        dtype = torch.float32 if is_small else self._dtype
        arrays = *encode_choices(choices, self.config), np.arange(len(choices)).repeat(choices.counts)
        states, actions, state_indices = (to_device(array, self._device) for array in arrays)
        with disable_onednn() if is_small else create_autocast_context(dtype, self._device):
            history = self._encode_history(choices, dtype)
            return self.model(ModelInput(states, actions, state_indices, hidden, history, dtype))

    def _encode_history(self, choices: Choices, dtype: torch.dtype) -> Tensor | None:
        if (encoder := get_history_encoder(self.model)) is None:
            return None
        if choices.tables not in self._history_caches:
            self._history_caches[choices.tables] = HistoryCache(encoder, len(choices.tables.rows))
        return self._history_caches[choices.tables].encode_new_events(choices.tables, choices.rows, dtype)
