"""A run's fair share of a cluster's GPUs, held as one placement group for each GPU.

Each run announces its demand in the name of a small placement group, which Ray removes with the run's job. Every run
computes the same division from those names, so they need no coordinator.
"""

from collections.abc import Collection, Mapping, Sequence
from time import monotonic, time_ns
from typing import NamedTuple

from ray.util import placement_group, placement_group_table, remove_placement_group
from ray.util.placement_group import PlacementGroup

from cluster.training.distributed.gpu_discovery import GpuNode

DEMAND_PREFIX = "shangyou-gpu-demand/"  # followed by START_TIME/GPU_COUNT
UNLIMITED = 1 << 20
TOKEN_BYTES = 1 << 20  # a request for no resource would be refused, or placed on any node
RESERVATION_SECONDS = 1  # the wait for new reservations, so that free GPUs join the learners all at once


class ReservedGpu(NamedTuple):
    node_id: str
    group: PlacementGroup


def divide_gpus(gpu_count: int, demands: Sequence[int]) -> list[int]:
    """Return each run's share: `gpu_count` GPUs dealt in turn, oldest run first, up to each of `demands`."""
    shares = [0] * len(demands)
    for _ in range(min(gpu_count, sum(demands))):
        unsatisfied = (index for index, demand in enumerate(demands) if shares[index] < demand)
        shares[min(unsatisfied, key=shares.__getitem__)] += 1
    return shares


def _reserve_gpu(node_selector: str) -> PlacementGroup:
    labels = {"ray.io/node-id": node_selector} if node_selector != "!in()" else {}
    return placement_group([{"GPU": 1}], bundle_label_selector=[labels])


class GpuReservations:
    """Reserves up to `max_count` GPUs, or all of its share. An autoscaler is asked for any missing of `min_count`."""

    def __init__(self, max_count: int | None, min_count: int) -> None:
        self._name, self._min_count = f"{DEMAND_PREFIX}{time_ns()}/{max_count or UNLIMITED}", min_count
        self._announcement = placement_group([{"memory": TOKEN_BYTES}], name=self._name)
        self._groups: list[PlacementGroup] = []
        self._autoscaler_requests: list[PlacementGroup] = []
        self._requested: tuple[int, list[str]] | None = None  # the share and the nodes of the pending groups

    def reserve_share(self, nodes: Mapping[str, GpuNode]) -> list[ReservedGpu]:
        """Request this run's share of the GPUs of `nodes`, and return those of the share that it holds now."""
        share, held = self._compute_share(sum(node.gpu_count for node in nodes.values())), self._list_held(nodes)
        if (share, list(nodes)) != self._requested:
            self._requested = share, list(nodes)
            self._remove_groups({*self._groups, *self._autoscaler_requests} - {gpu.group for gpu in held})
            self._groups += [_reserve_gpu(f"in({','.join(nodes)})") for _ in range(share - len(held))]
            self._autoscaler_requests = [
                _reserve_gpu(f"!in({','.join(nodes)})") for _ in range(self._min_count - share)
            ]
            deadline = monotonic() + RESERVATION_SECONDS
            for group in self._groups[len(held) :]:
                group.wait(max(0, deadline - monotonic()))
            held = self._list_held(nodes)
        return held[:share]

    def release_surplus(self) -> None:
        """Release the GPUs beyond the share. Their learners must have been stopped."""
        share = self._requested[0] if self._requested else 0
        self._remove_groups(self._groups[share:])

    def release_all(self) -> None:
        self._remove_groups([*self._groups, *self._autoscaler_requests, self._announcement])

    def _remove_groups(self, groups: Collection[PlacementGroup]) -> None:
        for group in groups:
            remove_placement_group(group)
        self._groups = [group for group in self._groups if group not in groups]

    def _compute_share(self, gpu_count: int) -> int:
        live_names = {group["name"] for group in placement_group_table().values() if group["state"] != "REMOVED"}
        names = sorted({self._name, *(name for name in live_names if name.startswith(DEMAND_PREFIX))})
        return divide_gpus(gpu_count, [int(name.rpartition("/")[2]) for name in names])[names.index(self._name)]

    def _list_held(self, nodes: Collection[str]) -> list[ReservedGpu]:
        states = ((group, placement_group_table(group)) for group in self._groups)
        held = (
            ReservedGpu(state["bundles_to_node_id"][0], group) for group, state in states if state["state"] == "CREATED"
        )
        return [gpu for gpu in held if gpu.node_id in nodes]
