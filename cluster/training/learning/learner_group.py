"""The collectives between data-parallel learners, on torch.distributed: NCCL for GPU tensors, gloo for CPU tensors."""

import os
import socket
from collections.abc import Iterable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Self

import numpy as np
import psutil
import torch
from torch import Tensor, distributed

from cluster.config.environment import environment

TIMEOUT = timedelta(minutes=10)  # allows for compilation; on Ray the driver detects a hang sooner

# A new file for ranks on one machine, where a TCP store would still send DNS queries; or a TCP store's host and port.
Rendezvous = Path | tuple[str, int]


def open_tcp_store(host: str) -> distributed.TCPStore:
    """Return a rendezvous store that listens on a free port of `host`. By itself it would bind every interface."""
    listener = socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    port = listener.getsockname()[1]
    return distributed.TCPStore(
        host, port, is_master=True, timeout=TIMEOUT, wait_for_workers=False, master_listen_fd=listener.detach()
    )


class LearnerGroup:
    """This learner's `rank` among `size`. All ranks must call the collectives in the same order.

    A group that has not been joined is a single learner, whose collectives do nothing.
    """

    def __init__(self) -> None:
        self.rank, self.size, self._is_joined = 0, 1, False

    @classmethod
    def join(cls, rendezvous: Rendezvous, rank: int, size: int, host: str, device: torch.device) -> Self:
        """Wait for all ranks and return the group. Traffic uses the interface of `host`, unless the user set one."""
        store: distributed.Store
        if isinstance(rendezvous, Path):
            store = distributed.FileStore(str(rendezvous), size)
        else:
            store = distributed.TCPStore(*rendezvous, timeout=TIMEOUT)
        interfaces = psutil.net_if_addrs().items()
        names = [name for name, addresses in interfaces if any(address.address == host for address in addresses)]
        variables = ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME") if names else ()
        with environment({variable: os.environ.get(variable, names[0]) for variable in variables}):
            backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
            distributed.init_process_group(backend, store=store, rank=rank, world_size=size, timeout=TIMEOUT)
            distributed.all_reduce(torch.zeros(1, device=device))  # NCCL connects in its first collective
        group = cls()
        group.rank, group.size, group._is_joined = rank, size, True
        return group

    def sum_tensor(self, tensor: Tensor) -> None:
        """Replace `tensor` with its sum over all ranks."""
        if self._is_joined:
            distributed.all_reduce(tensor)

    def broadcast_tensors(self, tensors: Iterable[Tensor]) -> None:
        """Overwrite `tensors` with those of rank 0."""
        for tensor in tensors if self._is_joined else ():
            distributed.broadcast(tensor, src=0)

    def gather_integers(self, values: Sequence[int]) -> np.ndarray:
        """Return every rank's `values` as [rank, value]. It uses no GPU, so it does not wait for one."""
        if not self._is_joined:
            return np.array([values])
        gathered = torch.empty(self.size, len(values), dtype=torch.int64)
        distributed.all_gather(list(gathered), torch.tensor(values))
        return gathered.numpy()

    def close(self) -> None:
        """Leave the group without waiting for the other ranks, which NCCL's orderly shutdown would do."""
        if self._is_joined and (world := distributed.group.WORLD):
            world.abort()
            distributed.destroy_process_group()
