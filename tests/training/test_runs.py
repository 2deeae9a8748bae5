import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from threading import Event

import numpy as np
import pytest

from cardkit.errors import InputError
from cardkit.tables import Tables
from cluster import load_agent
from cluster.agents.algorithms.dmc import DeepMonteCarlo
from cluster.agents.model_factory import build_model
from cluster.agents.neural import NeuralAgent
from cluster.config.reading import read_target, validate
from cluster.config.settings import TrainingConfig
from cluster.playing.calibration import calibrate
from cluster.playing.duel import duel
from cluster.runtime.gpu import GpuProbe
from cluster.runtime.programs import SHANGYOU
from cluster.storage.checkpoint import write_checkpoint
from cluster.storage.records import read_deals
from cluster.storage.run import MirrorState, Run
from cluster.training import runtimes, serial
from cluster.training.launch import train
from cluster.training.memory_estimate import estimate_parameter_count
from cluster.training.run_controller import RunController, schedule_next_evaluation
from cluster.training.runtimes import SerialRuntime
from cluster.training.status import get_status
from experiments.processes import free_port

ROOT = Path(__file__).parents[2]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


def test_a_short_run_really_learns_and_knows_its_chances(game, trained):
    agent = load_agent(game.name, trained(game.name).path)
    assert duel(game, game.rules("cardplay"), agent, load_agent(game.name, "greedy"), 500, 0).win_rate.clearly_above(
        0.6
    )
    found = calibrate(game, game.rules(), agent, 1500, 0)
    for calibration in found.values():
        assert calibration.error < 0.12 * np.ptp(calibration.actual)
    assert np.ptp(found["chance_to_win"].actual) > 0.5


def test_a_serial_run_repeats_from_its_seed(train_tiny):
    first, again, other = (
        train_tiny(name, deals=1500, seed=seed, threads=2, fitness_every=700)
        for name, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    weights = [run.latest_state().tensors["agent/entry.weight"] for run in (first, again, other)]
    assert (weights[0] == weights[1]).all() and (weights[0] != weights[2]).any()
    assert get_status(first)["fitness"] == get_status(again)["fitness"] and get_status(first)["deals"] == 1500


def test_groups_that_take_turns_learn_and_do_not_wait_for_a_fitness_test(train_tiny, monkeypatch):
    released, real = Event(), serial.evaluate_checkpoint

    def slow(*given):
        assert released.wait(60)
        return real(*given)

    def note(controller, report, record_metrics=RunController.record_metrics):
        record_metrics(controller, report)
        if controller.counters.deals > 3000:
            released.set()

    monkeypatch.setattr(serial, "evaluate_checkpoint", slow)
    monkeypatch.setattr(RunController, "record_metrics", note)
    fitness = {"fitness_every": 500, "fitness_games": 300}
    run = train_tiny(groups=3, tables=768, threads=2, deals=7000, learning_rate=0.01, rules="cardplay", **fitness)
    first, *_, last = get_status(run)["fitness"]
    assert first["deals"] < 2000 and last["deals"] == 7000 and last["win_rate"] > 0.5 > first["win_rate"]


def test_a_new_run_on_a_gpu_gets_a_network_to_suit_it(train_tiny, monkeypatch, tmp_path):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    monkeypatch.setattr(runtimes, "probe_gpu", lambda: GpuProbe(memory=8 << 30))
    monkeypatch.setattr(SerialRuntime, "run_training", lambda *_: None)
    run = train({"game": "guandan", "trace": 0.7}, tmp_path / "large", serial=True)
    stored = Run.open(run.path).settings
    assert (stored.width, stored.layers, stored.move_width, stored.learning_rate, stored.trace) == (
        768,
        4,
        384,
        0.0015,
        0.7,
    )
    own = train({"game": "guandan", "width": 256}, tmp_path / "own", serial=True).settings
    assert (own.width, own.layers, own.move_width, own.fitness_games) == (256, 1, 64, 8000)
    with pytest.raises(InputError, match=r"the GPU has 8\.6"):
        train({"game": "guandan", "width": 4096, "layers": 12, "batch": 32768}, tmp_path / "huge", serial=True)


def test_a_serial_run_imports_neither_ray_nor_mlflow(tmp_path):
    script = (
        "import sys, pathlib; from cluster.training.launch import train;"
        "train(dict(game='doudizhu', deals=50, tables=64, fitness_games=12), pathlib.Path('run'), serial=True);"
        "print(sorted({'ray', 'mlflow', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "['torch']\n"


def test_help_imports_nothing_heavy():
    script = "import sys, cluster.cli.main; print({'numpy', 'numba', 'torch', 'ray', 'mlflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_same_budget_changes_nothing_and_a_larger_one_extends(train_tiny, shangyou):
    run = train_tiny(deals=600)
    states = contents(run.path / "state")
    assert contents(train_tiny(deals=600).path / "state") == states
    found = json.loads(shangyou("status", train_tiny(deals=1000).path, "--json").out)
    assert [fitness["deals"] for fitness in found["fitness"]] == [600, 1000]
    assert found["decisions"] > found["choices"] > found["deals"] == 1000
    assert found["decisions_per_s"] == found["decisions"] / found["train_seconds"]


def test_a_run_recovers_from_one_bad_loss(train_tiny, monkeypatch):
    calls, real = iter(range(10**6)), DeepMonteCarlo.compute_loss

    def loss(*given):
        terms = real(*given)
        return terms | {"total": terms["total"] * (np.nan if next(calls) == 10 else 1)}

    monkeypatch.setattr(DeepMonteCarlo, "compute_loss", loss)
    state = train_tiny(deals=2000).latest_state()
    assert state.about.counters.deals == 2000 and next(calls) > state.about.counters.updates > 10
    assert all(np.isfinite(array).all() for array in state.tensors.values())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["guandan", "--set", "tabels=3"], "did you mean 'tables'"),
        (["guandan", "--set", "tables=-3"], "tables = '-3'"),
        (["guandan", "--set", "learning_rate=nan"], "learning_rate"),
        (["guandan", "--set", "history=gru"], "'none', 'lstm' or 'attention'"),
        (["guandan", "--set", "rules=standard"], "no rules 'standard'"),
        (["guandan", "--set", "tables"], "KEY=VALUE"),
        (["guandan", "--minutes", "0"], "minutes"),
        (["guandan", "--from", "greedy"], "not `pretrained`, a run directory"),
        (["guandan", "--address", "auto"], "no --address"),
        (["guandan", "--set=batch=1048576", "--set=buffer=4096"], "need at least"),
        (["guandan", "--from", "~nobody_x/a"], "a user that this machine does not have"),
        (["guandan", "--from", "a" * 300], "too long"),
        (["doudizhu", "--set", "game=guandan"], "contradicts"),
        (["doudizhu", "--minutes", "5", "--set", "minutes=50"], "contradicts"),
        (["poker"], "neither a game"),
        (["missing.toml"], "cannot read"),
    ],
)
def test_a_bad_request_gets_one_message_and_writes_nothing(shangyou, tmp_path, arguments, cause):
    result = shangyou("train", *arguments, "--serial", "--run-dir", tmp_path / "run")
    assert (result.status, result.err.count("\n"), list(tmp_path.iterdir())) == (2, 1, []) and cause in result.err


def test_an_address_where_nothing_listens_is_refused_at_once(tmp_path):
    for address, cause in (
        (f"127.0.0.1:{free_port()}", "no Ray cluster answers"),
        ("http://127.0.0.1:1", "job submit"),
    ):
        command = *SHANGYOU, "train", "guandan", "--address", address, "--run-dir", tmp_path / "run"
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 2 and cause in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_directory_that_is_not_this_runs_is_left_alone(shangyou, train_tiny, tmp_path):
    run = train_tiny(deals=10)
    before = contents(tmp_path)
    assert "holds a doudizhu run" in shangyou("train", "guandan", "--serial", "--run-dir", run.path).err
    assert "holds other files" in shangyou("train", "guandan", "--serial", "--run-dir", tmp_path).err
    assert "plays doudizhu, not guandan" in shangyou("eval", "guandan", run.path, "greedy").err
    assert contents(tmp_path) == before


def test_a_job_is_refused_a_directory_that_would_vanish(shangyou, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}")
    result = shangyou("train", "guandan", "--serial", "--run-dir", tmp_path / "runtime_resources" / "x" / "runs")
    assert result.status == 2 and "durable" in result.err


def test_the_listed_settings_are_the_defaults_and_read_back_as_windows_saves_them(shangyou, tmp_path):
    (tmp_path / "all.toml").write_text(shangyou("settings").out, encoding="utf-8-sig", newline="\r\n")
    assert dict(validate(read_target(str(tmp_path / "all.toml")))) == dict(validate({"game": "guandan"}))
    assert all(field.description for field in TrainingConfig.model_fields.values())


@pytest.mark.parametrize("path", sorted(ROOT.glob("experiments/*.toml")), ids=lambda path: path.name)
def test_the_experiment_files_are_valid(path):
    assert validate(read_target(str(path))).game in path.name


def test_fitness_is_spaced_ever_wider():
    settings = validate({"game": "guandan"})
    assert [schedule_next_evaluation(settings, last) for last in (0, 10_000, 1_000_000)] == [10_000, 35_000, 1_150_000]


def test_retention_keeps_the_best_the_latest_and_what_mlflow_lacks(train_tiny):
    run = train_tiny(deals=1, keep=2)
    (test,) = run.journal.of_kind("fitness")
    for deals in range(2, 9):
        write_checkpoint(run.agent_file(deals), run.best_agent())
        run.journal.add([test | {"deals": deals, "is_best": deals == 2}])
    for mirrored, kept in ((4, [2, 5, 6, 7, 8]), (8, [2, 7, 8])):
        run.save_mirror_state(MirrorState(tracking_uri="", run_id="", deals=mirrored))
        run.prune_agents()
        assert sorted(int(path.stem) for path in run.path.glob("checkpoints/*")) == kept


def test_a_line_cut_short_costs_the_journal_only_that_line(train_tiny):
    run = train_tiny(deals=10)
    with (run.path / "journal.jsonl").open("a") as journal:
        journal.write('{"kind": "fit')
    assert [found["deals"] for found in train_tiny(deals=20).journal.of_kind("fitness")] == [10, 20]


def test_no_changed_byte_of_the_journal_stops_status_or_costs_more_than_its_line(train_tiny):
    run = train_tiny(deals=10)
    path, entries = run.path / "journal.jsonl", len(run.journal.entries())
    whole = path.read_bytes()
    for place in np.random.default_rng(0).choice(len(whole), 300, replace=False):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        assert get_status(run)["deals"] == 10 and len(run.journal.entries()) >= entries - 2  # a line's end joins two


@pytest.mark.parametrize("lost", ["journal.jsonl", "mlflow.json"])
def test_a_run_goes_on_after_a_file_is_emptied(train_tiny, lost):
    run = train_tiny(deals=300, record_share=1)
    (run.path / lost).write_text("")
    assert get_status(run)["deals"] == 300
    found = get_status(train_tiny(deals=600))
    assert found["deals"] == 600 and Path(found["best"]).exists()
    decks = [tuple(row["hands"]) for path in run.path.glob("records/*") for row in read_deals(path)]
    assert len(set(decks)) == len(decks) >= 600


def test_the_estimate_of_a_network_is_close_and_never_above_it(game, tiny_settings):
    settings = tiny_settings(game.name, width=512, layers=2, move_width=256, history="lstm")
    real = sum(parameter.numel() for parameter in build_model(game, settings.shape).parameters())
    assert 0.8 * real < estimate_parameter_count(settings) <= real


@pytest.mark.parametrize(
    ("change", "cause"), [({"format": 99}, "newer Shangyou"), ({"features": 99}, "of the features")]
)
def test_a_checkpoint_of_another_version_is_refused(train_tiny, tmp_path, change, cause):
    agent = train_tiny(deals=10).best_agent()
    write_checkpoint(tmp_path / "other", replace(agent, about=agent.about.model_copy(update=change)))
    with pytest.raises(InputError, match=cause):
        load_agent("doudizhu", tmp_path / "other")
    with pytest.raises(InputError, match="not a checkpoint"):
        load_agent("doudizhu", __file__)


def test_a_run_directory_of_format_1_still_opens_plays_alike_and_resumes(game, tmp_path):
    run = Run.open(Path(shutil.copytree(ROOT / "tests/data" / f"run-1-{game.name}", tmp_path / "run")))
    agent = NeuralAgent.of(run.best_agent(), precision="float32")
    tables, said = Tables.dealt(game, game.notation.read_start(next(read_deals(run.path / "deal.parquet")))), []
    while len(choices := tables.advance()):
        said.append(agent.guess(choices).expected_score.sum())
        choices.play(choices.offsets[1:] - 1)
    np.testing.assert_allclose(said, json.loads((run.path / "said.json").read_text()), atol=1e-3, rtol=1e-4)
    assert get_status(train({"game": game.name, "deals": 320}, run.path, serial=True))["deals"] == 320
