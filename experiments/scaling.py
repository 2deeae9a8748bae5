"""The bytes and the time of one learner's step, and the calculated efficiency of data-parallel learners.

A step is one update with the self-play that replaces its samples. The calculation adds a ring all-reduce to each step,
with no overlap. It assumes that every GPU has as many cores as this one, and that none lags.
"""

import json
from time import perf_counter
from typing import Annotated, Any, NamedTuple

import torch
import typer

from cardkit.jit import CORES
from cluster.agents.models.torch_utils import select_device
from cluster.config.reading import read_assignments, validate
from cluster.config.settings import TrainingConfig
from cluster.runtime.threads import use_threads
from cluster.training.batch_sizing import size_buffer, size_gpu_rollout
from cluster.training.config_resolution import apply_gpu_defaults
from cluster.training.learning.learner import Learner
from cluster.training.learning.worker import LearnerWorker
from cluster.training.metrics import MetricsAggregator
from cluster.training.rollout_config import RolloutConfig


class Interconnect(NamedTuple):
    gpu_count: int
    bytes_per_second: float  # of the ring's slowest link
    hop_seconds: float


INTERCONNECTS = {
    "8 GPUs, NVLink": Interconnect(8, 200e9, 3e-6),
    "8 GPUs, PCIe 4": Interconnect(8, 20e9, 5e-6),
    "64 GPUs, 400 Gbit/s a node": Interconnect(64, 45e9, 5e-6),
    "64 GPUs, 100 Gbit/s a node": Interconnect(64, 11e9, 5e-6),
}


def compute_efficiency(step_seconds: float, byte_count: int, link: Interconnect) -> float:
    """Return the throughput of each GPU of `link`, as a fraction of one GPU's alone."""
    hop_count = 2 * (link.gpu_count - 1)
    all_reduce_seconds = hop_count * (link.hop_seconds + byte_count / link.gpu_count / link.bytes_per_second)
    return step_seconds / (step_seconds + all_reduce_seconds)


def calculate_scaling(settings: TrainingConfig, samples_per_second: float) -> dict[str, Any]:
    """Return the all-reduce's size, and the efficiencies if one GPU alone reaches `samples_per_second`."""
    byte_count = Learner(settings).gradients.flat.nbytes
    step_seconds = size_buffer(settings, [], gpu_count=1).batch_size / samples_per_second
    efficiencies = {name: compute_efficiency(step_seconds, byte_count, link) for name, link in INTERCONNECTS.items()}
    return {"all_reduce_bytes": byte_count, "step_ms": 1e3 * step_seconds, "efficiency": efficiencies}


def measure_steps(settings: TrainingConfig, seconds: float, prints_profile: bool) -> dict[str, Any]:
    """Return the rate and the host's time by stage at a GPU's sizes, over `seconds` after as long a warm-up."""
    size = size_gpu_rollout(settings, settings.threads or CORES)
    config = size_buffer(settings, [size], gpu_count=1)
    worker = LearnerWorker(settings, None, select_device(settings.device), config, RolloutConfig(size))
    for _ in range(2):
        aggregator, start_time = MetricsAggregator(worker.learner.counters, 0), perf_counter()
        while (elapsed := perf_counter() - start_time) < seconds:
            aggregator.add_metrics(worker.run_round(config, 0))
    metrics = aggregator.compute_metrics(worker.learner.counters, elapsed)
    if prints_profile:
        with torch.profiler.profile() as profiler:
            worker.run_round(config, 0)
        print(profiler.key_averages().table(sort_by="self_device_time_total", row_limit=70, max_name_column_width=90))
    step_ms = 1e3 / metrics["throughput/updates_per_s"]
    host_ms = {name: step_ms * fraction for name, fraction in metrics.items() if name.startswith("time/")}
    return {"samples_per_s": metrics["throughput/choices_per_s"], "host_ms": host_ms}


def main(
    game: str,
    seconds: float = 5,
    rate: Annotated[float | None, typer.Option(min=1, help="Assume these samples/s, and measure nothing")] = None,
    profile: Annotated[bool, typer.Option(help="Also print torch's profile of one round")] = False,
    assignments: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE")] = None,
) -> None:
    use_threads(1)
    settings = apply_gpu_defaults(validate({"game": game} | read_assignments(assignments or [])))
    measured = {"samples_per_s": rate} if rate else measure_steps(settings, seconds, profile)
    print(json.dumps(measured | calculate_scaling(settings, measured["samples_per_s"]), indent=1))


if __name__ == "__main__":
    typer.run(main)
