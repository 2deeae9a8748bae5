"""The ways in which a command is told to stop: Ctrl-C, SIGTERM, a closed terminal, and a closed pipe."""

import errno
import io
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any, NoReturn

STOPS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
ECHO_SECONDS = 1  # a signal to a whole group also arrives again, passed on by a parent
_last_heard = -float("inf")


@contextmanager
def on_stop(action: Callable[[int], object]) -> Iterator[None]:
    """Under `nohup`, SIGHUP stays ignored."""

    def hear(number: int, _: object) -> None:
        global _last_heard
        if monotonic() - _last_heard > ECHO_SECONDS:
            _last_heard = monotonic()
            action(number)

    heeded = [number for number in STOPS if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, hear) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def unwind(number: int) -> NoReturn:
    """End as the signal would, but with every `finally` run."""
    raise SystemExit(128 + number)


@contextmanager
def masked(*numbers: int) -> Iterator[None]:
    """We get these signals afterwards. The programs that we start meanwhile never do."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class _Forgiving(io.FileIO):
    is_lost = False

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EPIPE and not self.is_lost:  # a closed terminal sends its own signal
                self.is_lost = True
                os.kill(os.getpid(), signal.SIGTERM)
            return len(data)


def forgive_lost_stderr() -> None:
    """From now on a message that cannot be written is dropped, and a reader that has gone asks us to stop."""
    if (real := sys.__stderr__) and sys.stderr is real:
        raw = _Forgiving(real.fileno(), "w", closefd=False)
        sys.stderr = io.TextIOWrapper(raw, real.encoding, "backslashreplace", write_through=True)
