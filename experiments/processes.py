"""Starting the product as users do, watching it, and killing parts of it. Only our own descendants are touched."""

import socket
import sys
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from cluster.runtime import programs
from cluster.runtime.programs import SHANGYOU


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def has_only_loopback() -> bool:
    return {name for name, link in psutil.net_if_stats().items() if link.isup} <= {"lo"}


def answers(url: str, host: str | None = None) -> bool:
    request = urllib.request.Request(url, headers={"Host": host} if host else {})
    with suppress(OSError), urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=5):
        return True
    return False


def deals_saved(run_dir: Path) -> int:
    return max((int(path.stem) for path in run_dir.glob("state/*.safetensors")), default=0)


class Program(programs.Program):
    def actors(self, name: str) -> list[psutil.Process]:
        found = []
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                found += [process] * " ".join(process.cmdline()).startswith(f"ray::{name}")
        return found

    def addresses(self) -> set[str]:
        """Those that it and its descendants listen on."""
        found = set()
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                found |= {each.laddr.ip for each in process.net_connections() if each.status == psutil.CONN_LISTEN}
        return found

    def memory(self) -> int:
        """Bytes, with pages that processes share counted once."""
        total = 0
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
        return total


class Trainer(Program):
    def __init__(
        self,
        run_dir: Path,
        *arguments: object,
        env: Mapping[str, str] | None = None,
        program: Sequence[str] = SHANGYOU,
        **settings: Any,
    ) -> None:
        self.run_dir = run_dir
        changes = [word for key, value in settings.items() if key != "game" for word in ("--set", f"{key}={value}")]
        command = *program, "train", settings.get("game", "doudizhu"), "--run-dir", run_dir, *arguments, *changes
        super().__init__(run_dir.with_name(f"{run_dir.name}-{time.time_ns()}.log"), *command, env=env)

    def wait_for_deals(self, more: int) -> float:
        wanted = deals_saved(self.run_dir) + more
        return self.wait_until(lambda: deals_saved(self.run_dir) >= wanted, f"{wanted:,} deals")


@contextmanager
def mlflow_server(folder: Path, port: int) -> Iterator[Program]:
    options = f"--host 127.0.0.1 --port {port} --workers 1".split()
    stores = "--backend-store-uri", f"sqlite:///{folder}/server.db", "--artifacts-destination", folder / "artifacts"
    env = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with Program(folder / "server.log", sys.executable, "-m", "mlflow", "server", *options, *stores, env=env) as server:
        server.wait_until(lambda: answers(f"http://127.0.0.1:{port}/health"), "MLflow to start")
        yield server
