"""Data-parallel learners that die, hang, gain a GPU, lose one, or share the cluster with another run."""

import sys
from pathlib import Path
from typing import Any

import psutil

from cluster.storage.run import Run
from experiments.faults.checks import MORE_THAN_IS_QUEUED, QUICK, Findings, check_no_deal_counts_twice
from experiments.local_cluster import local_cluster
from experiments.processes import Program, Trainer, deals_saved

# The trainer, with every GPU that Ray reports taken as usable. It places its actors on those, and they use the CPU.
MOCK_GPU_TRAINER = (
    sys.executable,
    "-c",
    "from cluster.training import driver_watchdog, launch; from cluster.training.distributed import gpu_discovery;"
    "gpu_discovery._read_probe = lambda *_: 2**40;"
    "driver_watchdog.train_on_ray = lambda overrides, path, address: launch.train(overrides, path, address=address);"
    "import cluster.__main__",
)
SETTINGS: dict[str, Any] = QUICK | {"mlflow": False, "record_share": 0.05, "fitness_every": 10**9, "fitness_games": 12}


def find_learner(program: Program, rank: int) -> psutil.Process:
    """Wait until the learner of `rank` is in a round, and return its process."""
    title = f"LearnerActor.run_round[{rank}]"
    while not (processes := program.actors(title)):
        program.wait_until(lambda: program.actors(title), f"rank {rank}")
    return processes[0]


def kill_and_hang_each_rank(directory: Path) -> Findings:
    """A suspended rank leaves the other one blocked in a collective. The run then resumes with one learner."""
    findings: Findings = {}
    with Trainer(directory / "run", learners=2, actors=1, **SETTINGS) as trainer:
        trainer.wait_for_deals(1)
        faults = [(fault, rank) for fault in ("kill", "suspend") for rank in (0, 1)]
        for loss_count, (fault, rank) in enumerate(faults, 1):
            getattr(find_learner(trainer, rank), fault)()
            seconds = trainer.wait_for_output("The learners go back", loss_count)
            findings[f"seconds after {fault} of rank {rank}"] = seconds + trainer.wait_for_deals(1)
        trainer.process.terminate()
        assert trainer.finish() == 0 and trainer.output.count("replacing it") == len(faults)
    budget = deals_saved(trainer.run_dir) + 500
    with Trainer(trainer.run_dir, "--serial", "--deals", budget, learners=1, **SETTINGS) as resumed:
        assert resumed.finish() == 0
    state = Run.open(trainer.run_dir).latest_state()
    assert state and state.about.counters.deals == budget
    assert {int(step) for step in state.group("adam_step").values()} == {state.about.counters.updates}
    return findings | {"distinct deals checked": check_no_deal_counts_twice(trainer.run_dir)}


def add_share_and_remove_gpus(directory: Path) -> Findings:
    """The cluster gains a CPU node and two GPU nodes, serves a second run for a while, and loses the GPU nodes."""

    def wait_for_learners(description: str, times: int = 1) -> float:
        return trainer.wait_for_output(description, times) + trainer.wait_for_deals(1)

    one_gpu, two_gpus = "1 learner(s) on 1 node(s), each with a GPU", "2 learner(s) on 2 node(s), each with a GPU"
    with local_cluster(directory) as cluster:
        options: dict[str, Any] = {"env": cluster.env, "program": MOCK_GPU_TRAINER, **SETTINGS}
        with Trainer(directory / "run", "--address", cluster.address, **options) as trainer:
            trainer.wait_for_output("the cluster has 0 in all")
            cluster.add_node()
            findings = {"seconds to use a CPU node": trainer.wait_for_deals(1)}
            cluster.add_node(gpu=True)
            findings["seconds to move to a GPU"] = wait_for_learners(one_gpu)
            cluster.add_node(gpu=True)
            findings["seconds to use a second GPU"] = wait_for_learners(two_gpus)
            assert len({find_learner(cluster.program, rank).ppid() for rank in (0, 1)}) == 2
            trainer.wait_until(lambda: cluster.program.actors("RolloutActor.send_batch"), "the CPU node's batches")

            with Trainer(directory / "other", "--address", cluster.address, "--deals", 300, **options) as other:
                findings["seconds until a second run has a GPU"] = other.wait_for_output(one_gpu)
                assert other.finish() == 0 and trainer.output.count(one_gpu) == 2
            findings["seconds to regain that GPU"] = wait_for_learners(two_gpus, 2)
            assert "replacing it" not in trainer.output

            cluster.kill_newest_node()
            findings["seconds after a GPU node's death"] = wait_for_learners(one_gpu, 3)
            cluster.kill_newest_node()
            findings["seconds after the last GPU's death"] = wait_for_learners("each with 1 CPU thread", 2)
            trainer.wait_for_deals(MORE_THAN_IS_QUEUED)
            trainer.process.terminate()
            findings["seconds from SIGTERM to saved"] = trainer.wait_for_output("Stopped with")
            assert trainer.finish() == 0
    return findings | {"distinct deals checked": check_no_deal_counts_twice(trainer.run_dir)}
