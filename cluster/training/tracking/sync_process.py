"""Start and stop the subprocess that syncs a run during training, so that MLflow never blocks the trainer."""

import logging
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from cluster.runtime.signals import STOPS, masked

FINAL_SYNC_TIMEOUT_SECONDS = 90
INTERRUPTED_SYNC_TIMEOUT_SECONDS = 10
EXIT_PERMANENT_FAILURE = 3  # the subprocess has already printed the cause
log = logging.getLogger(__name__)


@contextmanager
def sync_in_background(
    run_directory: Path, environment: Mapping[str, str] = os.environ, is_finished: Callable[[], bool] = lambda: False
) -> Iterator[None]:
    """Sync `run_directory` in a subprocess until the context exits or this process dies.

    The subprocess blocks the stop signals, which `ray job stop` sends to every process of a job.
    """
    with masked(*STOPS):
        process = subprocess.Popen(
            [sys.executable, "-m", f"{__package__}.sync_loop", str(run_directory.resolve())],
            stdin=subprocess.PIPE,  # EOF signals the trainer's exit, even after SIGKILL
            env={**environment, "OMP_NUM_THREADS": "1"},
            start_new_session=True,
        )
    try:
        yield
    finally:
        try:
            timeout = FINAL_SYNC_TIMEOUT_SECONDS if is_finished() else INTERRUPTED_SYNC_TIMEOUT_SECONDS
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=timeout)
        finally:
            process.kill()
        if process.wait() not in (0, EXIT_PERMANENT_FAILURE):
            log.warning("MLflow is behind. `shangyou sync %s` sends it the rest.", run_directory)
