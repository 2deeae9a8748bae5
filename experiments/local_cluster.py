"""A real Ray of several nodes on loopback. A process apart holds it, so that Ray is imported only once quiet."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cluster.runtime.connection import quiet_environment
from experiments.processes import Program

ADD, ADD_GPU, REMOVE = signal.SIGUSR1, signal.SIGUSR2, signal.SIGHUP


class LocalCluster:
    """The head has no CPUs to offer. Each other node has one."""

    def __init__(self, program: Program, env: dict[str, str]) -> None:
        self.program, self.env, self._changes = program, env, 0
        program.wait_for_output("serving at ")
        self.address = program.output.split("serving at ")[1].split()[0]

    def add_node(self, gpu: bool = False) -> None:
        """Ray takes our word that the node has a GPU."""
        self._change(ADD_GPU if gpu else ADD)

    def kill_newest_node(self) -> None:
        self._change(REMOVE)

    def _change(self, request: int) -> None:
        self._changes += 1
        self.program.process.send_signal(request)
        self.program.wait_for_output("changed", self._changes)


@contextmanager
def local_cluster(folder: Path) -> Iterator[LocalCluster]:
    # Ray notes the machine's current cluster in its temporary folder, whose path must be short enough for sockets.
    with TemporaryDirectory(dir="/tmp") as scratch:
        env, root = quiet_environment(folder) | {"RAY_TMPDIR": scratch}, Path(__file__).parents[1]
        with Program(folder / "cluster.log", sys.executable, "-m", __name__, env=env, cwd=root) as program:
            yield LocalCluster(program, env)


def _serve() -> None:
    assert os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") == "0", "start this through local_cluster()"
    from ray.cluster_utils import Cluster

    memory: dict = {"object_store_memory": 200 << 20}
    head = {"num_cpus": 0, "num_gpus": 0, "include_dashboard": False, **memory}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    nodes: list = []

    def change(request: int, _: object) -> None:
        if request == REMOVE:
            nodes.pop().kill_all_processes(check_alive=False, allow_graceful=False)
        else:
            nodes.append(cluster.add_node(num_cpus=1, num_gpus=int(request == ADD_GPU), **memory))
        print("changed")

    for request in (ADD, ADD_GPU, REMOVE):
        signal.signal(request, change)
    print(f"serving at {cluster.address} ")
    while True:
        signal.pause()


if __name__ == "__main__":
    _serve()
