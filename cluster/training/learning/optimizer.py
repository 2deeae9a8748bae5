"""Muon for the matrices, and Adam for the other parameters.

Muon equalizes the singular values of a matrix's momentum, so rare features are learned as fast as common ones.
`torch.optim.Muon` takes ten times as long on an Arm CPU, where only the plain bfloat16 product is fast.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from cluster.agents.models.weights import Weights

MOMENTUM, WEIGHT_DECAY = 0.9, 0.05
NEWTON_SCHULZ, ITERATION_COUNT = (3.4445, -4.775, 2.0315), 4  # the quintic that pushes singular values towards 1
ADAM_STEP_RMS = 0.2  # Adam's typical step over the learning rate; Muon's step is scaled to match
MIN_MUON_WIDTH = 16  # output layers are narrower, and are left to Adam


def orthogonalize_matrices(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """Return an approximately orthogonal matrix with the singular vectors of each of `matrices`, in `dtype`."""
    if matrices.ndim == 3 and matrices.is_cpu:  # a CPU has no fast batched product
        return torch.stack([orthogonalize_matrices(matrix, dtype) for matrix in matrices])
    if matrices.shape[-2] > matrices.shape[-1]:
        return orthogonalize_matrices(matrices.mT.contiguous(), dtype).mT
    linear, cubic, quintic = NEWTON_SCHULZ
    result = (matrices / (matrices.norm(dim=(-2, -1), keepdim=True) + 1e-12)).to(dtype)
    for _ in range(ITERATION_COUNT):
        gram = result @ result.mT
        factor = (gram @ gram).mul_(quintic).add_(gram, alpha=cubic)
        factor.diagonal(dim1=-2, dim2=-1).add_(linear)
        result = factor @ result
    return result


class Optimizer:
    """The learning rate and the state are tensors that are updated in place, so that a CUDA graph can replay a step."""

    def __init__(self, parameters: Mapping[str, nn.Parameter], uses_muon: bool, dtype: torch.dtype) -> None:
        self._parameters, self._dtype = parameters, dtype
        self.learning_rate = next(iter(parameters.values())).new_zeros(())
        names_by_shape: dict[torch.Size, list[str]] = defaultdict(list)
        self._adam_names: list[str] = []
        for name, parameter in parameters.items():
            is_matrix = uses_muon and parameter.ndim == 2 and min(parameter.shape) >= MIN_MUON_WIDTH
            (names_by_shape[parameter.shape] if is_matrix else self._adam_names).append(name)
        self._stacks = [
            (names, self.learning_rate.new_zeros(len(names), *shape)) for shape, names in names_by_shape.items()
        ]
        self._state: dict[str, dict[str, Tensor]] = {  # the keys are tensor groups in checkpoints
            "muon_momentum": {
                name: momentum for names, stack in self._stacks for name, momentum in zip(names, stack, strict=True)
            },
            "adam_exp_avg": {name: torch.zeros_like(parameters[name]) for name in self._adam_names},
            "adam_exp_avg_sq": {name: torch.zeros_like(parameters[name]) for name in self._adam_names},
            "adam_step": {name: torch.zeros_like(self.learning_rate) for name in self._adam_names},
        }

    @torch.no_grad()
    def step(self) -> None:
        self._step_adam()
        decay = 1 - self.learning_rate * WEIGHT_DECAY
        for names, momenta in self._stacks:
            gradients = torch.stack(self._get_gradients(names))
            momenta.lerp_(gradients, 1 - MOMENTUM)
            directions = orthogonalize_matrices(gradients.lerp_(momenta, MOMENTUM), self._dtype).float()
            steps = directions * (self.learning_rate * ADAM_STEP_RMS * max(momenta.shape[1:]) ** 0.5)
            for name, step in zip(names, steps, strict=True):
                self._parameters[name].mul_(decay).sub_(step)

    def export_state(self) -> dict[str, Weights]:
        """Return a host copy of the state, by checkpoint group."""
        return {
            group: {name: tensor.to("cpu", copy=True).numpy() for name, tensor in tensors.items()}
            for group, tensors in self._state.items()
        }

    def load_state(self, saved: Mapping[str, np.ndarray]) -> None:
        """Load a checkpoint's tensors, `saved`. The state of a parameter whose optimizer changed starts at zero."""
        for group, tensors in self._state.items():
            for name, tensor in tensors.items():
                tensor.copy_(torch.tensor(saved.get(f"{group}/{name}", 0)))

    def _get_gradients(self, names: list[str]) -> list[Tensor]:
        return [cast(Tensor, self._parameters[name].grad) for name in names]

    def _step_adam(self) -> None:
        adam(
            params=[self._parameters[name] for name in self._adam_names],
            grads=self._get_gradients(self._adam_names),
            exp_avgs=[*self._state["adam_exp_avg"].values()],
            exp_avg_sqs=[*self._state["adam_exp_avg_sq"].values()],
            max_exp_avg_sqs=[],
            state_steps=[*self._state["adam_step"].values()],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=0.0 if self.learning_rate.is_meta else self.learning_rate,  # the meta kernel takes only a float
            weight_decay=0,
            eps=1e-8,
            maximize=False,
        )
