"""λ-returns along one chain through the steps of all seats at a table."""

from collections.abc import Mapping

import torch
from torch import Tensor


def compute_lambda_returns(values: Tensor, sequences: Mapping[str, Tensor], traces: Tensor, max_length: int) -> Tensor:
    """Return G[t] = (1 - λ[t + 1]) V[t + 1] + λ[t + 1] G[t + 1] for each row of `sequences`.

    G is the outcome in a row that ends a deal, and V in a bootstrap row. Every sequence ends with one of those and has
    at most `max_length` rows. `traces` is λ by row. `values` and the result are [row, seat from the one on turn,
    (score in the row's stakes, win)].
    """
    seats, scores, stakes = sequences["seat"].long(), sequences["scores"], sequences["stake"]
    units = torch.stack((stakes, torch.ones_like(stakes)), -1)[:, None]
    values = _rotate_seats(values * units, -seats)
    is_terminal, is_bootstrap = sequences["decisions"][:, None, None] > 0, sequences["is_bootstrap"][:, None, None]
    next_traces = traces.roll(-1)[:, None, None]

    # G[t] = returns[t] + weights[t] G[t + shift], so each pass doubles the horizon.
    returns = torch.where(is_bootstrap, values, (1 - next_traces) * values.roll(-1, 0))
    returns = torch.where(is_terminal, torch.stack((scores, scores.sign()), -1), returns)
    weights, shift = torch.where(is_terminal | is_bootstrap, 0, next_traces), 1
    while shift < max_length:
        returns, weights = returns.addcmul(weights, returns.roll(-shift, 0)), weights * weights.roll(-shift, 0)
        shift *= 2
    return _rotate_seats(returns, seats) / units


def _rotate_seats(values: Tensor, shifts: Tensor) -> Tensor:
    """Return `values[row, (seat + shifts[row]) % seat_count]` for each row and seat."""
    seats = (torch.arange(values.shape[1], device=values.device) + shifts[:, None]) % values.shape[1]
    return values.gather(1, seats[..., None].expand_as(values))
