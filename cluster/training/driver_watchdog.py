"""A run on Ray, with its driver in a child process, so that this one can close the run if the driver dies.

When its raylet or its head is lost, Ray ends a driver from C++, and no `finally` runs.
"""

import signal
from collections.abc import Mapping
from contextlib import nullcontext
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from cluster.errors import RunError
from cluster.runtime.child_process import ChildExitError, ChildProcess
from cluster.runtime.connection import check_system
from cluster.runtime.signals import STOPS, on_stop, unwind


def train_on_ray(overrides: Mapping[str, Any], path: Path, address: str | None) -> None:
    """Run `launch.train` in a child process, which gets this one's stop signals, and raise its errors."""
    check_system()
    driver = ChildProcess(_run_driver, overrides, path, address)
    try:
        with on_stop(lambda _: driver.process.terminate()), driver.process:
            try:
                driver.receive_message()
            finally:
                driver.process.wait()
    except ChildExitError as error:
        (code,) = error.args
        cause = f"signal {-code} killed the driver; memory may have run out" if code < 0 else "Ray has died"
        raise RunError(cause + _close_run(path)) from None


def _run_driver(_: Connection, overrides: Mapping[str, Any], path: Path, address: str | None) -> None:
    with on_stop(unwind):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPS)
        from cluster.training.launch import train

        train(overrides, path, address=address)


def _close_run(path: Path) -> str:
    """Log the `end` of the run at `path`, and return a sentence on what is saved."""
    from cluster.storage.journal import entry
    from cluster.storage.run import Run
    from cluster.training.tracking.sync_process import sync_in_background

    if not Run.exists(path) or (run := Run.open(path)).is_training():
        return ""
    state, events = run.latest_state(), run.journal.of_kind("launch", "end")
    deals = state.about.counters.deals if state else 0
    if events and events[-1]["kind"] == "launch":
        with sync_in_background(path) if run.settings.mlflow else nullcontext():
            run.journal.add([entry("end", deals, outcome="failed")])
    return f". {deals:,} deals are saved in {path}, and the same command resumes from them"
