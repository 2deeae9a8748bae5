from pathlib import Path

import numpy as np
import pytest
import torch

from cardkit.tables import Tables
from cluster.agents.model_factory import build_model
from cluster.agents.models.cpu_lstm import run_cpu_lstm
from cluster.agents.models.history import HistoryCache
from cluster.agents.models.torch_utils import relu, unpack_bits, unpack_by_shifts
from cluster.agents.models.weights import export_weights, load_smaller_weights
from cluster.agents.neural import NeuralAgent
from cluster.storage.checkpoint import read_checkpoint

ROOT = Path(__file__).parents[2]


def test_the_cheap_operations_equal_torchs():
    torch.manual_seed(0)
    values, upstream = torch.randn(50, 8).bfloat16().requires_grad_(), torch.randn(50, 8).bfloat16()
    assert torch.equal(relu(values), values.relu())
    assert torch.equal(*(torch.autograd.grad(result, values, upstream)[0] for result in (relu(values), values.relu())))


@pytest.mark.parametrize("unpacking", [unpack_bits, unpack_by_shifts])
def test_words_unpack_lowest_bit_first(unpacking):
    words = torch.tensor([[5, -(2**63), 77]])[:, :2]
    assert unpacking(words, torch.float32).tolist() == [[float(bit in (0, 2, 127)) for bit in range(128)]]


def test_the_quick_lstm_has_torchs_outputs_and_gradients():
    torch.manual_seed(0)
    lstm, state = torch.nn.LSTM(128, 32, 2), torch.randn(2, 2, 5, 32)
    lasts = (torch.arange(40)[:, None] < torch.tensor([10, 40, 25, 40, 1]))[..., None]
    events, upstream = (torch.rand(40, 5, 128) < 0.2) * lasts * 4.0, torch.randn(40, 5, 32) * lasts
    ours, theirs = run_cpu_lstm(lstm, events, state)[0], lstm(events, tuple(state))[0]
    torch.testing.assert_close(ours, theirs * lasts, atol=0.01, rtol=0)
    gradients = (torch.autograd.grad(outputs, [*lstm.parameters()], upstream) for outputs in (ours, theirs))
    assert all((one - other).norm() < 0.02 * other.norm() for one, other in zip(*gradients, strict=True))


@pytest.mark.parametrize(
    ("history", "dtype", "slack"),
    [("lstm", torch.float32, 1e-5), ("lstm", torch.bfloat16, 5e-3), ("attention", torch.float32, 1e-5)],
)
def test_the_history_kept_between_moves_equals_one_pass_over_the_deal(game, tiny_settings, history, dtype, slack):
    encoder = build_model(game, tiny_settings(history=history, history_layers=2, history_width=16).shape).history
    rng, tables, kept = np.random.default_rng(0), Tables(game, 6), HistoryCache(encoder, 6)
    for _ in range(2):  # the second deals must not remember the first
        tables.begin(tables.rows, game.draw(game.rules(), 6, rng))
        while len(choices := tables.advance()):
            events, _ = tables.events(choices.rows[:1], np.zeros(1, int))
            whole = encoder(torch.tensor(np.pad(events, ((0, 1), (0, 0))))[None], torch.float32)[0, -2]
            torch.testing.assert_close(
                kept.encode_new_events(tables, choices.rows, dtype)[0], whole, atol=slack, rtol=0
            )
            choices.play(choices.any(rng))


def test_a_grown_network_starts_by_computing_the_same(game, tiny_settings):
    shapes = tiny_settings(teammate=True), tiny_settings(teammate=True, width=48, layers=3, move_width=32)
    small, large = (NeuralAgent(game, settings.shape, "score") for settings in shapes)
    load_smaller_weights(large.model, export_weights(small.model))
    choices = Tables.dealt(game, game.draw(game.rules(), 20, np.random.default_rng(0))).advance()
    ours, theirs = (agent.assess(choices).preference for agent in (small, large))
    assert ours.std() > 1e-4
    np.testing.assert_allclose(ours, theirs, atol=0.02 * ours.std())


def test_older_weights_get_zeros_for_newer_features():
    checkpoint = read_checkpoint(ROOT / "tests/data/run-1-guandan/state/000000000300.safetensors")
    readers = [array for name, array in checkpoint.tensors.items() if name.endswith("advantage.from_features.weight")]
    grown = [array for array in readers if array.ndim]
    assert checkpoint.about.features == 2 and len(grown) == 4  # the agent's, the learner's, and Adam's two
    assert all(array.shape[1] == 4 * 64 and array[:, :192].any() and not array[:, 192:].any() for array in grown)
