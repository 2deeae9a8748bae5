"""One learner: its schedule, updates, checkpoints and optimizer."""

from collections import deque
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector

from cluster import load_agent
from cluster.agents.algorithms import ALGORITHMS
from cluster.agents.models.torch_utils import CPU
from cluster.agents.models.weights import export_weights
from cluster.agents.neural import NeuralAgent
from cluster.errors import DivergedError
from cluster.games import load_game
from cluster.playing.duel import duel
from cluster.storage.checkpoint import Counters
from cluster.training import batch_sizing
from cluster.training.batch_sizing import size_buffer, size_cpu_rollout
from cluster.training.config_resolution import GPU_NETWORK
from cluster.training.learning import input_centering
from cluster.training.learning.input_centering import SAMPLE_STRIDE, InputCentering
from cluster.training.learning.learner import FINAL_RATE_FRACTION, Learner, compute_learning_rate
from cluster.training.learning.optimizer import orthogonalize_matrices
from cluster.training.learning.worker import LearnerWorker
from cluster.training.replay_buffer import ReplaySample
from cluster.training.rollout_config import RolloutConfig
from cluster.training.selfplay.inference import InferenceBatch, InferencePolicy
from cluster.training.selfplay.rollout import Rollout

META = torch.device("meta")  # its tensors have no values, so a copy to the host or a data-dependent shape fails


def create_worker(settings, has_rollout=True, should_stop=lambda: False):
    size = size_cpu_rollout(settings)
    config = size_buffer(settings, [size], gpu_count=0)
    return LearnerWorker(
        settings, None, CPU, config, RolloutConfig(size) if has_rollout else None, should_stop=should_stop
    ), config


def test_learning_rate_decays_over_second_half(tiny_settings):
    settings, counters = tiny_settings(learning_rate=1), Counters(updates=1000)
    assert [compute_learning_rate(settings, spent, counters) for spent in (0, 0.5, 0.75, 1)] == [
        1,
        1,
        0.5,
        FINAL_RATE_FRACTION,
    ]


def test_microbatches_give_same_update_as_whole_batch(tiny_settings, monkeypatch):
    settings, weights = (
        tiny_settings(precision="float32", optimiser="adam", batch=1536, segment=24, learning_rate=0.05),
        [],
    )
    monkeypatch.setattr(input_centering, "SAMPLE_STRIDE", 1)
    for max_size in (1536, 384):
        monkeypatch.setattr(batch_sizing, "MAX_MICROBATCH_SIZE", max_size)
        worker, config = create_worker(settings)
        initial = parameters_to_vector(worker.learner.model.parameters())
        counters = worker.run_round(config, 0).counters
        assert counters.choices == 1536 * counters.updates > 0
        weights.append(parameters_to_vector(worker.learner.model.parameters()))
    assert (weights[0] - weights[1]).norm() < 0.01 * (weights[0] - initial).norm()


def test_stop_request_ends_update_between_microbatches(tiny_settings, monkeypatch):
    monkeypatch.setattr(batch_sizing, "MAX_MICROBATCH_SIZE", 384)
    worker, config = create_worker(
        tiny_settings(batch=1536, segment=24),
        should_stop=lambda: worker.learner.gradients.flat.any() or worker.learner.counters.updates,
    )
    counters = worker.run_round(config, 0).counters
    assert (counters.updates, counters.choices) == (1, 384)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"critic": False},
        {"history": "lstm", "history_width": 16},
        {"reward": "win"},
        {
            "history": "attention",
            "history_width": 16,
            "teammate": True,
            "style": True,
            "opponents": "0.5 anyone styled",
        },
        {"game": "guandan", "network": "flat", "critic": False, "bomb_bonus": 0.1},
    ],
)
def test_every_model_fits_batch_and_updates_every_weight(training_setup, changes):
    setup = training_setup(learning_rate=0.01, trace=1, **changes)
    initial, losses = export_weights(setup.learner.model), []
    while len(losses) < 12 or setup.learner.counters.updates < 60:
        losses.append(setup.run_epoch(256)["total"])
    assert losses[-1] < 0.7 * losses[0]
    assert all((initial[name] != array).any() for name, array in export_weights(setup.learner.model).items())


@pytest.mark.parametrize("update", ALGORITHMS)
def test_targets_follow_current_critic(training_setup, loss_arguments, update):
    setup = training_setup(update=update, trace=0)
    before = loss_arguments(setup, 480)[2]
    with torch.no_grad():
        setup.learner.model.critic.output.bias[1::2] += 0.5  # of the win, for every seat
    shifts = (loss_arguments(setup, 480)[2]["return"] - before["return"])[..., 1]
    expected = torch.where(before["decisions"] > 0, 0, 0.5)[:, None].expand_as(shifts)
    torch.testing.assert_close(shifts, expected, atol=1e-5, rtol=0)


def train_with_delay(settings, delay):
    """Return the final agent and policy lag of a run in which each batch arrives `delay` batches late."""
    worker, config = create_worker(settings, has_rollout=False)
    rollout, in_transit = Rollout(settings, RolloutConfig(size_cpu_rollout(settings)), CPU), deque()

    def take_sample(version, *_):
        while len(in_transit) <= delay:
            rollout.load_policy(export_weights(worker.learner.model), version)
            in_transit.append(rollout.collect_batch().map_columns(np.asarray))
        return ReplaySample([in_transit.popleft()], 0, 0)

    lags = []
    while worker.learner.counters.deals < settings.deals:
        lags.append(worker.run_round(config, 0, take_sample).gauges.get("policy_lag/deals", 0))
    return NeuralAgent.of(worker.learner.create_checkpoint()), max(lags)


def test_delayed_run_learns_as_well_as_undelayed_run(tiny_settings):
    sizes = {"width": 64, "move_width": 32, "tables": 256, "segment": 12, "batch": 512}
    settings, game = tiny_settings(rules="cardplay", deals=12_000, learning_rate=0.006, **sizes), load_game("doudizhu")
    (undelayed, short_lag), (delayed, long_lag) = (train_with_delay(settings, delay) for delay in (0, 6))
    rules = game.rules("cardplay")
    assert long_lag > short_lag + 400
    assert duel(game, rules, undelayed, load_agent(game.name, "greedy"), 500, 0).win_rate.clearly_above(0.6)
    assert duel(game, rules, delayed, undelayed, 3000, 0).win_rate.mean > 0.46  # with the actor's critic values, 0.45


def test_restored_learner_continues_exactly(training_setup):
    setup = training_setup()
    setup.run_epoch(1024)
    learners = setup.learner, Learner(setup.settings, setup.learner.create_checkpoint())
    for learner in learners:
        setup.run_epoch(1024, learner)
    expected, actual = (learner.create_checkpoint() for learner in learners)
    assert actual.about == expected.about
    torch.testing.assert_close(actual.tensors, expected.tensors, atol=0, rtol=0)


def test_reused_samples_count_once(training_setup):
    setup = training_setup()
    setup.run_epoch(1024)
    first = setup.learner.counters
    setup.run_epoch(1024, batch=setup.batch._replace(is_reused=True))
    assert first.deals > 0 and setup.learner.counters == first.plus(updates=first.updates)


def test_checkpoint_agent_is_moving_average(training_setup):
    setup = training_setup(average_over=4)
    while setup.learner.counters.updates < 32:
        setup.run_epoch(256)
    before = setup.learner.create_checkpoint().tensors
    setup.run_epoch(setup.batch.sample_count)
    after = setup.learner.create_checkpoint().tensors
    expected = 0.75 * before["agent/entry.weight"] + 0.25 * after["learner/entry.weight"]
    np.testing.assert_allclose(after["agent/entry.weight"], expected, atol=1e-6)


def test_non_finite_loss_raises_diverged_error(training_setup):
    setup = training_setup()
    setup.batch.columns["stake"][7] = np.nan
    with pytest.raises(DivergedError):
        setup.run_epoch(1024)
    setup.rollout.load_policy(export_weights(setup.learner.model), 0)
    assert setup.rollout.collect_batch().sample_count  # even with such weights, every action is legal


def test_update_has_static_shapes_and_no_host_copy(game, training_setup):
    setup = training_setup(game=game.name)
    learner = Learner(setup.settings.model_copy(update=GPU_NETWORK | {"precision": "float32"}), device=META)
    minibatches = setup.list_minibatches(480, setup.batch.map_columns(lambda column: column.to(META)))
    assert (
        len({tuple(tensor.shape for tensor in each.columns.values()) for each in minibatches}) == 1 < len(minibatches)
    )
    learner.accumulate_gradients(minibatches[0])
    learner.apply_gradients(0.1)
    assert learner.counters.updates == 1


@pytest.mark.parametrize("update", ALGORITHMS)
def test_inference_has_no_host_copy(game, tiny_settings, update):
    settings, words = tiny_settings(game.name, update=update, precision="float32", **GPU_NETWORK), game.features.words

    def empty(*shape, dtype=torch.int64):
        return torch.empty(shape, dtype=dtype, device=META)

    batch = InferenceBatch(
        empty(100, words.state), None, empty(100, dtype=torch.bool), empty(100), empty(1024, words.move), 1000
    )
    columns = InferencePolicy(settings, META, 0).select_actions(batch)
    assert (columns["pick"].shape, columns["move"].shape, columns["pick"].device) == ((100,), (100, words.move), META)


def test_centered_step_equals_adam_step_on_zero_mean_inputs():
    torch.manual_seed(0)
    layer, reference = torch.nn.Linear(6, 3), torch.nn.Linear(6, 3)
    inputs, targets, centering = torch.rand(64, 6), torch.randn(64, 3), InputCentering(layer)
    mean = inputs[::SAMPLE_STRIDE].mean(0)
    reference.load_state_dict({"weight": layer.weight, "bias": layer.bias + layer.weight @ mean})

    def center_layer():
        return centering.center_parameters(list(centering.drain_means().values()))

    for module, features, wrap_step in ((layer, inputs, center_layer), (reference, inputs - mean, nullcontext)):
        optimizer = torch.optim.Adam(module.parameters(), 0.1)
        for _ in range(5):
            optimizer.zero_grad()
            (module(features) - targets).square().mean().backward()
            with wrap_step():
                optimizer.step()
    torch.testing.assert_close(layer(inputs), reference(inputs - mean))


@pytest.mark.parametrize("shape", [(32, 96), (96, 32)])
def test_muon_keeps_singular_vectors_and_equalizes_singular_values(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    values = left.T @ orthogonalize_matrices(left * torch.logspace(0, -1.5, 32) @ right, torch.float32) @ right.T
    assert 0.6 < values.diagonal().min() < values.diagonal().max() < 1.25
    torch.testing.assert_close(values, values.diagonal().diag(), atol=1e-3, rtol=0)


def test_batched_muon_matches_single_matrices():
    class OffCpu(torch.Tensor):
        is_cpu = False

    torch.manual_seed(0)
    stack = torch.randn(3, 48, 32) * torch.tensor([1, 10, 100])[:, None, None]
    batched = orthogonalize_matrices(stack.as_subclass(OffCpu), torch.float32).as_subclass(torch.Tensor)
    torch.testing.assert_close(batched, orthogonalize_matrices(stack, torch.float32), atol=1e-4, rtol=0)
