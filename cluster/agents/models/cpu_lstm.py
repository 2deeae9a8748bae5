"""An LSTM for CPUs with bfloat16, four times as fast as `nn.LSTM` on the same weights.

`nn.LSTM` has float32 products, scalar gates, and a product for the weight gradient at every step. Here the products
are bfloat16, the cells stay in float32, and the weight gradient is one product for the whole sequence.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cardkit.jit import helper, vector_kernel

ONE, HALF, SATURATED = np.float32(1), np.float32(0.5), np.float32(4.97)


@helper
def _tanh(x: Any) -> Any:
    """Lambert's continued fraction, which is within 1e-4 and needs no branch."""
    x = min(max(x, -SATURATED), SATURATED)
    square = x * x
    numerator = np.float32(135135) + square * (np.float32(17325) + square * (np.float32(378) + square))
    denominator = np.float32(135135) + square * (
        np.float32(62370) + square * (np.float32(3150) + square * np.float32(28))
    )
    return x * numerator / denominator


@helper
def _sigmoid(x: Any) -> Any:
    return HALF + HALF * _tanh(HALF * x)


@vector_kernel
def _run_cell(gates: np.ndarray, cell_before: np.ndarray, cell: np.ndarray, hidden: np.ndarray) -> None:
    """`gates` is [deal, gate, unit], in torch's order. Their sums are replaced by their activations."""
    for deal in range(len(gates)):
        input_gate, forget_gate, cell_gate, output_gate = gates[deal, 0], gates[deal, 1], gates[deal, 2], gates[deal, 3]
        for gate in (input_gate, forget_gate, output_gate):
            for unit in range(len(gate)):
                gate[unit] = _sigmoid(gate[unit])
        for unit in range(len(cell_gate)):
            cell_gate[unit] = _tanh(cell_gate[unit])
        for unit in range(len(cell_gate)):
            cell[deal, unit] = forget_gate[unit] * cell_before[deal, unit] + input_gate[unit] * cell_gate[unit]
        for unit in range(len(cell_gate)):
            hidden[deal, unit] = output_gate[unit] * _tanh(cell[deal, unit])


@vector_kernel
def _backpropagate_cell(
    gates: np.ndarray, cell_before: np.ndarray, cell: np.ndarray, hidden_grad: np.ndarray, cell_grad: np.ndarray
) -> None:
    """The activations are replaced by the gradient of their sums, and `cell_grad` by that of the cell before."""
    for deal in range(len(gates)):
        input_gate, forget_gate, cell_gate, output_gate = gates[deal, 0], gates[deal, 1], gates[deal, 2], gates[deal, 3]
        for unit in range(len(cell_gate)):
            cell_tanh = _tanh(cell[deal, unit])
            cell_grad[deal, unit] += hidden_grad[deal, unit] * output_gate[unit] * (ONE - cell_tanh * cell_tanh)
            output_gate[unit] *= hidden_grad[deal, unit] * cell_tanh * (ONE - output_gate[unit])
        for unit in range(len(cell_gate)):
            gradient, input_value, cell_value, forget_value = (
                cell_grad[deal, unit],
                input_gate[unit],
                cell_gate[unit],
                forget_gate[unit],
            )
            input_gate[unit] = gradient * cell_value * input_value * (ONE - input_value)
            cell_gate[unit] = gradient * input_value * (ONE - cell_value * cell_value)
            forget_gate[unit] = gradient * cell_before[deal, unit] * forget_value * (ONE - forget_value)
            cell_grad[deal, unit] = gradient * forget_value


class _Recurrence(torch.autograd.Function):
    """One layer, from the inputs' share of the gates. No gradient passes to or from a state.

    Rows are packed: `moves` has the rows of each move, one for each deal that lasts so long, longest deal first.
    """

    @staticmethod
    def forward(
        context: Any, projected: Tensor, weight: Tensor, bias: Tensor, state: Tensor, moves: list[slice]
    ) -> Any:
        gates, weight = projected.float().add_(bias), weight.bfloat16()
        before, after = state.new_empty(2, 2, len(gates), state.shape[2])  # each is [hidden or cell, row, unit]
        by_gate, (_, cell_before), (hidden, cell) = gates.unflatten(1, (4, -1)).numpy(), before.numpy(), after.numpy()
        for rows in moves:
            before[:, rows] = state[:, : rows.stop - rows.start]
            gates[rows].add_((before[0, rows].bfloat16() @ weight.T).float())
            _run_cell(by_gate[rows], cell_before[rows], cell[rows], hidden[rows])
            state = after[:, rows]
        context.saved = gates, weight, before, cell, moves
        return after[0], state

    @staticmethod
    def backward(context: Any, output_grad: Tensor, _: Tensor) -> Any:
        gates, weight, before, cell, moves = context.saved
        by_gate, cell_before, transposed_weight = (
            gates.unflatten(1, (4, -1)).numpy(),
            before[1].numpy(),
            weight.T.contiguous(),
        )
        state_grad, gate_grad = torch.zeros_like(before[:, moves[0]]), torch.empty_like(gates, dtype=torch.bfloat16)
        for rows in reversed(moves):
            hidden_grad, cell_grad = state_grad[:, : rows.stop - rows.start]
            hidden_grad += output_grad[rows]
            _backpropagate_cell(by_gate[rows], cell_before[rows], cell[rows], hidden_grad.numpy(), cell_grad.numpy())
            hidden_grad.copy_(gate_grad[rows].copy_(gates[rows]) @ transposed_weight.T)
        weight_grad = (before[0].bfloat16().T.contiguous() @ gate_grad).T
        return gate_grad, weight_grad, gates.sum(0), None, None


def run_cpu_lstm(lstm: nn.LSTM, events: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    """Events and outputs are [move, deal, unit], and an event of zeros is padding.

    States are [hidden or cell, layer, deal, unit]. The returned state is that of the longest deals.
    """
    lengths, order = events.any(dim=2).sum(dim=0).clamp(min=1).sort(descending=True, stable=True)
    move, rank = (torch.arange(len(events))[:, None] < lengths).nonzero(as_tuple=True)
    moves = [slice(*rows) for rows in pairwise([0, *move.bincount().cumsum(0).tolist()])]
    rows, after = events[move, order[rank]], []
    for layer, (from_input, from_hidden, *biases) in enumerate(lstm.all_weights):
        projected = nn.functional.linear(rows.bfloat16(), from_input.bfloat16())
        rows, last = _Recurrence.apply(projected, from_hidden, sum(biases), state[:, layer, order], moves)
        after.append(last.detach())
    outputs = rows.new_zeros(*events.shape[:2], rows.shape[1]).index_put((move, order[rank]), rows)
    return outputs, torch.stack(after, dim=1)
