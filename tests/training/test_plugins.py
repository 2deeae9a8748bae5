"""Plug-in models and algorithms, and their options."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import cluster
from cluster.agents.neural import NeuralAgent
from cluster.config.plugins import ALLOWED
from cluster.storage.run import Run

BOLTZMANN, GATED, HASTY, HUBER, MLP = (
    f"python:experiments.plugins:{name}" for name in ("Boltzmann", "Gated", "Hasty", "Huber", "Mlp")
)
SMALL = [
    f"--set={each}"
    for each in ("width=32", "move_width=16", "tables=64", "batch=256", "fitness_games=12", "yardstick=greedy")
]
MODELS = """
import torch
from torch import nn
import cluster


class Irregular(nn.Module):
    '''Lazy, convolutional, frozen, unused, parametrized and scalar parameters, and no critic.'''

    def __init__(self, game, config, output_count):
        super().__init__()
        self.convolution, self.entry = nn.Conv1d(1, 2, 64, stride=64), nn.LazyLinear(32)
        self.frozen, self.unused = nn.Linear(32, 32).requires_grad_(False), nn.Linear(32, 32)
        self.value = nn.utils.parametrizations.weight_norm(nn.Linear(32, 2))
        self.head, self.scale = nn.LazyLinear(output_count, bias=False), nn.Parameter(torch.tensor(0.1))

    def forward(self, inputs):
        trunk = self.frozen(self.entry(self.convolution(inputs.state_bits[:, None]).flatten(1)))
        outputs = self.scale * self.head(torch.cat((inputs.repeat_for_actions(trunk), inputs.action_bits), 1))
        return cluster.ModelOutput(outputs, self.value(trunk))


class WrongShape(Irregular):
    def forward(self, inputs):
        return super().forward(inputs)._replace(values=torch.zeros(len(inputs.states)))


class FormerLoss(cluster.DeepMonteCarlo):
    def loss(self, network, trunk, batch):
        raise NotImplementedError
"""


@pytest.fixture(autouse=True)
def plugin_module(monkeypatch, tmp_path):
    monkeypatch.setenv(ALLOWED, "")
    (tmp_path / "user_models.py").write_text(MODELS)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.fixture
def train_command(shangyou, tmp_path):
    return lambda *options, target="doudizhu": shangyou(
        "train", target, "--serial", f"--run-dir={tmp_path / 'run'}", *SMALL, *options
    )


def test_checkpoint_imports_only_named_plugins(shangyou, train_command, tmp_path):
    assert (
        train_command(
            "--deals=200", f"--set=update={BOLTZMANN}", f"--set=network={GATED}", f"--set=opponents=0.5 {HASTY}"
        ).status
        == 0
    )
    assert "agent/gate.weight" in Run.open(tmp_path / "run").best_agent().tensors
    duel = "eval", "doudizhu", tmp_path / "run", HASTY, "--deals", 2
    for run_command in (lambda: shangyou(*duel), lambda: train_command("--deals=300")):
        os.environ[ALLOWED] = ""
        result = run_command()
        assert result.status == 2 and "shangyou --plugin python:experiments.plugins:" in result.err
    assert shangyou("--plugin", BOLTZMANN, "--plugin", GATED, *duel).status == 0


def test_plain_module_learns_and_plays_deterministically(train_tiny):
    run = train_tiny(
        network=MLP, model_options={"dropout": 0.2}, rules="cardplay", deals=6000, width=64, learning_rate=0.006
    )
    checkpoint, choices = run.best_agent(), cluster.Environment("doudizhu", 64).choices
    agent = NeuralAgent.of(checkpoint)
    assert agent.model.trunk[3].p == 0.2
    assert checkpoint.tensors["agent/trunk.1.num_batches_tracked"] == checkpoint.about.counters.updates
    assert np.array_equal(agent.assess(choices).preference, agent.assess(choices).preference)
    assert cluster.duel("doudizhu", agent, "greedy", 500, "cardplay")["win_rate"] > 0.53


def test_only_learner_model_is_in_training_mode(training_setup):
    cluster.allow_plugins(MLP)
    setup = training_setup(network=MLP)
    assert setup.learner.model.training and not any(module.training for module in setup.rollout.model.modules())


@pytest.mark.parametrize("update", ["dmc", "ppo"])
def test_irregular_module_trains_and_resumes(train_tiny, update):
    settings = {"network": "python:user_models:Irregular", "critic": False, "update": update}
    before, after = (train_tiny(deals=deals, **settings).latest_state().group("learner") for deals in (200, 400))
    changed = {name.partition(".")[0] for name in before if not np.array_equal(before[name], after[name])}
    assert changed - {"unused"} == {"convolution", "entry", "value", "head", "scale"}


def test_options_are_validated_stored_and_merged_on_resume(train_command, tmp_path):
    (file := tmp_path / "settings.toml").write_text(
        f'game = "doudizhu"\nupdate = "{HUBER}"\nnetwork = "{MLP}"\n[algorithm_options]\nhuber_delta = 2'
    )
    assert train_command("--deals=50", target=file).status == 0
    settings = Run.open(tmp_path / "run").settings
    assert (settings.algorithm_options, settings.model_options) == ({"huber_delta": 2.0}, {"dropout": 0.1})
    assert (
        train_command(
            "--deals=100", "--set=algorithm_options.huber_delta=0.5", "--set=model_options.dropout=0.10"
        ).status
        == 0
    )
    assert Run.open(tmp_path / "run").journal.of_kind("launch")[-1]["changed"] == {
        "deals": 100,
        "algorithm_options": {"huber_delta": 0.5},
    }
    assert "cannot change model_options" in train_command("--set=model_options.dropout=0.3").err


def test_algorithm_reads_own_options(training_setup, loss_arguments):
    cluster.allow_plugins(HUBER)
    algorithm, outputs, batch = loss_arguments(
        training_setup(update=HUBER, algorithm_options={"huber_delta": "0.01"}), 200
    )
    expected = nn.functional.huber_loss(outputs.action_outputs, batch["advantage"], delta=0.01)
    torch.testing.assert_close(algorithm.compute_loss(outputs, batch)["move"], expected)


def test_sweep_varies_option(shangyou, tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    options = (
        "--serial",
        "--deals=20",
        "--seeds=1",
        "--test-deals=2",
        f"--run-dir={tmp_path / 'sweep'}",
        "--json",
        *SMALL,
    )
    result = shangyou(
        "sweep", "doudizhu", f"--set=update={HUBER}", "--vary=algorithm_options.huber_delta=0.5,2", *options
    )
    runs = (Run.open(Path(row["runs"][0])) for row in json.loads(result.out)["rows"])
    assert {run.settings.algorithm_options["huber_delta"] for run in runs} == {0.5, 2}


@pytest.mark.parametrize(
    ("assignments", "cause"),
    [
        ([f"update={HASTY}"], "not a subclass"),
        ([f"network={HASTY}"], "not a subclass"),
        ([f"update={HUBER}", "algorithm_options.huber_delta=-1"], "huber_delta = '-1'"),
        ([f"update={HUBER}", "algorithm_options.delta=1"], "declares huber_delta"),
        (["model_options.dropout=0.1"], "no plug-in in use declares options"),
        (["model_options=3"], "model_options.NAME=VALUE"),
        ([f"network={MLP}", "history=lstm"], "needs a subclass of cluster.Network"),
        (["network=python:user_models:Irregular"], "needs critic=false"),
        (["network=python:user_models:WrongShape"], "values must have shape (3, 2), got (3,)"),
        (["update=python:user_models:FormerLoss"], "define compute_loss"),
    ],
)
def test_bad_plugin_gets_one_message_and_writes_nothing(train_command, tmp_path, assignments, cause):
    result = train_command("--deals=10", *(f"--set={assignment}" for assignment in assignments))
    assert (result.status, result.err.count("\n")) == (2, 1) and cause in result.err and not (tmp_path / "run").exists()
