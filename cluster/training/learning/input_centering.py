"""Optimizer steps in coordinates where each linear layer's input has zero mean.

Bits and ReLU outputs are never negative, so Adam moves all weights of a unit in the same direction, and within minutes
most of the first layer is dead. Centering changes the coordinates of the step alone: the model computes the same
function, and inference pays nothing.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from cluster.agents.models.heads import Head

SAMPLE_STRIDE = 8  # rows; an approximate mean works as well


def _is_trainable(tensor: Tensor | None) -> bool:
    return isinstance(tensor, nn.Parameter) and tensor.requires_grad


class InputCentering:
    """Centers each linear layer of `model` that has a trainable weight and a trainable bias to absorb the shift."""

    def __init__(self, model: nn.Module) -> None:
        biases = {layer: layer.bias for layer in model.modules() if isinstance(layer, nn.Linear)}
        biases |= {head.from_features: head.from_trunk.bias for head in model.modules() if isinstance(head, Head)}
        self._biases = {
            layer: bias for layer, bias in biases.items() if _is_trainable(layer.weight) and _is_trainable(bias)
        }
        self.input_widths = [layer.in_features for layer in self._biases]
        self._means: dict[int, Tensor] = {}
        for index, layer in enumerate(self._biases):
            self._register_hook(index, layer)

    def _register_hook(self, index: int, layer: nn.Linear) -> None:
        def record_mean(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            rows = inputs[0].detach().reshape(-1, inputs[0].shape[-1])[::SAMPLE_STRIDE]
            self._means[index] = rows.float().sum(0) / max(1, len(rows))

        layer.register_forward_pre_hook(record_mean)

    def drain_means(self) -> dict[int, Tensor]:
        """Return the input means of the layers that ran since the previous call, by index in `input_widths`."""
        means, self._means = self._means, {}
        return means

    @contextmanager
    def center_parameters(self, means: Sequence[Tensor]) -> Iterator[None]:
        """Wrap the optimizer's step. Inside, each layer is W (x - mean) + b."""
        layers = list(zip(self._biases.items(), means, strict=True))
        with torch.no_grad():
            for (layer, bias), mean in layers:
                assert layer.weight.grad is not None and bias.grad is not None
                layer.weight.grad.addr_(bias.grad, mean, alpha=-1)
                bias.addmv_(layer.weight, mean)
            yield
            for (layer, bias), mean in layers:
                bias.addmv_(layer.weight, mean, alpha=-1)
