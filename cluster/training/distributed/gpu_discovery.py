"""The nodes whose GPUs torch can use. Ray also counts Apple's, and cards that this torch was not built for."""

import logging
from typing import NamedTuple

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from cluster.runtime.gpu import GpuProbe, probe_gpu

log = logging.getLogger(__name__)


class GpuNode(NamedTuple):
    gpu_count: int
    core_count: int
    memory: int  # bytes of each GPU


class GpuDiscovery:
    """Probes each node that reports a GPU, once."""

    def __init__(self) -> None:
        self._probes: dict[str, ray.ObjectRef] = {}
        self._memory: dict[str, int] = {}  # by node id; 0 if its GPUs cannot be used

    def list_gpu_nodes(self, timeout: float = 0) -> dict[str, GpuNode]:
        """Return the usable nodes by id. A node whose probe takes over `timeout` seconds is left out for now."""
        nodes = {node["NodeID"]: node for node in ray.nodes() if node["Alive"] and node["Resources"].get("GPU")}
        for node_id in nodes.keys() - self._probes.keys():
            self._probes[node_id] = _submit_probe(node_id)
        for node_id in nodes.keys() - self._memory.keys():
            if ray.wait([self._probes[node_id]], timeout=timeout)[0]:
                self._memory[node_id] = _read_probe(self._probes[node_id], nodes[node_id]["NodeManagerHostname"])
        return {
            node_id: GpuNode(int(node["Resources"]["GPU"]), int(node["Resources"].get("CPU", 0)), memory)
            for node_id, node in sorted(nodes.items())
            if (memory := self._memory.get(node_id))
        }


def _submit_probe(node_id: str) -> ray.ObjectRef:
    """The task reserves no GPU, since other runs may hold them all. Ray then leaves the node's GPUs visible."""
    strategy = NodeAffinitySchedulingStrategy(node_id, soft=False)
    return ray.remote(max_calls=1)(probe_gpu).options(num_cpus=0, scheduling_strategy=strategy).remote()


def _read_probe(reference: ray.ObjectRef, host: str) -> int:
    try:
        probe = ray.get(reference)
    except ray.exceptions.RayError as error:
        probe = GpuProbe(error=str(error).splitlines()[-1])
    if probe.error:
        log.warning("Not using the GPU of %s: %s", host, probe.error)
    return probe.memory
