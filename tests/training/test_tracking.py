import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from mlflow.entities import Param

from cardkit.errors import InputError
from cluster.runtime.programs import SHANGYOU
from cluster.storage.checkpoint import write_checkpoint
from cluster.storage.journal import entry
from cluster.storage.location import local_uri, without_credentials
from cluster.storage.logged_models import download
from cluster.storage.run import Run
from cluster.training.launch import train
from cluster.training.tracking import experiment_view, registry
from cluster.training.tracking.mlflow_sync import sync_run
from experiments.faults.checks import check_mirror
from experiments.processes import Program, answers, free_port

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("tracking")]


@pytest.fixture(scope="module")
def runs_directory(tmp_path_factory, trained):
    directory = tmp_path_factory.mktemp("a directory?") / "runs"
    shutil.copytree(trained("doudizhu").path, directory / "good")
    assert not sync_run(Run.open(directory / "good"))
    return directory


def get_champion(runs_directory):
    return registry.create_client(local_uri(runs_directory)).get_model_version_by_alias("doudizhu", "champion")


def test_sync_logs_params_metrics_models_and_artifacts(runs_directory):
    run, client = Run.open(runs_directory / "good"), registry.create_client(local_uri(runs_directory))
    mlflow_run = client.get_run(run.mirror_state().run_id)
    assert (mlflow_run.info.status, mlflow_run.data.params["seed"], mlflow_run.data.params["width"]) == (
        "FINISHED",
        "0",
        "96",
    )
    assert {"version.torch", "mlflow.note.content"} <= mlflow_run.data.tags.keys()
    assert {
        "policy_lag/deals",
        "buffer/fill",
        "time/learning",
        "fitness/planner/score_se",
    } <= mlflow_run.data.metrics.keys()
    assert {artifact.path for artifact in client.list_artifacts(mlflow_run.info.run_id)} == {
        "fitness.png",
        "sample_deal.txt",
    }
    model = client.get_logged_model(get_champion(runs_directory).source.removeprefix("models:/"))
    assert "fitness/win_rate" in {metric.key for metric in model.metrics}
    assert not any(runs_directory.rglob("*.pkl"))


def test_sync_is_idempotent(runs_directory):
    run, version = Run.open(runs_directory / "good"), get_champion(runs_directory).version
    (run.path / "mlflow.json").unlink()
    assert not sync_run(run)
    assert check_mirror(run.path)["models"] >= 2 and get_champion(runs_directory).version == version


def test_champion_keeps_alias_against_weaker_and_equal_challengers(runs_directory):
    version, small = (
        get_champion(runs_directory).version,
        {"game": "doudizhu", "deals": 10, "tables": 64, "fitness_games": 600},
    )
    assert not sync_run(train(small, runs_directory / "beginner", serial=True))
    weights = download("models:/doudizhu@champion", local_uri(runs_directory))
    write_checkpoint(runs_directory / "weights", weights)
    assert not sync_run(
        train(
            small | {"start_from": str(runs_directory / "weights"), "learning_rate": 1e-12},
            runs_directory / "equal",
            serial=True,
        )
    )
    assert get_champion(runs_directory).version == version


def test_degrading_run_promotes_only_starting_agent(trained, tmp_path):
    worse = {"learning_rate": 0.02, "average_over": 1, "batch": 64, "tables": 64, "fitness_games": 600, "threads": 1}
    settings = {"game": "doudizhu", "start_from": str(trained("doudizhu").path), "deals": 300, **worse}
    assert not sync_run(run := train(settings, tmp_path / "worse", serial=True))
    assert run.journal.of_kind("fitness")[-1]["against"]["start"]["score"] < 0
    assert download("models:/doudizhu@champion", local_uri(tmp_path)).about.counters.deals == 0


def test_sync_does_not_restore_deleted_alias(runs_directory):
    client, version = registry.create_client(local_uri(runs_directory)), get_champion(runs_directory).version
    client.delete_registered_model_alias("doudizhu", "champion")
    assert not sync_run(Run.open(runs_directory / "good"))
    assert not client.get_registered_model("doudizhu").aliases
    client.set_registered_model_alias("doudizhu", "champion", version)


def test_sync_does_not_promote_rolled_back_champion(runs_directory, shangyou, tmp_path, monkeypatch):
    copied_directory = Path(shutil.copytree(runs_directory, tmp_path / "runs"))
    monkeypatch.chdir(tmp_path)
    assert shangyou("promote", "doudizhu", min(copied_directory.glob("good/checkpoints/*"))).status == 0
    promoted, client = get_champion(copied_directory).version, registry.create_client(local_uri(copied_directory))
    for model in client.search_logged_models([client.get_experiment_by_name("doudizhu").experiment_id]):
        client.set_logged_model_tags(model.model_id, {registry.CHALLENGE_TAG: "due"})
    assert (
        not sync_run(Run.open(copied_directory / "good"))
        and get_champion(copied_directory).version == promoted != get_champion(runs_directory).version
    )


def test_saved_view_sorts_by_score_and_shows_varying_params(tmp_path):
    client = registry.create_client(local_uri(tmp_path))
    experiment = client.create_experiment("two runs")
    for width in (16, 32):
        client.log_batch(
            client.create_run(experiment).info.run_id, params=[Param("width", str(width)), Param("seed", "0")]
        )
    key = experiment_view.save_view(client, experiment).rpartition("viewStateShareKey=")[2]
    saved = json.loads(client.get_experiment(experiment).tags[f"mlflow.sharedViewState.{key}"])
    assert saved["orderByKey"] == "metrics.`fitness/score`"
    assert [column for column in saved["selectedColumns"] if column.startswith("params")] == ["params.`width`"]


def test_nested_settings_are_logged_with_dotted_keys(tiny_settings, tmp_path):
    run = Run(tmp_path / "run", tiny_settings())
    run.save_settings()
    options = {"huber_delta": 1.5, "clip": None, "schedule": {"steps": 3}}
    settings = {"batch": None, "model_options": {}, "algorithm_options": options}
    changed = {"model_options": {}, "algorithm_options": {"huber_delta": 2.0}}
    run.journal.add(
        [
            entry("launch", 0, settings=settings, changed={}, versions={}),
            entry("launch", 70, settings=settings | changed, changed=changed, versions={}),
        ]
    )
    assert not sync_run(run)
    data = registry.create_client(local_uri(tmp_path)).get_run(run.mirror_state().run_id).data
    assert data.params == {
        "batch": "auto",
        "algorithm_options.huber_delta": "1.5",
        "algorithm_options.clip": "None",
        "algorithm_options.schedule.steps": "3",
    }
    changed_tags = {key: value for key, value in data.tags.items() if key.startswith("changed.")}
    assert changed_tags == {"changed.algorithm_options.huber_delta.at_70_deals": "2.0"}


def test_eval_loads_champion_by_alias(runs_directory, shangyou, monkeypatch):
    monkeypatch.chdir(runs_directory.parent)
    result = json.loads(
        shangyou("eval", "doudizhu", "models:/doudizhu@champion", "random", "--deals", 50, "--json").out
    )
    assert result["win_rate"] > 0.7
    assert shangyou("eval", "doudizhu", "models:/doudizhu@nobody", "random").status == 2


def test_pyfunc_champion_ranks_moves(runs_directory, monkeypatch):
    import mlflow

    assert "MLFLOW_TRACKING_URI" not in os.environ
    monkeypatch.setenv("MLFLOW_TRACKING_URI", local_uri(runs_directory))
    model = mlflow.pyfunc.load_model("models:/doudizhu@champion")
    position = {"hand": "3455667788TJQKA22", "plays": ["K"]}
    (ranked,) = model.predict(position)
    assert sorted(move["cards"] for move in ranked) == ["", "2", "A"]
    assert ranked == sorted(ranked, key=lambda move: -move["expected_score"]) and 0 <= ranked[0]["chance_to_win"] <= 1
    bidding = {"hand": "3455667788TJQKA22", "bids": [2]}
    first, second = model.predict(pd.DataFrame([position, bidding]))
    assert first == ranked and sorted(move["rank"] for move in second) == ["0", "3"]
    with pytest.raises(InputError, match="play 1"):
        model.predict(position | {"plays": ["222"]})


def test_dashboard_serves_on_loopback_despite_corrupt_files(runs_directory, tmp_path):
    copied_directory, port = Path(shutil.copytree(runs_directory / "good", tmp_path / "runs/good")), free_port()
    shutil.copytree(copied_directory, copied_directory.with_name("broken"))
    copied_directory.with_name("broken").joinpath("run.json").write_text("{")
    copied_directory.with_name("mlflow.db").write_text("not a database, though long enough to have a header" * 9)
    (copied_directory / "mlflow.json").write_text("")
    with Program(tmp_path / "log", *SHANGYOU, "dashboard", copied_directory, "--port", port) as dashboard:
        dashboard.wait_for_output("MLflow is starting")
        plot = f"http://127.0.0.1:{port}/get-artifact?path=fitness.png&run_id={Run.open(copied_directory).mirror_state().run_id}"
        dashboard.wait_until(lambda: answers(plot), "the plot")
        assert dashboard.addresses() == {"127.0.0.1"}
    assert "run.json is damaged" in dashboard.output and any(copied_directory.parent.glob("mlflow.damaged-*"))


def test_credentials_are_removed_from_uris():
    assert without_credentials("at postgresql://me:p@ss@db/mlflow now") == "at postgresql://db/mlflow now"
