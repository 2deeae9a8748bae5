"""A head, two workers and a job's submitter on four hosts, and a learner's link cut for a minute.

The hosts are network namespaces, joined by a bridge that leads nowhere else. It needs iproute2, and a network with
only loopback to put that bridge in: `unshare --map-root-user --net python -m experiments.hosts`.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import typer

from cluster.runtime.connection import LOOPBACK_SWITCH, TUNING, quiet_environment
from cluster.runtime.programs import SHANGYOU, wait_until
from experiments.faults.checks import (
    MORE_THAN_IS_QUEUED,
    QUICK,
    Findings,
    check_mirror,
    check_no_deal_counts_twice,
    outcome_of,
)
from experiments.processes import Program, deals_saved, has_only_loopback

NETWORK = "10.213.0"
RESTARTING = "sh", "-c", 'while true; do "$@"; sleep 1; done', "sh"  # as Docker and Kubernetes do


def _run(words: str) -> None:
    subprocess.run(words.split(), check=True)


class Host:
    def __init__(self, number: int, folder: Path, env: dict[str, str], running: ExitStack) -> None:
        self.address, self._link, self._running = f"{NETWORK}.{number}", f"host{number}", running
        self._disk = folder / str(number)
        self._disk.mkdir()
        self._env = env | {"RAY_TMPDIR": str(self._disk)}
        holder = running.enter_context(Program(self._disk / "holder.log", "unshare", "--net", "sleep", "infinity"))
        pid = holder.process.pid
        wait_until(lambda: psutil.Process(pid).name() == "sleep", "a namespace")
        self._inside = "nsenter", f"--net=/proc/{pid}/ns/net"
        _run(f"ip link add {self._link} master bridge0 up type veth peer name eth0 netns {pid}")
        for words in ("link set lo up", "link set eth0 up", f"address add {self.address}/24 dev eth0"):
            _run(f"{' '.join(self._inside)} ip {words}")
        _run(f"{' '.join(self._inside)} ip route add default dev eth0")  # Ray learns its address from this

    def start(self, *command: object) -> Program:
        program = Program(self._disk / "log", *self._inside, *command, env=self._env, cwd=self._disk)
        return self._running.enter_context(program)

    def start_ray(self, *options: str) -> Program:
        sizes = "--object-store-memory=200000000", f"--temp-dir={self._disk}/ray"
        node = self.start(*RESTARTING, "ray", "start", "--block", f"--node-ip-address={self.address}", *sizes, *options)
        node.wait_for_output("Ray runtime started")
        return node

    def set_link(self, state: str) -> None:
        _run(f"ip link set {self._link} {state}")


class HostCluster:
    """A head and two one-core workers, with a job that trains `game` with `settings`."""

    def __init__(self, directory: Path, game: str, settings: dict[str, object], running: ExitStack) -> None:
        env = quiet_environment(directory) | TUNING | {LOOPBACK_SWITCH: "1"}
        env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        _run("ip link add bridge0 up type bridge")
        head, *workers, submitter = (Host(number, directory, env, running) for number in range(1, 5))
        head.start_ray("--head", "--num-cpus=0", "--port=6379", "--dashboard-host=0.0.0.0")
        self.nodes = {worker: worker.start_ray(f"--address={head.address}:6379", "--num-cpus=1") for worker in workers}
        self.run_dir = directory / "runs/run"
        request = game, f"--run-dir={self.run_dir}", *(f"--set={key}={value}" for key, value in settings.items())
        self.job = submitter.start(*SHANGYOU, "submit", f"--address=http://{head.address}:8265", "--", *request)

    def wait_for_deals(self) -> float:
        expected = deals_saved(self.run_dir) + MORE_THAN_IS_QUEUED
        return self.job.wait_until(lambda: deals_saved(self.run_dir) >= expected, "more deals")

    def wait_for_both_workers(self) -> float:
        nodes = self.nodes.values()
        return self.job.wait_until(lambda: all(node.actors("RolloutActor.send_batch") for node in nodes), "both hosts")

    def cut_link(self, seconds: float) -> Findings:
        """Disconnect a host that has a learner for at least `seconds`."""
        host, node = next((host, node) for host, node in self.nodes.items() if node.actors("LearnerActor"))
        stranded = {*node.actors("LearnerActor"), *node.actors("RolloutActor")}
        host.set_link("down")
        restore_time = time.monotonic() + seconds
        findings: Findings = {"seconds to detect the loss": self.job.wait_for_output("Lost the learner")}
        findings["seconds more to train on"] = self.wait_for_deals()
        time.sleep(max(0, restore_time - time.monotonic()))
        findings["seconds cut"] = seconds + max(0, time.monotonic() - restore_time)
        host.set_link("up")
        findings["seconds until the old actors end"] = self.job.wait_until(
            lambda: not stranded & set(node.family()), "the old actors to end"
        )
        findings["seconds more to use the host again"] = self.wait_for_both_workers()
        self.wait_for_deals()
        return findings


def main(seconds: float = 60, learners: int = 1, game: str = "doudizhu", mlflow: bool = True) -> None:
    """With --seconds 0 no link is cut."""
    if not has_only_loopback():
        raise typer.BadParameter("this needs a network with only loopback: unshare --map-root-user --net …")
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    settings = QUICK | {"learners": learners, "actors": 2, "mlflow": mlflow, "record_share": 0.05}
    with TemporaryDirectory(dir="/tmp") as directory, ExitStack() as running:  # sockets need short paths
        cluster = HostCluster(Path(directory), game, settings, running)
        job, run_dir = cluster.job, cluster.run_dir
        cluster.wait_for_deals()
        cluster.wait_for_both_workers()
        assert not any(node.actors("BufferActor") for node in cluster.nodes.values()), "the buffer belongs on the head"
        findings: Findings = {"learners by host": [len(node.actors("LearnerActor")) for node in cluster.nodes.values()]}
        findings |= cluster.cut_link(seconds) if seconds else {}
        job.process.terminate()
        job.finish()
        assert outcome_of(run_dir) == "stopped" and "submitting it again" not in job.output
        findings["replaced"] = [line for line in job.output.splitlines() if "replacing it" in line]
        findings["distinct deals checked"] = check_no_deal_counts_twice(run_dir)
        print(json.dumps(findings | (check_mirror(run_dir) if mlflow else {}), indent=1))


if __name__ == "__main__":
    typer.run(main)
