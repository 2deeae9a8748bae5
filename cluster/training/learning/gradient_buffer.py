"""The one tensor that learners all-reduce in an update."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

ALIGNMENT = 4  # elements; vectorized CUDA kernels need 16 bytes


class GradientBuffer:
    """`flat` is [sample count, gradient of each parameter, input mean of each centered layer].

    Gradients and means are summed with their sample counts as weights, so microbatches and learners may differ in size.
    """

    def __init__(self, parameters: Sequence[nn.Parameter], mean_widths: Sequence[int]) -> None:
        sizes = [1, *(parameter.numel() for parameter in parameters), *mean_widths]
        padded_sizes = [size + -size % ALIGNMENT for size in sizes]
        self.flat = parameters[0].new_zeros(sum(padded_sizes))
        self._sample_count, *views = (
            part[:size] for part, size in zip(self.flat.split(padded_sizes), sizes, strict=True)
        )
        for parameter, view in zip(parameters, views[: len(parameters)], strict=True):
            parameter.grad = view.view_as(parameter)
        self.means = views[len(parameters) :]

    def accumulate_gradients(self, loss: Tensor, means: Mapping[int, Tensor], sample_count: int) -> None:
        """Add the gradients of `loss` and the input `means`, which are averages over `sample_count` samples."""
        (loss * sample_count).backward()
        if means:
            torch._foreach_add_([self.means[index] for index in means], list(means.values()), alpha=sample_count)
        self._sample_count += sample_count

    def normalize_sums(self) -> None:
        """Turn the weighted sums into averages."""
        self.flat /= self._sample_count.clone()
