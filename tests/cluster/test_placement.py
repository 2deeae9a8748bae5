import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import pytest
import torch

from cluster.runtime.connection import quiet_environment
from cluster.runtime.gpu import probe_gpu
from cluster.runtime.programs import Program
from cluster.training.distributed import gpu_reservations, placement
from cluster.training.distributed.gpu_discovery import GpuNode
from cluster.training.distributed.gpu_reservations import UNLIMITED, GpuReservations, ReservedGpu, divide_gpus

HEAD, LARGE, DEAD, WITH_GPU = (letter * 56 for letter in "abcd")
CORES = {HEAD: 2, LARGE: 20, DEAD: 64, WITH_GPU: 16}


@pytest.fixture
def create_placement(monkeypatch):
    """A placement on a mock cluster, whose last node has `gpu_count` free GPUs."""

    def create(gpu_count=0, device="auto"):
        nodes = [{"NodeID": node, "Alive": node != DEAD, "Resources": {"CPU": CORES[node]}} for node in CORES]
        cluster = mock.Mock(nodes=lambda: nodes, cluster_resources=lambda: {"CPU": 38})
        cluster.get_runtime_context().get_node_id.return_value = HEAD
        gpu_nodes = {WITH_GPU: GpuNode(gpu_count, 16, 2**30)} if gpu_count else {}
        reservations = mock.Mock(reserve_share=lambda _: [ReservedGpu(WITH_GPU, index) for index in range(gpu_count)])
        monkeypatch.setattr(placement, "ray", cluster)
        monkeypatch.setattr(placement.GpuDiscovery, "list_gpu_nodes", lambda *_: gpu_nodes)
        monkeypatch.setattr(placement, "GpuReservations", lambda *_, **__: reservations)
        return placement.Placement(device)

    return create


@pytest.fixture
def create_settings(tiny_settings):
    return lambda **changes: tiny_settings(threads=None, tables=None, **changes)


@pytest.mark.parametrize(("gpu_count", "device"), [(0, "auto"), (1, "cpu")])
def test_cpu_learner_takes_largest_live_node(create_placement, create_settings, gpu_count, device):
    placer, settings = create_placement(gpu_count, device), create_settings()
    (learner,) = learners = placer.place_cpu_learners(settings)
    assert not placer.uses_gpus() and not placer.place_gpu_learners(settings)
    assert (learner.placement.node_id, learner.thread_count, learner.rollout_size) == (LARGE, 8, None)
    assert placer.place_buffer(learners).node_id == placer.place_evaluator(settings, learners).node_id == HEAD
    assert placer.place_rollouts(settings, learners) == [((1, 1024, 1), ())] * 31


def test_cpu_learners_spread_by_cores(create_placement, create_settings):
    learners = create_placement().place_cpu_learners(create_settings(learners=3))
    assert [(spec.placement.node_id, spec.thread_count) for spec in learners] == [(LARGE, 4), (LARGE, 4), (WITH_GPU, 6)]


def test_cpu_learner_leaves_failed_node_only_for_equal_node(create_placement, create_settings, monkeypatch):
    def place_after_failure(node):
        return create_placement().place_cpu_learners(create_settings(), node)[0].placement.node_id

    assert place_after_failure(LARGE) == LARGE
    monkeypatch.setitem(CORES, WITH_GPU, 20)
    assert (place_after_failure(LARGE), place_after_failure(WITH_GPU)) == (WITH_GPU, LARGE)


def test_gpu_learners_divide_node_cores_and_other_nodes_get_rollout_actors(create_placement, create_settings):
    placer, settings = create_placement(2), create_settings()
    learners = placer.place_gpu_learners(settings)
    assert [spec.rollout_size for spec in learners] == [(3, 32768, 7)] * 2
    assert placer.place_rollouts(settings, learners) == [((1, 2048, 1), (WITH_GPU,))] * 22
    assert len(placer.place_rollouts(create_settings(actors=5), learners)) == 5


def test_zero_gpu_share_keeps_self_play_and_evaluation_on_cpus(create_placement, create_settings):
    placer, settings = create_placement(1), create_settings(gpu_share=0)
    (learner,) = learners = placer.place_gpu_learners(settings)
    assert (learner.placement.gpu_fraction, learner.rollout_size) == (1, None)
    assert not placer.place_evaluator(settings, learners).gpu and len(placer.place_rollouts(settings, learners)) == 38


@pytest.mark.parametrize(
    ("gpu_count", "demands", "expected"),
    [
        (8, [UNLIMITED], [8]),
        (8, [2], [2]),
        (3, [UNLIMITED] * 2, [2, 1]),
        (8, [1, UNLIMITED, 6], [1, 4, 3]),
        (1, [4, 4], [1, 0]),
    ],
)
def test_gpus_are_divided_fairly(gpu_count, demands, expected):
    assert divide_gpus(gpu_count, demands) == expected


def test_missing_gpus_are_requested_once_from_autoscaler(monkeypatch):
    monkeypatch.setattr(gpu_reservations, "placement_group", create_group := mock.Mock())
    monkeypatch.setattr(gpu_reservations, "placement_group_table", dict)
    reservations = GpuReservations(max_count=3, min_count=3)
    assert reservations.reserve_share({}) == reservations.reserve_share({}) == []
    assert [call.args[0] for call in create_group.call_args_list[1:]] == [[{"GPU": 1}]] * 3


@pytest.mark.parametrize(("message", "is_usable"), [("no kernel image is available", False), ("out of memory", True)])
def test_probe_runs_one_kernel(monkeypatch, message, is_usable):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: mock.Mock(total_memory=2**30))
    monkeypatch.setattr(torch, "ones", mock.Mock(side_effect=RuntimeError(f"CUDA error: {message}")))
    probe = probe_gpu()
    assert probe == (2**30, None) if is_usable else not probe.memory and message in probe.error


@pytest.mark.services
@pytest.mark.parametrize(("node_count", "gpu_count"), [(1, 8), (4, 2)])
def test_each_learner_gets_own_gpu_and_runs_share_cluster(tmp_path, node_count, gpu_count):
    with TemporaryDirectory(dir="/tmp") as scratch:  # sockets need short paths
        command = sys.executable, Path(__file__).with_name("placement_probe.py"), node_count, gpu_count
        with Program(tmp_path / "log", *command, env=quiet_environment(tmp_path) | {"RAY_TMPDIR": scratch}) as probe:
            assert probe.finish() == 0
    result = json.loads(next(line for line in probe.output.splitlines() if line.startswith("{")))
    assert len(set(result["learners"])) == 8 and result["evaluator"] == result["learners"][0]
    assert result["shares"] == [[4, 4], [4, 3, 1], [7, 1]]
