"""Run directories that are moved, copied and damaged, and servers that reject requests."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import ENDPOINT_NOT_FOUND
from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

from cluster.storage.database import LOCATIONS
from cluster.storage.location import local_uri
from cluster.storage.logged_models import download, fetch_checkpoint
from cluster.storage.run import Run
from cluster.training.launch import train
from cluster.training.tracking.mlflow_sync import sync_run
from cluster.training.tracking.registry import create_client
from experiments.faults.checks import check_mirror
from experiments.processes import free_port
from tests.conftest import TINY

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("tracking")]


@pytest.fixture(scope="module")
def synced_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("synced") / "runs"
    assert not sync_run(train({"game": "doudizhu", "deals": 300, **TINY}, directory / "a", serial=True))
    return directory


@pytest.fixture
def runs_directory(synced_directory, tmp_path):
    """A copy of a directory with one synced run, `a`, as if moved from another machine."""
    _artifact_repos_cache.clear()  # MLflow caches artifact repositories by run id, per process
    return shutil.copytree(synced_directory, tmp_path / "runs")


def resume_run(path, deals, **changes):
    return train({"game": "doudizhu", "deals": deals, **changes}, path, serial=True)


def get_mlflow_run_id(path):
    return Run.open(path).mirror_state().run_id


def fetch_model_uris(runs_directory, path):
    client = create_client(local_uri(runs_directory))
    experiment = client.get_run(get_mlflow_run_id(path)).info.experiment_id
    logged_models = client.search_logged_models([experiment], f"source_run_id = '{get_mlflow_run_id(path)}'")
    return {int(model.name.partition("-")[2]): f"models:/{model.model_id}" for model in logged_models}


def test_moved_directory_loads_models_and_continues_mlflow_run(runs_directory):
    run_id, model = get_mlflow_run_id(runs_directory / "a"), fetch_model_uris(runs_directory, runs_directory / "a")[300]
    moved = runs_directory.rename(runs_directory.with_name("moved"))
    script = (
        f"import mlflow; mlflow.set_tracking_uri({local_uri(moved)!r});"
        f"print(len(mlflow.pyfunc.load_model({model!r}).predict({{'hand': '3455667788TJQKA22', 'plays': ['K']}})[0]))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "3\n"
    renamed = (moved / "a").rename(moved / "z")
    assert not sync_run(resume_run(renamed, 600))
    assert get_mlflow_run_id(renamed) == run_id and check_mirror(renamed)["models"] == 2 and not runs_directory.exists()
    assert create_client(local_uri(moved)).get_run(run_id).info.run_name == "z"


def test_absolute_artifact_locations_are_migrated_after_move(runs_directory, monkeypatch):
    """The database is edited to match what release 0.1.0 wrote."""
    model, run_id = fetch_model_uris(runs_directory, runs_directory / "a")[300], get_mlflow_run_id(runs_directory / "a")
    with closing(sqlite3.connect(runs_directory / "mlflow.db")) as database, database:
        for table, column in LOCATIONS.items():
            database.execute(
                f"UPDATE {table} SET {column} = replace({column}, 'shangyou:/', 'file:///gone/my%20runs/')"
            )
        database.execute("DELETE FROM metrics WHERE key = 'progress/launched'")
        database.execute("DELETE FROM tags WHERE key = 'shangyou.run_dir'")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", local_uri(runs_directory))
    assert fetch_checkpoint(model).about.counters.deals == 300
    assert not sync_run(resume_run(runs_directory / "a", 600))
    assert get_mlflow_run_id(runs_directory / "a") == run_id and check_mirror(runs_directory / "a")["models"] == 2


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_resumed_copy_gets_new_mlflow_run(runs_directory, order):
    original_run_id = get_mlflow_run_id(runs_directory / "a")
    shutil.copytree(runs_directory / "a", runs_directory / "b")
    assert not sync_run(Run.open(runs_directory / "b")) and get_mlflow_run_id(runs_directory / "b") == original_run_id
    resumed_runs = {"a": resume_run(runs_directory / "a", 600), "b": resume_run(runs_directory / "b", 600, epsilon=0.5)}
    assert not any(sync_run(resumed_runs[name]) for name in order * 2)
    assert get_mlflow_run_id(runs_directory / "a") == original_run_id != get_mlflow_run_id(runs_directory / "b")
    for run in resumed_runs.values():
        assert check_mirror(run.path, runs_with_its_id=2)["models"] == 2
        checkpoint = download(fetch_model_uris(runs_directory, run.path)[600], local_uri(runs_directory))
        assert (checkpoint.tensors["agent/entry.weight"] == run.latest_state().tensors["agent/entry.weight"]).all()


def test_resumed_backup_does_not_overwrite_later_history(runs_directory, tmp_path):
    original_run_id, backup = (
        get_mlflow_run_id(runs_directory / "a"),
        shutil.copytree(runs_directory / "a", tmp_path / "backup"),
    )
    assert not sync_run(resume_run(runs_directory / "a", 600))
    shutil.rmtree(runs_directory / "a")
    assert not sync_run(resume_run(backup.rename(runs_directory / "a"), 500))
    assert get_mlflow_run_id(runs_directory / "a") != original_run_id and sorted(
        fetch_model_uris(runs_directory, runs_directory / "a")
    ) == [300, 500]


@pytest.mark.parametrize("kept_fraction", [0, 0.5])
def test_entries_after_truncated_journal_are_synced(runs_directory, kept_fraction):
    journal = runs_directory / "a/journal.jsonl"
    journal.write_bytes(journal.read_bytes()[: int(kept_fraction * journal.stat().st_size)])
    assert not sync_run(Run.open(runs_directory / "a")) and not sync_run(resume_run(runs_directory / "a", 600))
    history = create_client(local_uri(runs_directory)).get_metric_history(
        get_mlflow_run_id(runs_directory / "a"), "fitness/win_rate"
    )
    assert sorted(point.step for point in history) == [300, 600]


def test_deleted_experiment_stays_deleted_and_does_not_block_sync(runs_directory):
    client, deleted = create_client(local_uri(runs_directory)), get_mlflow_run_id(runs_directory / "a")
    client.delete_experiment(client.get_run(deleted).info.experiment_id)
    (failure,) = sync_run(Run.open(runs_directory / "a"))
    assert not failure.is_transient and f"Restore run {deleted}" in failure.message
    assert not sync_run(resume_run(runs_directory / "a", 600)) and check_mirror(runs_directory / "a")["models"] == 2
    assert (
        client.get_experiment(client.get_run(get_mlflow_run_id(runs_directory / "a")).info.experiment_id).name
        == "doudizhu-2"
    )


def test_pruned_model_is_not_uploaded_again_after_server_change(runs_directory, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        other_database = shutil.copy(runs_directory / "mlflow.db", tmp_path / "other.db")
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{other_database}")
        assert not sync_run(Run.open(runs_directory / "a"))
    Run.open(runs_directory / "a").agent_file(300).unlink()
    _artifact_repos_cache.clear()
    assert not sync_run(resume_run(runs_directory / "a", 600)) and check_mirror(runs_directory / "a")["models"] == 2


@pytest.mark.parametrize(
    ("method", "error", "remedy"),
    [
        ("search_logged_models", MlflowException("404", ENDPOINT_NOT_FOUND), "MLflow 3"),
        ("log_model_artifacts", ModuleNotFoundError("No module named 'boto3'"), "Install that package"),
    ],
)
def test_failed_model_upload_keeps_checkpoints_and_syncs_metrics(runs_directory, monkeypatch, method, error, remedy):
    def raise_error(*_, **__):
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, method, raise_error)
        for deals in (400, 500, 600):
            (failure,) = sync_run(resume_run(runs_directory / "a", deals, keep=1))
            assert not failure.is_transient and remedy in failure.message
    mlflow_run = create_client(local_uri(runs_directory)).get_run(get_mlflow_run_id(runs_directory / "a"))
    assert mlflow_run.info.status == "FINISHED" and mlflow_run.data.metrics["progress/updates"] > 0
    assert not sync_run(Run.open(runs_directory / "a")) and check_mirror(runs_directory / "a")["models"] == 4


def test_unreachable_server_is_transient_failure(runs_directory, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{free_port()}")
    (failure,) = sync_run(Run.open(runs_directory / "a"))
    assert failure.is_transient and "secret" not in failure.message


def test_killed_run_is_marked_failed(runs_directory):
    run = Run.open(runs_directory / "a")
    run.journal.add([run.journal.entries()[0] | {"deals": 300, "time": 2e9}])
    assert not sync_run(run)
    assert create_client(local_uri(runs_directory)).get_run(get_mlflow_run_id(run.path)).info.status == "FAILED"
