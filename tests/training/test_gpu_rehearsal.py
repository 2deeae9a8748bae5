"""As much of the GPU path as a CPU can run."""

import json
import sys
from functools import partial
from pathlib import Path

import pytest
import torch

from cluster.runtime.programs import Program
from cluster.training.learning import learner
from experiments.scaling import Interconnect, compute_efficiency

META = torch.device("meta")


def test_learner_forward_compiles_to_one_graph(training_setup, monkeypatch):
    setup, graphs = training_setup(precision="float32"), []
    monkeypatch.setattr(learner, "should_compile", lambda *_: True)
    monkeypatch.setattr(learner, "CudaGraphFunction", lambda function: function)
    monkeypatch.setattr(
        torch, "compile", partial(torch.compile, fullgraph=True, backend=lambda graph, _: graphs.append(graph) or graph)
    )
    compiled = learner.Learner(setup.settings, device=META)
    for minibatch in setup.list_minibatches(480, setup.batch.map_columns(lambda column: column.to(META)))[:3]:
        compiled.accumulate_gradients(minibatch)
        compiled.apply_gradients(0.1)
    assert len(graphs) == 1 and compiled.counters.updates == 3


def test_efficiency_follows_ring_all_reduce():
    # 2 (4 - 1) hops, each of 1 ms and a quarter of 8 MB at 1 GB/s, take 18 ms.
    assert compute_efficiency(0.054, 8_000_000, Interconnect(4, 1e9, 1e-3)) == pytest.approx(0.75)


@pytest.mark.skipif(torch.cuda.is_available(), reason="with a GPU it would run all the CUDA tests again")
@pytest.mark.services
def test_gpu_experiment_runs_every_step_through_ray(tmp_path):
    sizes = (
        f"--set={each}"
        for each in ("tables=24", "batch=96", "minutes=0.01", "fitness_games=12", "yardstick=greedy", "actors=1")
    )
    command = sys.executable, "-m", "experiments.gpu", tmp_path / "out", "--game=doudizhu", "--timing-seconds=3", *sizes
    with Program(tmp_path / "log", *command, cwd=Path(__file__).parents[2]) as experiment:
        assert experiment.finish(600) == 0 and "Everything is done" in experiment.output
    assert experiment.output.count("Waiting for Ray\n") == 2
    assert json.loads((tmp_path / "out/doudizhu-default.json").read_text())["throughput/choices_per_s"] > 0
    assert not json.loads((tmp_path / "out/doudizhu-against-pretrained.json").read_text())["is_clearly_stronger"]
