"""Starting a program, and ending it with all that it started. No other process is touched."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil

from cluster.storage.location import QUIET

SHANGYOU = (sys.executable, "-m", "cluster")


def wait_until(condition: Callable[[], Any], what: str, seconds: float = 180, every: float = 0.1) -> float:
    """How long it took."""
    began = time.monotonic()
    while not condition():
        if time.monotonic() - began > seconds:
            raise TimeoutError(f"waited {seconds:g} s for {what}")
        time.sleep(every)
    return time.monotonic() - began


class Program:
    def __init__(
        self,
        log: Path,
        *command: object,
        env: Mapping[str, str] | None = None,
        output: int | None = None,
        **options: Any,
    ) -> None:
        """All that it prints goes to the log, or else to the descriptor `output`."""
        self._log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=output or file,
                stderr=subprocess.STDOUT,
                env=os.environ | QUIET | {"PYTHONUNBUFFERED": "1"} | dict(env or {}),
                start_new_session=True,
                **options,
            )
        self._root = psutil.Process(self.process.pid)
        self._seen = {self._root}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        self.kill()
        if failure:
            print(f"--- {self._log}\n{self.output[-6000:]}", file=sys.stderr)

    @property
    def output(self) -> str:
        return self._log.read_text()

    def family(self) -> list[psutil.Process]:
        """It and its descendants that are alive, orphans that were seen earlier included."""
        with suppress(psutil.NoSuchProcess):
            self._seen |= set(self._root.children(recursive=True))
        alive = []
        for process in self._seen:
            with suppress(psutil.NoSuchProcess):
                alive += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
        return alive

    def wait_until(self, condition: Callable[[], Any], what: str, seconds: float = 180, every: float = 0.1) -> float:
        def holds() -> bool:
            has_ended = self.process.poll() is not None
            if not (result := bool(condition())) and has_ended:
                raise RuntimeError(f"the program ended before {what}")
            return result

        return wait_until(holds, what, seconds, every)

    def wait_for_output(self, text: str, times: int = 1) -> float:
        return self.wait_until(lambda: self.output.count(text) >= times, repr(text))

    def finish(self, seconds: float = 300) -> int:
        self.family()
        return self.process.wait(seconds)

    def kill(self) -> None:
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.finish()
