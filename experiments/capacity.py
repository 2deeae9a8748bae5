"""The samples that each part handles in a second of its own CPU time, so that two cores can size a cluster.

Actors replay a recorded batch into a real buffer, and a real learner drains it. Then the learner's updates are
skipped, which leaves receiving and batching: no GPU learner can take more from the buffer than that.
Run it with OMP_NUM_THREADS=1.
"""

import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import typer

from cluster.agents.models.torch_utils import CPU
from cluster.config.settings import TrainingConfig
from cluster.runtime.connection import connected
from cluster.storage.checkpoint import Counters
from cluster.storage.run import Run
from cluster.training.batch_sizing import BufferConfig, size_buffer, size_cpu_rollout
from cluster.training.rollout_config import RolloutConfig
from cluster.training.sample_batch import SampleBatch
from cluster.training.selfplay.rollout import Rollout


def record_batch(run: Run) -> SampleBatch:
    """Time a rollout with the run's best agent, and return its last batch."""
    rollout = Rollout(run.settings, RolloutConfig(size_cpu_rollout(run.settings)), CPU)
    rollout.load_policy(run.best_agent().group("agent"), 0)
    for _ in range(8):  # past the start, when every table is at the same stage
        rollout.collect_batch()
    start_time = time.process_time()
    batches = [rollout.collect_batch().map_columns(np.asarray) for _ in range(8)]
    rate = sum(batch.sample_count for batch in batches) / (time.process_time() - start_time)
    byte_count = sum(column.nbytes for column in batches[-1].columns.values()) / batches[-1].sample_count
    print(f"rollout actor: {rate:,.0f} samples/s, of {byte_count:.0f} bytes each")
    return batches[-1]


def start_actors(settings: TrainingConfig, config: BufferConfig, batch: SampleBatch, learns: bool) -> list[Any]:
    """Return the learner, the buffer, and two actors that send `batch` repeatedly."""
    import ray

    from cluster.training.distributed.actors import BufferActor, LearnerActor, LearnerRank, RolloutActor

    class ReplayingActor(RolloutActor):
        def start(self, *_: Any) -> None:
            super().start(settings, RolloutConfig(size_cpu_rollout(settings)))
            vars(self._rollout).update(collect_batch=lambda: batch, load_policy=lambda *_: None)

    class ReceivingActor(LearnerActor):
        def start(self, *arguments: Any) -> None:
            super().start(*arguments)
            learner = self._worker.learner
            vars(learner).update(_backward=lambda **_: None, apply_gradients=lambda _: None, drain_losses=dict)

    def start_actor(actor_class: type, *arguments: Any) -> Any:
        handle: Any = ray.remote(actor_class).options(num_cpus=0, enable_task_events=False).remote()
        ray.get(handle.start.remote(*arguments))
        return handle

    arguments = settings, None, config, None, LearnerRank(0, 1, 1, False), None
    learner = start_actor(LearnerActor if learns else ReceivingActor, *arguments)
    return [learner, start_actor(BufferActor, config, 1), start_actor(ReplayingActor), start_actor(ReplayingActor)]


def measure_rates(actors: list[Any], config: BufferConfig, seconds: float) -> dict[str, float]:
    """Return the samples for each second of CPU time, by process."""
    import ray

    from cluster.training.distributed.actors import PolicyWeights

    learner, buffer, *senders = actors
    pids = ray.get([actor.get_pid.remote() for actor in actors])
    processes = {"learner": psutil.Process(pids[0]), "buffer": psutil.Process(pids[1]), "driver": psutil.Process()}

    def read_cpu_seconds() -> dict[str, float]:
        return {name: sum(process.cpu_times()[:2]) for name, process in processes.items()}

    def submit_call(actor: Any) -> ray.ObjectRef:
        if actor is learner:
            return learner.run_round.options(num_returns=2).remote(buffer, config, 0, False)[0]
        return actor.send_batch.remote(buffer, PolicyWeights(0, {}))

    start_seconds, deadline, counters = read_cpu_seconds(), time.monotonic() + seconds, Counters()
    pending = {submit_call(actor): actor for actor in (learner, *senders) * 2}
    while time.monotonic() < deadline:
        (ready,), _ = ray.wait(list(pending))
        actor, counters = pending.pop(ready), ray.get(ready).counters or counters
        pending[submit_call(actor)] = actor
    rates = {name: counters.choices / (now - start_seconds[name]) for name, now in read_cpu_seconds().items()}
    for actor in (*senders, learner, buffer):  # each before those that it calls
        ray.kill(actor)
    return rates


def main(run_dir: Path, seconds: float = 15) -> None:
    """The run in RUN_DIR gives the settings and the agent."""
    run = Run.open(run_dir)
    settings, batch = (
        run.settings.model_copy(update={"minutes": None, "deals": None, "max_lag": 1 << 60}),
        record_batch(run),
    )
    on_cpu, on_gpu = (size_buffer(settings, [size_cpu_rollout(settings)], gpu_count) for gpu_count in (0, 1))
    with connected(None):
        rates = measure_rates(start_actors(settings, on_cpu, batch, learns=True), on_cpu, seconds)
        print(f"learner on one CPU core: {rates['learner']:,.0f} samples/s")
        for name, rate in measure_rates(start_actors(settings, on_gpu, batch, learns=False), on_gpu, seconds).items():
            print(f"{name}, without updates: {rate:,.0f} samples/s")


if __name__ == "__main__":
    typer.run(main)
