"""Conversion between a model's state and the arrays that checkpoints and actors exchange."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

NEW_LAYER_SCALE = 1e-3  # at exactly 0, a ReLU would pass no gradient
Weights = dict[str, np.ndarray]


def export_weights(model: nn.Module) -> Weights:
    """Return a host copy of the parameters and persistent buffers of `model`."""
    return {name: tensor.to("cpu", copy=True).contiguous().numpy() for name, tensor in model.state_dict().items()}


def load_weights(model: nn.Module, weights: Mapping[str, np.ndarray]) -> None:
    """Copy `weights` into `model`, in place and cast to its dtypes."""
    model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def load_smaller_weights(model: nn.Module, smaller: Mapping[str, np.ndarray]) -> None:
    """Make `model` compute the same function as a model that is no larger and has the weights `smaller`.

    New units keep their random inputs and feed no old unit. A new residual layer starts near the identity. Any other
    tensor that `smaller` lacks, or that does not fit, keeps its initial value.
    """
    weights = export_weights(model)
    for name, array in weights.items():
        source = smaller.get(name)
        if source is not None and np.less_equal(source.shape, array.shape).all():
            region = tuple(map(slice, source.shape))
            array[region[:1]] = 0
            array[region] = source
        elif name.startswith("layers."):
            array *= NEW_LAYER_SCALE
    load_weights(model, weights)
