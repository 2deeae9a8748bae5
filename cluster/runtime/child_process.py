"""Running a function in a new interpreter. Unlike a fork it is safe with threads and CUDA, and unlike
multiprocessing's spawn it does not import the user's main script again.
"""

import json
import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from threading import Thread
from typing import Any

from cardkit.errors import InputError
from cluster.errors import DivergedError, RunError
from cluster.runtime.logs import configure_logging
from cluster.runtime.signals import STOPS, masked

_BOOTSTRAP = f"import json, sys; sys.path[:] = json.loads(sys.argv[1]); from {__name__} import _run_child; _run_child()"


class ChildExitError(Exception):
    """The child ended without a reply. `args[0]` is its exit code, which is minus the signal if one killed it."""


class ChildProcess:
    """Runs `function(connection, *arguments)` with the stop signals blocked. The child dies with this process."""

    def __init__(self, function: Callable[..., object], *arguments: Any, environment: Mapping[str, str] = {}) -> None:
        self._connection, child_end = Pipe()
        with child_end, masked(*STOPS):
            self.process = subprocess.Popen(
                [sys.executable, "-c", _BOOTSTRAP, json.dumps(list(map(str, sys.path))), str(child_end.fileno())],
                stdin=subprocess.PIPE,  # it closes when this process ends, however it ends
                pass_fds=[child_end.fileno()],
                env={**os.environ, **environment},
            )
        self.send_message((function, arguments))

    def send_message(self, message: object) -> None:
        """Send `message` to the child's connection. If the child has died, `receive_message` reports it."""
        with suppress(ConnectionError):
            self._connection.send(message)

    def has_message(self, timeout: float = 1) -> bool:
        """Return whether the child sends a message or ends within `timeout` seconds."""
        return self._connection.poll(timeout)

    def receive_message(self) -> Any:
        """Return the child's next message; the last is the function's result. Raises its error, or ChildExitError."""
        try:
            message = self._connection.recv()
        except (EOFError, ConnectionError):
            raise ChildExitError(self.process.wait()) from None
        if isinstance(message, BaseException):
            raise message
        return message

    def kill(self) -> None:
        with self.process, self._connection:
            self.process.kill()


def _run_child() -> None:
    Thread(target=_die_with_parent, daemon=True).start()
    configure_logging()
    connection = Connection(int(sys.argv[2]))
    os.set_inheritable(connection.fileno(), False)
    try:
        function, arguments = connection.recv()
        outcome = function(connection, *arguments)
    except (InputError, RunError, DivergedError, OSError, SystemExit) as error:
        outcome = error
    except Exception:
        traceback.print_exc()
        outcome = SystemExit(1)
    connection.send(outcome)


def _die_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGKILL)
