"""Find the MLflow run that tracks a run directory, and the journal entries that it already has.

A copy of a directory has the same run id, so the id only selects candidates. A directory continues a candidate
unless another directory owns it or their histories have diverged. Otherwise it gets a new MLflow run.
"""

import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from time import time
from typing import NamedTuple

from mlflow import MlflowClient
from mlflow.entities import LifecycleStage, ViewType
from mlflow.entities import Run as MlflowRun

from cardkit.errors import InputError
from cluster.errors import RunError, UnreadablePathError
from cluster.storage.database import artifact_location
from cluster.storage.journal import Entry
from cluster.storage.location import database_file
from cluster.storage.run import Run

RUN_ID_TAG, RUN_DIRECTORY_TAG = "shangyou.run_id", "shangyou.run_dir"
# By entry kind, the metric that is logged last. Its history identifies the entries that were logged completely.
SENTINEL_METRICS = {"launch": "progress/launched", "progress": "progress/updates", "fitness": "fitness/win_rate"}


class EntryKey(NamedTuple):
    """Identifies an entry both in the journal and in MLflow."""

    kind: str
    deals: int
    timestamp_ms: int


class TrackedRun(NamedTuple):
    mlflow_run: MlflowRun
    logged_keys: set[EntryKey]


def get_entry_key(entry: Entry) -> EntryKey:
    return EntryKey(entry["kind"], entry["deals"], round(1000 * entry["time"]))


def find_or_create_run(client: MlflowClient, run: Run, entries: Sequence[Entry]) -> TrackedRun:
    local_keys = {get_entry_key(entry) for entry in entries if entry["kind"] in SENTINEL_METRICS}
    directory_tag = _format_directory_tag(client, run)
    experiment_ids, _ = _find_experiments(client, run.settings.sweep or run.settings.game)
    run_filter = f"tags.`{RUN_ID_TAG}` = '{run.id}'"
    candidates = client.search_runs(experiment_ids, run_filter, ViewType.ALL) if experiment_ids else []
    deleted_run = None
    for candidate in sorted(candidates, key=lambda candidate: _get_directory_tag(candidate) != directory_tag):
        logged_keys = _fetch_logged_keys(client, candidate)
        if _is_owned_by_other_directory(candidate, run) and logged_keys != local_keys:
            continue
        if candidate.info.lifecycle_stage == LifecycleStage.DELETED:
            if all(key.kind == "launch" for key in local_keys - logged_keys):
                deleted_run = candidate
        elif not _has_diverged(local_keys, logged_keys):
            _update_directory_tag(client, candidate, run)
            return TrackedRun(candidate, logged_keys)
    if deleted_run and not run.is_training():
        raise RunError(f"it was deleted there. Restore run {deleted_run.info.run_id} and its experiment, or train on")
    experiment_id = find_or_create_experiment(client, run.settings.game, run.settings.sweep)
    start_time_ms = min((key.timestamp_ms for key in local_keys), default=round(1000 * time()))
    tags = {RUN_ID_TAG: run.id, RUN_DIRECTORY_TAG: directory_tag}
    return TrackedRun(client.create_run(experiment_id, start_time_ms, tags, run.path.resolve().name), set())


def _find_experiments(client: MlflowClient, default_name: str) -> tuple[list[str], str | None]:
    """Return the ids of NAME, NAME-2, ... up to the first active one and, if none is active, the first unused name."""
    base_name, experiment_ids = os.environ.get("MLFLOW_EXPERIMENT_NAME") or default_name, list[str]()
    for suffix in count(1):
        name = base_name if suffix == 1 else f"{base_name}-{suffix}"  # a deleted experiment reserves its name
        if not (experiment := client.get_experiment_by_name(name)):
            return experiment_ids, name
        experiment_ids.append(experiment.experiment_id)
        if experiment.lifecycle_stage == LifecycleStage.ACTIVE:
            break
    return experiment_ids, None


def find_or_create_experiment(client: MlflowClient, game: str, sweep: str | None = None) -> str:
    experiment_ids, unused_name = _find_experiments(client, sweep or game)
    if not unused_name:
        return experiment_ids[-1]
    location = artifact_location(game) if database_file(client.tracking_uri) else None
    return client.create_experiment(unused_name, location, {"mlflow.experimentKind": "custom_model_development"})


def _fetch_logged_keys(client: MlflowClient, mlflow_run: MlflowRun) -> set[EntryKey]:
    return {
        EntryKey(kind, point.step, point.timestamp)
        for kind, metric_name in SENTINEL_METRICS.items()
        for point in client.get_metric_history(mlflow_run.info.run_id, metric_name)
    }


def _has_diverged(local_keys: set[EntryKey], logged_keys: set[EntryKey]) -> bool:
    """Return whether both histories continue from the same step. A journal that only lost lines has not diverged."""
    if not (new_keys := local_keys - logged_keys):
        return False
    first_new_step = min(key.deals for key in new_keys)
    return any(key.deals > first_new_step or key[:2] == ("launch", first_new_step) for key in logged_keys - local_keys)


def _format_directory_tag(client: MlflowClient, run: Run) -> str:
    """Return the absolute path, or only the name if the database is a sibling and so moves with the directory."""
    path, database = run.path.resolve(), database_file(client.tracking_uri)
    return path.name if database and database.parent == path.parent else str(path)


def _get_directory_tag(mlflow_run: MlflowRun) -> str:
    return mlflow_run.data.tags.get(RUN_DIRECTORY_TAG, mlflow_run.info.run_name)


def _is_owned_by_other_directory(mlflow_run: MlflowRun, run: Run) -> bool:
    tagged_directory = run.path.resolve().parent / _get_directory_tag(mlflow_run)
    try:
        return Run.open(tagged_directory).id == run.id and not tagged_directory.samefile(run.path)
    except UnreadablePathError:  # it may still be training, so its MLflow run must not be taken over
        return True
    except (InputError, OSError):
        return False


def _update_directory_tag(client: MlflowClient, mlflow_run: MlflowRun, run: Run) -> None:
    directory_tag, info = _format_directory_tag(client, run), mlflow_run.info
    has_moved = mlflow_run.data.tags.get(RUN_DIRECTORY_TAG) != directory_tag
    if has_moved and not _is_owned_by_other_directory(mlflow_run, run):
        if info.run_name == Path(_get_directory_tag(mlflow_run)).name:  # a name that a user has set is kept
            client.update_run(info.run_id, name=Path(directory_tag).name)
        client.set_tag(info.run_id, RUN_DIRECTORY_TAG, directory_tag)
