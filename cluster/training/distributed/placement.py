"""Where each actor goes, given the cluster's current nodes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy, PlacementGroupSchedulingStrategy

from cluster.config.settings import TrainingConfig
from cluster.training.batch_sizing import RolloutSize, count_learner_threads, size_cpu_rollout, size_gpu_rollout
from cluster.training.distributed.gpu_discovery import GpuDiscovery, GpuNode
from cluster.training.distributed.gpu_reservations import TOKEN_BYTES, GpuReservations, ReservedGpu

PROBE_SECONDS = 60  # for the nodes that are there at the start


class ActorPlacement(NamedTuple):
    """Of any actor but a rollout actor. It reserves no cores, so a replacement never waits for those."""

    node_id: str
    gpu: ReservedGpu | None = None
    gpu_fraction: float = 0

    def build_options(self) -> dict[str, Any]:
        """Return Ray's actor options. Without a GPU, the node is only preferred."""
        if self.gpu:
            strategy = PlacementGroupSchedulingStrategy(self.gpu.group, placement_group_bundle_index=0)
            return {"num_cpus": 0, "num_gpus": self.gpu_fraction, "scheduling_strategy": strategy}
        affinity = NodeAffinitySchedulingStrategy(self.node_id, soft=True)
        return {"num_cpus": 0, "memory": TOKEN_BYTES, "scheduling_strategy": affinity}


class LearnerSpec(NamedTuple):
    placement: ActorPlacement
    thread_count: int  # of torch
    rollout_size: RolloutSize | None = None  # of its own tables, if it plays any


class RolloutWorkerSpec(NamedTuple):
    """A rollout actor, which reserves one core."""

    size: RolloutSize
    excluded_nodes: tuple[str, ...] = ()  # their cores belong to GPU learners

    def build_options(self) -> dict[str, Any]:
        selector = {"ray.io/node-id": f"!in({','.join(self.excluded_nodes)})"} if self.excluded_nodes else None
        return {"num_cpus": 1, "scheduling_strategy": "SPREAD", "label_selector": selector}


def count_cores() -> int:
    return int(ray.cluster_resources().get("CPU", 0))


def count_gpu_learners(learners: Sequence[LearnerSpec]) -> int:
    return sum(learner.placement.gpu is not None for learner in learners)


def describe_learners(learners: Sequence[LearnerSpec]) -> str:
    """Return a sentence on `learners` for the log."""
    size, node_count = learners[0].rollout_size, len({learner.placement.node_id for learner in learners})
    hardware = "a GPU" if count_gpu_learners(learners) else f"{learners[0].thread_count} CPU thread(s)"
    tables = f", {size.table_count:,} tables and {size.thread_count} engine thread(s)" if size else ""
    return f"{len(learners)} learner(s) on {node_count} node(s), each with {hardware}{tables}"


class Placement:
    """Places one run's actors, for the setting `device`."""

    def __init__(self, device: str) -> None:
        self._device, self._discovery = device, GpuDiscovery()
        self._reservations: GpuReservations | None = None
        self.list_gpu_nodes(PROBE_SECONDS)

    def list_gpu_nodes(self, timeout: float = 0) -> dict[str, GpuNode]:
        return {} if self._device == "cpu" else self._discovery.list_gpu_nodes(timeout)

    def uses_gpus(self) -> bool:
        """Return whether there is a usable GPU, or one is required: an autoscaler may then add it."""
        return self._device == "cuda" or bool(self.list_gpu_nodes())

    def get_gpu_memory(self) -> float:
        """Return the bytes of the smallest GPU, or infinity if there is none yet."""
        return min((node.memory for node in self.list_gpu_nodes().values()), default=float("inf"))

    def place_gpu_learners(self, settings: TrainingConfig) -> list[LearnerSpec]:
        """Return one learner for each GPU that the run holds, with that GPU's share of its node's cores."""
        if not self._reservations and self.uses_gpus():
            self._reservations = GpuReservations(
                settings.learners, min_count=settings.learners or int(self._device == "cuda")
            )
        nodes, learners = self.list_gpu_nodes(), []
        for gpu in self._reservations.reserve_share(nodes) if self._reservations else ():
            core_count = settings.threads or nodes[gpu.node_id].core_count // nodes[gpu.node_id].gpu_count
            size = size_gpu_rollout(settings, core_count) if settings.gpu_share else None
            learners.append(LearnerSpec(ActorPlacement(gpu.node_id, gpu, 1 - settings.gpu_share), 1, size))
        return learners

    def place_cpu_learners(self, settings: TrainingConfig, failed_node: str | None = None) -> list[LearnerSpec]:
        """Return the learners, each on the node with the most cores for it.

        Among equal nodes they avoid `failed_node`, which may be unreachable before Ray knows it.
        """
        cores = {node["NodeID"]: int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]}
        driver_node, counts = ray.get_runtime_context().get_node_id(), Counter[str]()
        for _ in range(settings.learners or 1):
            counts[max(cores, key=lambda n: (cores[n] / (counts[n] + 1), n != failed_node, n == driver_node, n))] += 1
        return [
            LearnerSpec(ActorPlacement(node_id), count_learner_threads(settings, cores[node_id] // counts[node_id]))
            for node_id in counts.elements()
        ]

    def place_buffer(self, learners: Sequence[LearnerSpec]) -> ActorPlacement:
        """Return the first GPU learner's node, which spares its samples one transfer, or else the driver's."""
        on_gpu = count_gpu_learners(learners)
        return ActorPlacement(learners[0].placement.node_id if on_gpu else ray.get_runtime_context().get_node_id())

    def place_evaluator(self, settings: TrainingConfig, learners: Sequence[LearnerSpec]) -> ActorPlacement:
        """Return the rest of the first learner's GPU, or else the driver's node."""
        if count_gpu_learners(learners) and settings.gpu_share:
            return learners[0].placement._replace(gpu_fraction=settings.gpu_share)
        return ActorPlacement(ray.get_runtime_context().get_node_id())

    def place_rollouts(self, settings: TrainingConfig, learners: Sequence[LearnerSpec]) -> list[RolloutWorkerSpec]:
        """Return the CPU rollout actors: `actors` of them, or else one for each core that no learner uses."""
        gpu_nodes = self.list_gpu_nodes() if any(learner.rollout_size for learner in learners) else {}
        if gpu_nodes:
            count = count_cores() - sum(node.core_count for node in gpu_nodes.values())
        else:  # one more process than cores, so that no core idles under backpressure
            count = max(1, count_cores() - sum(learner.thread_count for learner in learners) + 1)
        count = settings.actors or count
        size = size_cpu_rollout(settings, outpaces_learner=count > 1 and not count_gpu_learners(learners))
        return [RolloutWorkerSpec(size, tuple(gpu_nodes))] * count

    def release_surplus_gpus(self) -> None:
        if self._reservations:
            self._reservations.release_surplus()

    def release_gpus(self) -> None:
        if self._reservations:
            self._reservations.release_all()
