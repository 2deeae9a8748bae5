"""The CUDA path. These tests also run on Python 3.12 with torch 2.11, without Ray or MLflow."""

import pytest
import torch

from cluster.agents.loading import load_agent
from cluster.config.plugins import ALLOWED
from cluster.playing.duel import duel
from cluster.training.batch_sizing import RolloutSize, size_buffer
from cluster.training.launch import train
from cluster.training.learning.cuda_graph import EAGER_CALL_COUNT
from cluster.training.learning.learner import Learner
from cluster.training.learning.learner_group import LearnerGroup
from cluster.training.learning.worker import LearnerWorker
from cluster.training.rollout_config import RolloutConfig

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
GPU = torch.device("cuda")
MLP = "python:experiments.plugins:Mlp"
VARIANTS = [
    {},
    {"compile": False},
    {"critic": False},
    {"history": "lstm"},
    {"history": "attention", "compile": False},
    {"update": "ppo"},
    {"opponents": "0.5 planner", "compile": False},
]


def run_worker_rounds(settings, group, round_count=2):
    size = RolloutSize(3, 256, 2)
    config = size_buffer(settings, [size], gpu_count=1)
    worker = LearnerWorker(settings, None, GPU, config, RolloutConfig(size), group)
    metrics = [worker.run_round(config, 0) for _ in range(round_count)][-1]
    assert metrics.counters.deals > 0 and metrics.gauges["loss/total"] > 0
    return worker.learner.create_checkpoint()


@pytest.mark.parametrize("changes", VARIANTS, ids=str)
def test_gpu_losses_match_cpu_losses(training_setup, changes):
    setup = training_setup(precision="float32", learning_rate=1e-3, **changes)
    gpu_learner, gpu_batch = Learner(setup.settings, device=GPU), setup.batch.map_columns(lambda column: column.to(GPU))
    while gpu_learner.counters.updates < 4 * EAGER_CALL_COUNT:
        assert setup.run_epoch(480, gpu_learner, gpu_batch) == pytest.approx(setup.run_epoch(480), rel=0.02, abs=2e-3)
    assert Learner(setup.settings, gpu_learner.create_checkpoint(), GPU).counters == setup.learner.counters


@pytest.mark.parametrize("changes", [*VARIANTS[1:], {"network": MLP}], ids=str)
def test_worker_trains_on_own_tables(tiny_settings, monkeypatch, changes):
    monkeypatch.setenv(ALLOWED, MLP)
    assert run_worker_rounds(tiny_settings(**{"compile": False} | changes), LearnerGroup()).about.counters.updates > 100


def test_nccl_collectives_between_graphs_preserve_weights(tiny_settings, tmp_path):
    expected = run_worker_rounds(tiny_settings(), LearnerGroup())
    group = LearnerGroup.join(tmp_path / "store", 0, 1, "127.0.0.1", GPU)
    try:
        actual = run_worker_rounds(tiny_settings(), group)
    finally:
        group.close()
    assert actual.about == expected.about
    torch.testing.assert_close(actual.tensors, expected.tensors)


def test_default_run_trains_large_network(game, tmp_path):
    run = train({"game": game.name, "minutes": 0.3}, tmp_path / "run", serial=True)
    agents = load_agent(game.name, run.path), load_agent(game.name, "planner")
    assert run.settings.width == 768 and duel(game, game.rules("cardplay"), *agents, 300, 0).win_rate.clearly_above(0.5)
