"""Getting a Ray: the job's, the one at an address, or a private one that keeps to this machine."""

import logging
import os
import re
import secrets
import signal
import site
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from cardkit.errors import InputError
from cluster.config.environment import environment
from cluster.errors import RunError
from cluster.runtime.signals import masked

OBJECT_STORE_BYTES_PER_CORE = 128 << 20
LOOPBACK_SWITCH = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"  # on Linux too, 0 is what makes Ray bind loopback
TUNING = {
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, Ray would upload this folder and rebuild each environment
    "RAY_worker_niceness": "0",  # Ray would start every actor at 15, which leaves no room to put the learner first
    "RAY_IGNORE_UNHANDLED_ERRORS": "1",  # a failed call is reported once; Ray would print it for each unread result
}
_imported_quietly = False


def in_ray_job() -> bool:
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def check_system() -> None:
    if sys.platform == "win32":
        raise InputError("training on Ray needs Linux or macOS; on Windows, use WSL (`wsl --install`)")


def is_private(address: str | None) -> bool:
    return address == "local" or not (address or in_ray_job())


def check_durable(run_dir: Path) -> None:
    if in_ray_job() and "runtime_resources" in run_dir.resolve().parts:
        raise InputError(
            f"{run_dir} is inside the job's working directory, which Ray throws away;"
            " give --run-dir an absolute path on a durable disk"
        )


def check_reachable(address: str | None) -> None:
    """Ray itself would retry for minutes, deaf to Ctrl-C."""
    if not address or address in ("auto", "local"):
        return
    if not (parts := re.fullmatch(r"\[?([^/]+?)\]?:(\d{1,5})", address)):
        raise InputError(
            f"--address takes auto or the head's HOST:PORT, not {address!r}; from afar, use `ray job submit`"
        )
    try:
        socket.create_connection((parts[1], int(parts[2])), timeout=5).close()
    except (OSError, UnicodeError) as error:
        raise InputError(f"no Ray cluster answers at {address}: {error}") from None


def quiet_environment(home: Path) -> dict[str, str]:
    """What keeps a Ray on loopback, behind a token, and from calling out. `home` is a private folder."""
    # Without this file in its home, the head asks three cloud metadata services which cloud it is on.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),  # this and the next would otherwise move with the home
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
        LOOPBACK_SWITCH: "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }


@contextmanager
def connected(address: str | None, *modules: str) -> Iterator[None]:
    """`modules` are imported first: a second node on this host deletes a job's source, to unpack it, as we connect."""
    check_system()
    private, on_sigterm = is_private(address), signal.getsignal(signal.SIGTERM)
    if private:
        _check_not_imported_early()
    with TemporaryDirectory(prefix="shangyou-ray-") as home:
        quiet = quiet_environment(Path(home)) if private else {}
        with environment(quiet | TUNING):
            import ray

            for module in modules:
                import_module(module)
            try:
                with masked(signal.SIGHUP):  # Ray has to outlive a closed terminal, for the last save
                    _start_private() if private else _join(address or "auto")
                signal.signal(signal.SIGTERM, on_sigterm)  # Ray puts in its own
                yield
            finally:
                ray.shutdown()


def _check_not_imported_early() -> None:
    """Ray reads its loopback switch as it is imported. If that was not our doing, the switch must be there already."""
    global _imported_quietly
    if "ray" in sys.modules and not _imported_quietly and os.environ.get(LOOPBACK_SWITCH) != "0":
        raise RunError("Ray was imported too early to be kept on loopback; train before that, or give an address")
    _imported_quietly = True


def _start_private() -> None:
    import ray

    ray.init(
        address="local",
        include_dashboard=False,
        logging_level=logging.ERROR,
        object_store_memory=OBJECT_STORE_BYTES_PER_CORE * min(max(2, os.cpu_count() or 2), 16),
    )


def _join(address: str) -> None:
    import ray

    try:
        ray.init(address=address, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
        raise InputError(f"cannot join the Ray cluster at {address}: {error}") from None
