"""The sync subprocess. It syncs periodically until EOF on standard input, and then once more.

Models are synced in a separate thread, so that an upload or a champion evaluation never delays the final status.
"""

import logging
import os
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from threading import Event, Thread

from cluster.runtime.signals import forgive_lost_stderr
from cluster.storage.run import Run
from cluster.training.tracking.mlflow_sync import SyncedHistory, get_tracking_uri, sync_history, sync_models
from cluster.training.tracking.sync_errors import SyncFailures
from cluster.training.tracking.sync_process import EXIT_PERMANENT_FAILURE

SYNC_INTERVAL_SECONDS = 3


class SyncLoop:
    def __init__(self, run: Run) -> None:
        self._run, self._upload_executor = run, ThreadPoolExecutor(1)
        self._synced_entry_count = -1  # the journal's length at the last sync without a transient failure
        self._synced_models_key: tuple[str, int] | None = None  # likewise, the MLflow run id and evaluation count
        self._upload_future: Future[None] | None = None
        self._printed_messages: set[str] = set()
        self._is_server_down = False

    def run(self, trainer_exited: Event) -> int:
        """Return the process's exit status."""
        while not trainer_exited.is_set():
            self._sync_new_entries()
            trainer_exited.wait(SYNC_INTERVAL_SECONDS)
        failures = SyncFailures()
        if history := sync_history(self._run, failures):
            self._upload_executor.submit(sync_models, self._run, history, failures).result()
        self._report_failures(failures)
        return 1 if self._is_server_down else EXIT_PERMANENT_FAILURE if failures else 0

    def _sync_new_entries(self) -> None:
        entry_count, failures = len(self._run.journal.entries()), SyncFailures()
        if entry_count == self._synced_entry_count:
            return
        history = sync_history(self._run, failures)
        self._report_failures(failures)
        self._synced_entry_count = -1 if self._is_server_down else entry_count
        is_uploading = self._upload_future and not self._upload_future.done()
        if history and (history.run_id, len(history.evaluations)) != self._synced_models_key and not is_uploading:
            self._upload_future = self._upload_executor.submit(self._upload_models, history)

    def _upload_models(self, history: SyncedHistory) -> None:
        failures = SyncFailures()
        sync_models(self._run, history, failures)
        self._report_permanent_failures(failures)
        if not any(failure.is_transient for failure in failures):
            self._synced_models_key = history.run_id, len(history.evaluations)

    def _report_failures(self, failures: SyncFailures) -> None:
        self._report_permanent_failures(failures)
        transient_messages = [failure.message for failure in failures if failure.is_transient]
        if transient_messages and not self._is_server_down:
            print(f"{transient_messages[0]}. Training goes on, and it will catch up.", file=sys.stderr)
        elif self._is_server_down and not transient_messages:
            print("MLflow is back", file=sys.stderr)
        self._is_server_down = bool(transient_messages)

    def _report_permanent_failures(self, failures: SyncFailures) -> None:
        for message in {failure.message for failure in failures if not failure.is_transient} - self._printed_messages:
            print(message, file=sys.stderr)
            self._printed_messages.add(message)


def main(run: Run) -> int:
    forgive_lost_stderr()
    logging.getLogger("cluster").setLevel(logging.ERROR)  # the trainer already warns about corrupt files
    os.environ["MLFLOW_TRACKING_URI"], trainer_exited = get_tracking_uri(run), Event()

    def wait_for_trainer_exit() -> None:
        sys.stdin.read()
        trainer_exited.set()

    Thread(target=wait_for_trainer_exit, daemon=True).start()
    return SyncLoop(run).run(trainer_exited)


if __name__ == "__main__":
    sys.exit(main(Run.open(Path(sys.argv[1]))))
