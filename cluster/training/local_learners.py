"""The learners of a serial run: rank 0 in this process, and each other rank in a child process."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from cluster.errors import RunError
from cluster.runtime.child_process import ChildExitError, ChildProcess
from cluster.training.batch_sizing import size_buffer, size_cpu_rollout, size_gpu_rollout
from cluster.training.learning.learner import SINGLE_LEARNER
from cluster.training.learning.learner_group import LearnerGroup
from cluster.training.learning.worker import LearnerWorker
from cluster.training.run_controller import RunController

LOOPBACK = "127.0.0.1"


class LocalLearners(ExitStack):
    """`count` learners that each play their own tables, from the checkpoint of `controller`. Closing ends them."""

    def __init__(self, controller: RunController, device: torch.device, count: int) -> None:
        super().__init__()
        settings, on_gpu = controller.settings, device.type == "cuda"
        self.rollout_size = size = (size_gpu_rollout if on_gpu else size_cpu_rollout)(settings, torch.get_num_threads())
        self.buffer_config = size_buffer(settings, [size] * count, gpu_count=count * on_gpu)
        self._controller, self._device, self._count = controller, device, count
        self._children: list[ChildProcess] = []

    def start_workers(self) -> None:
        controller, device, count = self._controller, self._device, self._count
        create_worker = partial(LearnerWorker, controller.settings, controller.checkpoint, device, self.buffer_config)
        rollouts = [controller.create_rollout_config(self.rollout_size) for _ in range(count)]
        group = SINGLE_LEARNER
        if count > 1:
            rendezvous = Path(self.enter_context(TemporaryDirectory()), "store")
            for rank in range(1, count):
                arguments = partial(create_worker, rollouts[rank]), rendezvous, rank, count, device
                self._children.append(
                    ChildProcess(_serve_worker, *arguments, environment=_build_environment(rank, device))
                )
                self.callback(self._children[-1].kill)
            self._receive_replies()  # a child that failed to import would leave the others waiting
            group = LearnerGroup.join(rendezvous, 0, count, LOOPBACK, device)
            self.callback(group.close)
        self.worker = create_worker(rollouts[0], group, lambda: controller.is_stopping)

    def call_workers(self, method: str, *arguments: Any) -> list[Any]:
        """Call `method` of every rank's `LearnerWorker` at once, and return the results with rank 0 last."""
        for child in self._children:
            child.send_message((method, arguments))
        try:
            result = getattr(self.worker, method)(*arguments)
        except RuntimeError:  # a collective fails if a child has ended, which is then the cause to report
            self._receive_replies(only_ended=True)
            raise
        return [*self._receive_replies(), result]

    def _receive_replies(self, only_ended: bool = False) -> list[Any]:
        try:
            return [child.receive_message() for child in self._children if not only_ended or child.has_message()]
        except ChildExitError as error:
            raise RunError(f"a learner's process ended with code {error.args[0]}; the same command resumes") from None


def _build_environment(rank: int, device: torch.device) -> dict[str, str]:
    """Return the variables that give `rank` its own GPU and as many threads as rank 0."""
    variables = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    if device.type == "cuda":
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        variables["CUDA_VISIBLE_DEVICES"] = visible.split(",")[rank] if visible else str(rank)
    return variables


def _serve_worker(
    connection: Connection,
    create_worker: Callable[..., LearnerWorker],
    rendezvous: Path,
    rank: int,
    count: int,
    device: torch.device,
) -> None:
    connection.send(None)
    worker = create_worker(LearnerGroup.join(rendezvous, rank, count, LOOPBACK, device))
    while True:
        method, arguments = connection.recv()
        connection.send(getattr(worker, method)(*arguments))
