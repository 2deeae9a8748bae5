"""Construction of the model that a configuration names, with a check of a plug-in's interface."""

import torch
from torch import nn

from cardkit.errors import InputError
from cardkit.game import Game
from cardkit.layouts import WORD
from cluster.agents.algorithms import get_algorithm_class
from cluster.agents.models.history import get_history_encoder
from cluster.agents.models.inputs import get_input_sizes
from cluster.agents.models.interface import ModelInput, ModelOutput
from cluster.agents.models.network import Network
from cluster.config.plugins import is_plugin, load_plugin_class, parse_options
from cluster.config.settings import ModelConfig


def build_model(game: Game, config: ModelConfig) -> nn.Module:
    """Return a newly initialized model of `config` for `game`, on the CPU and in evaluation mode."""
    output_count = get_algorithm_class(config.update).outputs
    if not is_plugin(config.network):
        return Network(game, config, output_count).eval()
    model_class = load_plugin_class(config.network, nn.Module)
    options = parse_options(model_class, config.model_options, "model_options")
    model = model_class(game, config, output_count, *([] if options is None else [options])).eval()
    _check_interface(model, game, config, output_count)
    return model


@torch.no_grad()
def _check_interface(model: nn.Module, game: Game, config: ModelConfig, output_count: int) -> None:
    """Run `model` on 3 states with 5 actions, which also initializes lazy modules. Raises InputError on bad shapes."""
    if config.history != "none" and get_history_encoder(model) is None:
        raise InputError(f"history={config.history} needs a subclass of cluster.Network, and {config.network} is not")
    states, actions, hidden = (
        torch.zeros(row_count, bit_count // WORD, dtype=torch.int64)
        for row_count, bit_count in zip((3, 5, 3), get_input_sizes(game, config), strict=True)
    )
    history = None if config.history == "none" else torch.zeros(3, config.history_width)
    outputs = model(ModelInput(states, actions, torch.arange(5) // 2, hidden if config.critic else None, history))
    if not isinstance(outputs, ModelOutput):
        raise InputError(f"{config.network}: forward must return a cluster.ModelOutput, got {type(outputs).__name__}")
    expected_shapes = {"action_outputs": (5, output_count), "values": (3, 2)}
    for name, expected in (expected_shapes | ({"critic_values": (3, game.seats, 2)} if config.critic else {})).items():
        actual = None if (tensor := getattr(outputs, name)) is None else tuple(tensor.shape)
        if actual != expected:
            raise InputError(
                f"{config.network}: for 3 states and 5 actions, {name} must have shape {expected}, got {actual}"
                + ("; a model without a critic needs critic=false" if actual is None else "")
            )
