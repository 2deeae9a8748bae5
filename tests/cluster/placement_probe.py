"""Places runs on a real Ray of NODES nodes with GPUS mock GPUs each, and prints as JSON what their actors get."""

import json
import sys

import ray
from ray.cluster_utils import Cluster

from cluster.config.reading import validate
from cluster.runtime.programs import wait_until
from cluster.training.distributed import gpu_discovery
from cluster.training.distributed.placement import Placement


@ray.remote
class GpuUser:
    def list_gpus(self):
        return [f"{ray.get_runtime_context().get_node_id()}/{index}" for index in ray.get_gpu_ids()]


def list_gpus(placements):
    actors = [GpuUser.options(**placement.build_options()).remote() for placement in placements]
    return [gpu for gpus in ray.get([actor.list_gpus.remote() for actor in actors], timeout=120) for gpu in gpus]


def count_settled_learners(runs):
    """Let each run release its surplus, as its driver does after a save, until all GPUs are held."""

    def count_learners():
        counts = [len(placement.place_gpu_learners(settings)) for placement, settings in runs]
        for placement, _ in runs:
            placement.release_surplus_gpus()
        return counts

    count_learners()  # a new run announces its demand
    wait_until(lambda: sum(count_learners()) == 8, "all GPUs to be held", 30)
    return count_learners()


def main(node_count, gpu_count):
    gpu_discovery._submit_probe, gpu_discovery._read_probe = ray.put, lambda *_: 2**40
    memory = {"object_store_memory": 80 << 20}
    cluster = Cluster(
        initialize_head=True, head_node_args={"num_cpus": 0, "num_gpus": 0, "include_dashboard": False, **memory}
    )
    for _ in range(node_count):
        cluster.add_node(num_cpus=2, num_gpus=gpu_count, wait=False, **memory)
    cluster.wait_for_nodes()
    ray.init(address=cluster.address, logging_level="ERROR")
    settings, first = validate({"game": "doudizhu"}), Placement("auto")
    count_settled_learners([(first, settings)])
    learners = first.place_gpu_learners(settings)
    *learner_gpus, evaluator_gpu = list_gpus(
        [*(spec.placement for spec in learners), first.place_evaluator(settings, learners)]
    )
    runs = [
        (first, settings),
        (Placement("auto"), settings),
        (Placement("auto"), validate({"game": "doudizhu", "learners": 1})),
    ]
    shares = [count_settled_learners(runs[:2]), count_settled_learners(runs)]
    first.release_gpus()
    shares.append(count_settled_learners(runs[1:]))
    print(json.dumps({"learners": learner_gpus, "evaluator": evaluator_gpu, "shares": shares}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
