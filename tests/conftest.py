import gzip
import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from filelock import FileLock

from cardkit.tables import Tables
from cluster.agents.algorithms import get_algorithm_class
from cluster.agents.models.torch_utils import CPU
from cluster.agents.models.weights import export_weights
from cluster.cli.main import main
from cluster.config.reading import validate
from cluster.games import GAMES, load_game
from cluster.storage.run import Run
from cluster.training.batch_sizing import size_cpu_rollout
from cluster.training.launch import train
from cluster.training.learning.learner import Learner
from cluster.training.learning.loss import build_model_input, select_samples
from cluster.training.learning.minibatches import MinibatchQueue
from cluster.training.rollout_config import RolloutConfig
from cluster.training.selfplay.rollout import Rollout

for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "RAY_ADDRESS"):  # the user's own servers
    os.environ.pop(name, None)

TINY = {"width": 32, "layers": 1, "move_width": 16, "tables": 256, "batch": 1024, "fitness_games": 24, "threads": 1}
TINY |= {"yardstick": "greedy"}  # far cheaper than a network


@pytest.fixture(params=GAMES)
def game(request):
    return load_game(request.param)


@pytest.fixture
def with_other_hidden_hands():
    """A copy of some tables in which every hand but that of the seat on turn comes from another deal."""
    rng = np.random.default_rng(99)

    def swap(tables):
        game, other = tables.game, Tables.holding(tables.game, tables.state.copy())
        strangers = Tables.dealt(game, game.draw(game.rules(), len(other.rows), rng)).state
        hidden = np.arange(game.seats) != tables.state["turn"][:, None]
        other.state["hands"][hidden] = strangers["hands"][hidden]
        other.state["start"]["deck"] = strangers["start"]["deck"]
        return other

    return swap


@pytest.fixture
def conformance():
    if "SHANGYOU_CONFORMANCE_DIR" not in os.environ:
        pytest.skip("SHANGYOU_CONFORMANCE_DIR is not set")
    return Path(os.environ["SHANGYOU_CONFORMANCE_DIR"])


@pytest.fixture
def conformance_lines(conformance):
    return lambda name: [json.loads(line) for line in gzip.decompress((conformance / name).read_bytes()).splitlines()]


@pytest.fixture
def shangyou(monkeypatch, capsys):
    """Run the command in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["shangyou", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=ended.value.code, out=out, err=err)

    return run


@pytest.fixture
def tiny_settings():
    return lambda game="doudizhu", **changes: validate({"game": game, **TINY, **changes})


@pytest.fixture
def training_setup(tiny_settings):
    """A new learner, a rollout with its weights, a batch in which deals end, and helpers to update on that batch."""

    def create_setup(**changes):
        settings = tiny_settings(**{"tables": 128} | changes)
        learner, rollout = Learner(settings), Rollout(settings, RolloutConfig(size_cpu_rollout(settings)), CPU)
        rollout.load_policy(export_weights(learner.model), 0)
        while (batch := rollout.collect_batch()).deal_count < settings.tables / 8:
            pass

        def list_minibatches(size, batch=batch):
            queue = MinibatchQueue()
            queue.add_batch(batch)
            return list(iter(lambda: queue.sample_count >= size and queue.pop_minibatch(size), False))

        def run_epoch(size, learner=learner, batch=batch, rate=settings.learning_rate):
            for minibatch in list_minibatches(size, batch):
                learner.accumulate_gradients(minibatch)
                learner.apply_gradients(rate)
            learner.synchronize_counters(0)
            return learner.drain_losses()

        parts = {"settings": settings, "learner": learner, "rollout": rollout, "batch": batch}
        return SimpleNamespace(**parts, list_minibatches=list_minibatches, run_epoch=run_epoch)

    return create_setup


@pytest.fixture
def loss_arguments():
    """The algorithm of a `training_setup`, and its loss's arguments for one minibatch, in float32."""

    def compute_arguments(setup, size):
        algorithm, sequences = (
            get_algorithm_class(setup.settings.update)(setup.settings),
            setup.list_minibatches(size)[0].columns,
        )
        outputs = setup.learner.model(build_model_input(sequences, None, torch.float32))
        return algorithm, *select_samples(algorithm, outputs, sequences)

    return compute_arguments


@pytest.fixture
def train_tiny(tmp_path):
    return lambda name="run", **changes: train({"game": "doudizhu", **TINY, **changes}, tmp_path / name, serial=True)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A short serial run of each game, made when first asked for, and shared by the test processes."""
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    quick = {
        "width": 96,
        "layers": 1,
        "move_width": 64,
        "tables": 512,
        "batch": 768,
        "fitness_games": 600,
        "yardstick": "greedy",
        "threads": 1,
    }

    def run_of(game):
        with FileLock(folder / f"{game}.lock"):
            if Run.exists(folder / game):
                return Run.open(folder / game)
            deals = {"guandan": 4000, "doudizhu": 15_000}[game]
            return train({"game": game, "deals": deals, **quick}, folder / game, serial=True)

    return run_of
