"""Reductions over each state's legal actions, with no device-to-host copy."""

import torch
from torch import Tensor


class LegalActions:
    """The layout of `total` concatenated actions, `action_counts[i]` of them in state i.

    An action index counts from the first action of its own state.
    """

    def __init__(self, action_counts: Tensor, total: int) -> None:
        self.action_counts = action_counts.long()
        self.action_offsets = self.action_counts.cumsum(0) - self.action_counts
        self.state_indices = torch.repeat_interleave(self.action_counts, output_size=total)

    def best(self, ratings: Tensor) -> Tensor:
        """Return each state's first action index of maximal `ratings`. It is in range even if they are NaN."""
        indices = torch.arange(len(ratings), device=ratings.device)
        is_best = ratings == self._reduce_by_state(ratings, "amax")[self.state_indices]
        first_best = self._reduce_by_state(torch.where(is_best, indices, len(ratings)), "amin")
        return torch.minimum(first_best - self.action_offsets, self.action_counts - 1)

    def any(self, draws: Tensor) -> Tensor:
        """Return a uniform action index for each state, from its `draws` in [0, 1)."""
        return torch.minimum((draws * self.action_counts).long(), self.action_counts - 1)

    def log_softmax(self, logits: Tensor) -> Tensor:
        """Return the log-softmax of `logits` within each state."""
        logits = logits - self._reduce_by_state(logits.detach(), "amax")[self.state_indices]
        sums = logits.new_zeros(len(self.action_counts)).index_add(0, self.state_indices, logits.exp())
        return logits - sums.log().index_select(0, self.state_indices)

    def _reduce_by_state(self, values: Tensor, reduction: str) -> Tensor:
        result = values.new_empty(len(self.action_counts))
        return result.scatter_reduce_(0, self.state_indices, values, reduction, include_self=False)
