"""The MLflow UI for local runs."""

import logging
import os
import socket
import sys
from datetime import datetime
from pathlib import Path
from typing import NoReturn

from mlflow import MlflowClient

from cardkit.errors import InputError
from cluster.errors import DamagedError, UnreadablePathError
from cluster.storage.database import ARTIFACTS
from cluster.storage.files import is_present, list_paths
from cluster.storage.location import database_file, local_uri, tracking_uri
from cluster.storage.run import Run
from cluster.training.tracking.experiment_view import save_view
from cluster.training.tracking.mlflow_sync import sync_run
from cluster.training.tracking.registry import create_client
from cluster.training.tracking.sync_errors import SyncFailures

log = logging.getLogger(__name__)


def _open_or_recreate_database(uri: str) -> MlflowClient:
    """A corrupt database is renamed and replaced, since the run directories can repopulate a new one."""
    try:
        return create_client(uri)
    except DamagedError:
        database = database_file(uri)
        assert database
        backup = database.replace(database.with_suffix(f".damaged-{datetime.now():%Y%m%d-%H%M%S}"))
        log.warning("%s was damaged. It is now %s, and the runs go to a new one.", database, backup.name)
        return create_client(uri)


def _is_run_or_unreadable(path: Path) -> bool:
    """An unreadable directory may be a run, so it is included and its sync reports the error."""
    try:
        return Run.exists(path)
    except UnreadablePathError:
        return True


def _sync_local_run(run_directory: Path) -> None:
    failures = SyncFailures()
    with failures.capture_all("the run"):
        run = Run.open(run_directory)
        if (sync_state := run.mirror_state()) and not database_file(sync_state.tracking_uri):
            log.info("%s is tracked at %s", run_directory.name, sync_state.tracking_uri)
        else:
            failures += sync_run(run)
    for failure in failures:
        log.warning("%s: %s", run_directory.name, failure.message)


def serve_dashboard(directory: Path, port: int) -> NoReturn:
    """Sync the runs in `directory` to their local database, then replace this process with an MLflow server."""
    runs_directory = directory.resolve().parent if Run.exists(directory) else directory.resolve()
    run_directories = [path for path in list_paths(runs_directory) if _is_run_or_unreadable(path)]
    if not is_present(runs_directory / "mlflow.db") and not run_directories:
        raise InputError(f"there are no runs in {directory}; start one with `shangyou train`")
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise InputError(
            f"cannot listen on port {port}: {os.strerror(error.errno or 0)}; choose another --port"
        ) from None
    configured_uri = tracking_uri(runs_directory)
    uri = configured_uri if database_file(configured_uri) else local_uri(runs_directory)
    os.environ["MLFLOW_TRACKING_URI"] = uri
    client = _open_or_recreate_database(uri)
    for run_directory in run_directories:
        _sync_local_run(run_directory)
    log.info("MLflow is starting at http://127.0.0.1:%d/", port)
    failures = SyncFailures()
    for experiment in client.search_experiments(filter_string="name != 'Default'"):
        with failures.capture_all("the view"):
            url = f"http://127.0.0.1:{port}/{save_view(client, experiment.experiment_id)}"
            log.info("%s\n  Which run won: %s\n  Their curves:  %s&compareRunsMode=CHART", experiment.name, url, url)
    os.environ.setdefault("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")  # its LLM scorer workers use 1 GB
    os.environ.setdefault("MLFLOW_ENABLE_AI_GATEWAY", "false")
    options = ["--backend-store-uri", uri, "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    options += ["--artifacts-destination", str(runs_directory / ARTIFACTS), "--uvicorn-opts", "--log-level warning"]
    os.execv(sys.executable, [sys.executable, "-m", "mlflow", "server", *options])
