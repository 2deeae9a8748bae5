"""The loss of a minibatch. One forward pass gives both the predictions and the critic values for their targets."""

import torch
from torch import Tensor

from cluster.agents.algorithms.base import Batch, Method
from cluster.agents.models.history import HistoryEncoder
from cluster.agents.models.interface import ModelInput, ModelOutput
from cluster.training.sample_batch import RAGGED_COLUMNS


def build_model_input(sequences: Batch, encoder: HistoryEncoder | None, dtype: torch.dtype) -> ModelInput:
    """Return every row's state, with each sample's legal actions if they were recorded, or else each row's action."""
    hidden = sequences["hidden"] if sequences["hidden"].shape[1] else None
    history = None if encoder is None else _encode_history(sequences, encoder, dtype)
    if "candidates" not in sequences:
        return ModelInput(sequences["state"], sequences["move"], None, hidden, history, dtype)
    state_indices = torch.repeat_interleave(sequences["options"].long(), output_size=len(sequences["candidates"]))
    return ModelInput(sequences["state"], sequences["candidates"], state_indices, hidden, history, dtype)


def _encode_history(deals: Batch, encoder: HistoryEncoder, dtype: torch.dtype) -> Tensor:
    """Return the history before each row of `deals`, from one pass over their padded events."""
    events, is_terminal = deals["events"], deals["decisions"] > 0
    lengths, deal_indices = deals["decisions"][is_terminal], is_terminal.cumsum(0) - is_terminal.long()
    is_event = torch.arange(int(lengths.max()), device=events.device) < lengths[:, None]
    padded = events.new_zeros(*is_event.shape, events.shape[1]).index_put_((is_event,), events)
    return encoder(padded, dtype)[deal_indices, deals["seen"].long()]


def select_samples(algorithm: Method, outputs: ModelOutput, sequences: Batch) -> tuple[ModelOutput, Batch]:
    """Return the arguments of `algorithm.compute_loss`: the sample rows of `outputs` and `sequences`, with targets."""
    rows, has_critic = sequences["sample_rows"], algorithm.settings.critic
    critic_values = outputs.critic_values.float() if has_critic and outputs.critic_values is not None else None
    targets = algorithm.compute_targets(None if critic_values is None else critic_values.detach(), sequences)
    batch = {
        name: column if name in RAGGED_COLUMNS else column.index_select(0, rows)
        for name, column in {**sequences, **targets}.items()
        if name != "sample_rows"
    }
    action_outputs = outputs.action_outputs.float()
    return ModelOutput(
        action_outputs if "candidates" in sequences else action_outputs.index_select(0, rows),
        outputs.values.float().index_select(0, rows),
        None if critic_values is None else critic_values.index_select(0, rows),
    ), batch
