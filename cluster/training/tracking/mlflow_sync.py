"""Sync a run to MLflow. Each sync computes the difference between the run directory and the server.

The history is fast to log. Models need uploads and champion evaluations, so they are a separate step.
"""

from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

from filelock import FileLock
from mlflow import MlflowClient

from cluster.storage.journal import Entry
from cluster.storage.location import tracking_uri, without_credentials
from cluster.storage.logged_models import pointing_at
from cluster.storage.run import MirrorState, Run
from cluster.training.tracking import registry, run_artifacts, run_history
from cluster.training.tracking.run_lookup import find_or_create_run, get_entry_key
from cluster.training.tracking.sync_errors import SyncFailures

ENTRY_BATCH_SIZE = 200
ARTIFACTS_STEP_TAG = "shangyou.illustrated_at"  # the step of the evaluation that the run's artifacts show


class SyncedHistory(NamedTuple):
    """An MLflow run whose history is up to date, and the journal's `fitness` entries."""

    client: MlflowClient
    run_id: str
    evaluations: list[Entry]


def get_tracking_uri(run: Run) -> str:
    return tracking_uri(run.path.resolve().parent)


def sync_run(run: Run) -> SyncFailures:
    failures = SyncFailures()
    with pointing_at(get_tracking_uri(run)):
        if history := sync_history(run, failures):
            sync_models(run, history, failures)
    return failures


def sync_history(run: Run, failures: SyncFailures) -> SyncedHistory | None:
    with failures.capture_all("the run"), FileLock(run.path / "mlflow.lock"):
        client = registry.create_client(get_tracking_uri(run))
        is_training, entries = run.is_training(), run.journal.entries()
        mlflow_run, logged_keys = find_or_create_run(client, run, entries)
        run_id, logged_steps = mlflow_run.info.run_id, {key[:2] for key in logged_keys}
        with failures.capture_permanent("the run's status"):
            run_history.update_status(client, mlflow_run.info, entries, is_training)
        for entry in entries:
            if entry["kind"] == "launch" and get_entry_key(entry) not in logged_keys:
                with failures.capture_permanent("the run's settings"):
                    run_history.log_launch(client, run, run_id, entry)
        metric_entries = [entry for entry in entries if entry["kind"] in ("progress", "fitness")]
        new_entries = [entry for entry in metric_entries if get_entry_key(entry)[:2] not in logged_steps]
        _log_metrics(client, run_id, new_entries, failures)
        _save_sync_state(run, run_id, failures)
        return SyncedHistory(client, run_id, [entry for entry in metric_entries if entry["kind"] == "fitness"])
    return None


def sync_models(run: Run, history: SyncedHistory, failures: SyncFailures) -> None:
    client, run_id, evaluations = history
    if not evaluations:
        return
    with failures.capture_all("the models"), FileLock(run.path / "mlflow-models.lock"):
        mlflow_run, last_step = client.get_run(run_id), evaluations[-1]["deals"]
        if mlflow_run.data.tags.get(ARTIFACTS_STEP_TAG) != str(last_step):
            with failures.capture_permanent("the run's plot"):
                run_artifacts.log_artifacts(client, run, run_id, evaluations)
                client.set_tag(run_id, ARTIFACTS_STEP_TAG, last_step)
        models, pending_steps = registry.fetch_logged_models(client, mlflow_run), []
        for evaluation in evaluations:
            pending_steps.append(evaluation["deals"])
            with failures.capture_permanent("a model"):
                registry.log_checkpoint(client, run, mlflow_run, evaluation, models)
                pending_steps.pop()
        with FileLock(run.path / "mlflow.lock"):
            _save_sync_state(run, run_id, failures, uploaded_step=min(pending_steps, default=last_step + 1) - 1)
        with failures.capture_permanent("a duel for the champion"):
            registry.challenge_champion(client, run, evaluations, models)


def _log_metrics(client: MlflowClient, run_id: str, entries: Sequence[Entry], failures: SyncFailures) -> None:
    """If MLflow rejects a batch, its entries are retried individually."""
    for batch in batched(entries, ENTRY_BATCH_SIZE):
        batch_failures = SyncFailures()
        with batch_failures.capture_permanent("some metrics"):
            client.log_batch(run_id, [metric for entry in batch for metric in run_history.build_metrics(entry)])
        for entry in batch if batch_failures else ():
            with failures.capture_permanent("some metrics"):
                client.log_batch(run_id, run_history.build_metrics(entry))


def _save_sync_state(run: Run, run_id: str, failures: SyncFailures, uploaded_step: int | None = None) -> None:
    """Write mlflow.json, which `status` reads. Checkpoints up to `uploaded_step` may then be pruned."""
    previous_state = run.mirror_state()
    if uploaded_step is None:
        uploaded_step = previous_state.deals if previous_state and previous_state.run_id == run_id else 0
    state = MirrorState(tracking_uri=without_credentials(get_tracking_uri(run)), run_id=run_id, deals=uploaded_step)
    if state != previous_state:
        with failures.capture_permanent("a note in the run directory"):
            run.save_mirror_state(state)
