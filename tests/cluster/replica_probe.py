"""Two learner actors on a private Ray, beside one learner with the same total sizes. Prints the comparison as JSON."""

import json
import sys
from pathlib import Path

import numpy as np

from cluster.agents.models.torch_utils import CPU
from cluster.agents.neural import NeuralAgent
from cluster.api import duel
from cluster.config.reading import validate
from cluster.runtime.connection import connected
from cluster.training.batch_sizing import RolloutSize, size_buffer
from cluster.training.learning.worker import LearnerWorker
from cluster.training.replay_buffer import ReplaySample
from cluster.training.rollout_config import RolloutConfig
from cluster.training.selfplay.rollout import Rollout

# A segment with its bootstrap row is a multiple of the stride of the input means, so both sample the same rows.
COMMON = {"game": "doudizhu", "rules": "cardplay", "width": 64, "move_width": 32, "segment": 15, "batch": 480}


def run_updates(worker, config, update_count, batch=None):
    samples = [ReplaySample([batch], 0, 0)] if batch else []
    source = (lambda *_: samples.pop() if samples else None) if batch else None
    while worker.learner.counters.updates < update_count:
        worker.run_round(config, 0, source)
    return worker.learner.create_checkpoint()


def run_replicas(settings, config, rendezvous, rollouts, update_count, batches):
    import ray

    from cluster.training.distributed.actors import LearnerActor, LearnerRank

    @ray.remote(num_cpus=0)
    class Replica(LearnerActor):
        def run_updates(self, batch):
            return run_updates(self._worker, config, update_count, batch)

    replicas = [Replica.remote() for _ in range(2)]
    for rank, replica in enumerate(replicas):
        replica.start.remote(settings, None, config, rollouts[rank], LearnerRank(rank, 2, 1, False), rendezvous)
    return ray.get([replica.run_updates.remote(batch) for replica, batch in zip(replicas, batches, strict=True)])


def flatten_weights(checkpoint):
    return np.concatenate([array.ravel() for array in checkpoint.group("learner").values()])


def compare_one_update(directory):
    """Return the distance from the joined batch's update, over its size, for two learners and for one half alone."""
    settings, size = validate(COMMON | {"precision": "float32", "learning_rate": 0.5}), RolloutSize(1, 32, 1)
    config, rollout = size_buffer(settings, [size], 0), Rollout(settings, RolloutConfig(size), CPU)
    batch = [rollout.collect_batch() for _ in range(4)][-1].map_columns(np.asarray)
    halves = batch.split_samples(240)

    def update_alone(config, batch, update_count=1):
        return flatten_weights(
            run_updates(LearnerWorker(settings, None, CPU, config, None), config, update_count, batch)
        )

    initial, joined = update_alone(config, batch, 0), update_alone(config, batch)
    parallel = flatten_weights(run_replicas(settings, config, directory / "first", [None] * 2, 1, halves)[0])
    half = update_alone(config._replace(batch_size=240), halves[0])
    return [float(np.linalg.norm(weights - joined) / np.linalg.norm(joined - initial)) for weights in (parallel, half)]


def compare_training(directory):
    settings, size = validate(COMMON), RolloutSize(1, 256, 1)
    config, rollouts = (
        size_buffer(settings, [size], 0),
        [RolloutConfig(RolloutSize(1, 128, 1), (rank,)) for rank in (1, 2)],
    )
    first, second = run_replicas(settings, config, directory / "second", rollouts, 1000, [None] * 2)
    single = run_updates(LearnerWorker(settings, None, CPU, config, RolloutConfig(size)), config, 1000)
    return {
        "differing_tensors": [name for name, array in first.tensors.items() if (array != second.tensors[name]).any()],
        "counters": [dict(checkpoint.about.counters) for checkpoint in (first, second, single)],
        "against_single": duel("doudizhu", NeuralAgent.of(first), NeuralAgent.of(single), 3000, "cardplay")["win_rate"],
        "against_greedy": duel("doudizhu", NeuralAgent.of(first), "greedy", 500, "cardplay")["win_rate"],
    }


if __name__ == "__main__":
    with connected(None):
        print(
            json.dumps({"update_errors": compare_one_update(Path(sys.argv[1]))} | compare_training(Path(sys.argv[1])))
        )
