"""Files written by commit a0cb322 must keep working. Never regenerate them; tests/data/README.md describes them."""

import json
import lzma
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import pytest
import safetensors.numpy
from mlflow import MlflowClient
from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

import cluster
from cardkit.tables import Tables
from cluster.games import GAMES, load_game
from cluster.runtime.programs import SHANGYOU
from cluster.storage.records import read_deals
from experiments.processes import Program, answers, free_port

FIXTURES = Path(__file__).parents[1] / "data/format-2"
GAME_BY_AGENT = {
    "doudizhu": "doudizhu",
    "guandan": "guandan",
    "agents/lstm.safetensors": "doudizhu",
    "agents/flat.safetensors": "guandan",
    "agents/attention.safetensors": "doudizhu",
}
CHAMPION_URI = "models:/doudizhu@champion"
POSITION = {"hand": "3455667788TJQKA22", "plays": ["K"]}


@pytest.fixture
def runs_directory(tmp_path, monkeypatch):
    """A decompressed copy of the fixtures at ./runs, where the commands look by default."""
    monkeypatch.chdir(tmp_path)
    _artifact_repos_cache.clear()  # MLflow caches artifact repositories by id, which every copy shares
    directory = Path(shutil.copytree(FIXTURES, tmp_path / "runs"))
    (directory / "mlflow.db").write_bytes(lzma.decompress((directory / "mlflow.db.xz").read_bytes()))
    return directory


def load_expected(name):
    return json.loads((FIXTURES / "expected.json").read_text())[name]


def compute_outputs(game_name, agent_name):
    """Assess every turn of a recorded deal. With one table, agents compute in float32 on any hardware."""
    game, agent = load_game(game_name), cluster.load_agent(game_name, agent_name)
    deal = next(read_deals(min((FIXTURES / game_name / "records").iterdir())))
    tables, outputs = Tables.dealt(game, game.notation.read_start(deal)), []
    while len(choices := tables.advance()):
        assessment = agent.assess(choices)
        outputs.append(np.stack([assessment.chance_to_win, assessment.expected_score, assessment.preference], axis=1))
        choices.play(choices.offsets[1:] - 1)
    return np.concatenate(outputs).astype(np.float32)


def assert_outputs_match(game_name, agent_name, expected_name):
    expected = safetensors.numpy.load_file(FIXTURES / "outputs.safetensors")[expected_name]
    np.testing.assert_allclose(compute_outputs(game_name, agent_name), expected, atol=1e-5, rtol=1e-4)


def flatten_json(value, path=()):
    """Map the path of each leaf to its value, so that a later release may add keys at any depth."""
    if not isinstance(value, dict | list):
        return {path: value}
    if not value:
        return {path: "empty"}
    children = value.items() if isinstance(value, dict) else enumerate(value)
    return {leaf: item for key, child in children for leaf, item in flatten_json(child, (*path, key)).items()}


def assert_contains(actual, expected):
    actual_leaves, expected_leaves = flatten_json(actual), flatten_json(expected)
    assert {path: actual_leaves.get(path, "missing") for path in expected_leaves} == pytest.approx(
        expected_leaves, abs=1e-4
    )


def read_journal(run_directory):
    return [json.loads(line) for line in (run_directory / "journal.jsonl").read_text().splitlines()]


def collect_journal_keys(entries):
    """The keys under `versions` are omitted, since they depend on how the package is installed."""
    return {(entry["kind"], *path) for entry in entries for path in flatten_json(entry | {"versions": None})}


def read_metadata(checkpoint_path):
    with safetensors.safe_open(checkpoint_path, "numpy") as file:
        return json.loads(file.metadata()["about"])


def read_tensor_shapes(checkpoint_path):
    return {name: tensor.shape for name, tensor in safetensors.numpy.load_file(checkpoint_path).items()}


def find_latest_state(run_directory):
    return max(run_directory.glob("state/*.safetensors"))


@contextmanager
def serve_table(records_directory):
    port = free_port()
    base_url, command = f"http://127.0.0.1:{port}/api", (*SHANGYOU, "play", "--records", records_directory)
    with Program(records_directory.with_name("table.log"), *command, "--port", port) as server:
        server.wait_until(lambda: answers(f"{base_url}/lobby"), "the table server")
        with httpx.Client(base_url=base_url, trust_env=False, timeout=30) as client:
            yield client


def play_hinted_move(client, view):
    url, step = f"/tables/{view['table']}", {"deal": view["deal"], "step": view["scenes"][-1]["step"]}
    hint = client.post(f"{url}/hints", json=step).raise_for_status().json()[0]
    move = {key: hint[key] for key in ("type", "rank", "cards")}
    return client.post(f"{url}/moves", json=step | move).raise_for_status().json()


@pytest.mark.parametrize(("agent_name", "game_name"), GAME_BY_AGENT.items())
def test_agent_outputs_are_unchanged(runs_directory, agent_name, game_name):
    assert_outputs_match(game_name, runs_directory / agent_name, agent_name)


@pytest.mark.parametrize("game_name", GAMES)
def test_status_is_unchanged(runs_directory, shangyou, game_name):
    assert_contains(
        json.loads(shangyou("status", f"runs/{game_name}", "--json").out), load_expected("status")[game_name]
    )


@pytest.mark.parametrize("game_name", GAMES)
def test_run_resumes_from_stored_state(runs_directory, game_name):
    run_directory, stored_status = runs_directory / game_name, load_expected("status")[game_name]
    stored_tensors = safetensors.numpy.load_file(find_latest_state(run_directory))
    deal_budget = stored_status["deals"] + 100
    status = cluster.train(game_name, run_directory, serial=True, deals=deal_budget, learning_rate=1e-9)
    assert status["deals"] == deal_budget and status["updates"] > stored_status["updates"]
    assert [evaluation["deals"] for evaluation in status["fitness"]] == [stored_status["deals"], deal_budget]
    launch = [entry for entry in read_journal(run_directory) if entry["kind"] == "launch"][-1]
    assert launch["deals"] == stored_status["deals"]
    tensors = safetensors.numpy.load_file(find_latest_state(run_directory))
    learner_names = [name for name in stored_tensors if name.startswith("learner/")]
    assert learner_names
    for name in learner_names:  # at this learning rate, only a failure to load the weights could change them
        np.testing.assert_allclose(tensors[name], stored_tensors[name], atol=1e-3, err_msg=name)


@pytest.mark.parametrize("game_name", GAMES)
def test_new_run_writes_stored_keys_and_tensor_names(tmp_path, game_name):
    stored_directory, new_directory = FIXTURES / game_name, tmp_path / "new"
    stored_run = json.loads((stored_directory / "run.json").read_text())
    settings = stored_run["settings"] | {"deals": 300, "fitness_games": 12, "record_share": 1}
    cluster.train(run_dir=new_directory, serial=True, **settings)
    assert stored_run.keys() <= json.loads((new_directory / "run.json").read_text()).keys()
    assert collect_journal_keys(read_journal(stored_directory)) <= collect_journal_keys(read_journal(new_directory))
    stored_state, new_state = find_latest_state(stored_directory), find_latest_state(new_directory)
    assert read_tensor_shapes(stored_state).items() <= read_tensor_shapes(new_state).items()
    assert flatten_json(read_metadata(stored_state)).keys() <= flatten_json(read_metadata(new_state)).keys()
    stored_deal, new_deal = (
        next(read_deals(min(path.glob("records/*")))) for path in (stored_directory, new_directory)
    )
    assert stored_deal.keys() <= new_deal.keys()


@pytest.mark.parametrize("agent_name", [name for name in GAME_BY_AGENT if name.startswith("agents/")])
def test_new_agent_has_stored_tensor_names(runs_directory, agent_name):
    stored_path = runs_directory / agent_name
    settings = read_metadata(stored_path)["shape"] | {"tables": 32, "batch": 64, "threads": 1, "yardstick": "greedy"}
    status = cluster.train(GAME_BY_AGENT[agent_name], "new", serial=True, deals=1, fitness_games=12, **settings)
    assert read_tensor_shapes(stored_path).items() <= read_tensor_shapes(status["best"]).items()


def test_saved_games_continue(runs_directory):
    with serve_table(runs_directory / "table") as client:
        for expected_view in load_expected("table").values():
            view = client.get(f"/tables/{expected_view['table']}").raise_for_status().json()
            assert_contains(view, expected_view)
            while not view["ending"]:
                view = play_hinted_move(client, view)
            (deal,) = read_deals(runs_directory / "table" / view["ending"]["record"])
            assert deal["scores"] == view["scenes"][-1]["scores"] and "person:小明" in deal["players"]


@pytest.mark.services
def test_registered_model_loads_by_uri(runs_directory):
    for uri in (CHAMPION_URI, "models:/doudizhu/1"):
        assert_outputs_match("doudizhu", uri, "doudizhu")


@pytest.mark.services
def test_registered_model_loads_through_pyfunc(runs_directory):
    script = f"import json, mlflow; print(json.dumps(mlflow.pyfunc.load_model({CHAMPION_URI!r}).predict({POSITION})))"
    environment = os.environ | {"MLFLOW_TRACKING_URI": "sqlite:///runs/mlflow.db"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert_contains(json.loads(output), load_expected("prediction"))


@pytest.mark.services
def test_sync_continues_stored_run(runs_directory, shangyou):
    stored_status = load_expected("status")["doudizhu"]
    cluster.train("doudizhu", serial=True, deals=stored_status["deals"] + 100, fitness_games=12)
    (runs_directory / "doudizhu/mlflow.json").unlink()
    result = shangyou("sync", "runs/doudizhu")
    assert result.status == 0 and stored_status["mlflow"]["run_id"] in result.out


@pytest.mark.services
def test_sync_writes_stored_metric_param_and_tag_names(runs_directory, shangyou):
    client, run_directory = MlflowClient(f"sqlite:///{runs_directory}/mlflow.db"), runs_directory / "doudizhu"
    stored_data = client.get_run(load_expected("status")["doudizhu"]["mlflow"]["run_id"]).data
    run_file = run_directory / "run.json"
    run_file.write_text(json.dumps(json.loads(run_file.read_text()) | {"id": "0" * 32}))  # forces a new MLflow run
    assert shangyou("sync", run_directory).status == 0
    new_run = client.get_run(json.loads((run_directory / "mlflow.json").read_text())["run_id"])
    assert new_run.data.tags["shangyou.run_id"] == "0" * 32
    assert stored_data.metrics.items() <= new_run.data.metrics.items()
    assert stored_data.params.items() <= new_run.data.params.items()
    assert stored_data.tags.keys() <= new_run.data.tags.keys()
