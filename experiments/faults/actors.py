"""Actors that die or hang, an unusable GPU, and a loss that diverges."""

import os
import signal
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from cluster.storage.checkpoint import read_checkpoint, write_checkpoint
from cluster.storage.run import Run
from experiments.faults.checks import (
    MORE_THAN_IS_QUEUED,
    QUICK,
    Findings,
    check_no_deal_counts_twice,
    outcome_of,
)
from experiments.local_cluster import local_cluster
from experiments.processes import Trainer

ACTORS = "RolloutActor", "BufferActor", "EvaluatorActor", "LearnerActor"


def actors_are_killed_and_hang(folder: Path) -> Findings:
    with Trainer(folder / "run", mlflow=False, record_share=0.05, actors=1, **QUICK) as trainer:
        trainer.wait_for_deals(1)
        before = Run.open(trainer.run_dir).latest_state()
        findings = {f"{actor} seconds": _kill(trainer, actor) for actor in ACTORS} | _hang_all(trainer)
        os.killpg(trainer.process.pid, signal.SIGINT)  # as Ctrl-C does
        assert trainer.finish() == 0 and trainer.output.count("replacing it") == 2 * len(ACTORS)
    assert "Unhandled error" not in trainer.output
    after = Run.open(trainer.run_dir).latest_state()
    assert before and after and after.about.counters.updates > before.about.counters.updates
    assert {int(step) for step in after.group("adam_step").values()} == {after.about.counters.updates}
    return findings | {"distinct deals checked": check_no_deal_counts_twice(trainer.run_dir)}


def _kill(trainer: Trainer, actor: str) -> float:
    """The seconds to recover."""
    trainer.wait_until(lambda: trainer.actors(actor), actor)
    (victim,) = trainer.actors(actor)
    victim.kill()
    seconds = trainer.wait_until(lambda: set(trainer.actors(actor)) - {victim}, "its replacement")
    return seconds + trainer.wait_for_deals(MORE_THAN_IS_QUEUED)


def _hang_all(trainer: Trainer) -> Findings:
    """The rollout actor is stopped first, so that the display has one to name. Then all the others are, at once."""
    victims = [victim for actor in ACTORS for victim in trainer.actors(actor)]
    victims[0].suspend()
    trainer.wait_for_output("Waiting for the rollout actor, which does not answer")
    for victim in victims[1:]:
        victim.suspend()
    findings = {"seconds to replace those that hang": trainer.wait_for_output("has not answered", len(ACTORS))}
    findings["seconds more to train on"] = trainer.wait_for_deals(MORE_THAN_IS_QUEUED)
    trainer.wait_for_output("Fitness at", trainer.output.count("Fitness at") + 1)
    trainer.wait_until(lambda: not set(victims) & set(trainer.family()), "the stopped processes to go", 30)
    return findings


def learner_keeps_dying(folder: Path) -> Findings:
    settings: dict[str, Any] = QUICK | {"save_seconds": 30}
    with Trainer(folder / "run", "--minutes", 10, mlflow=False, actors=1, **settings) as trainer:
        began = time.monotonic()
        while trainer.process.poll() is None:
            for learner in trainer.actors("LearnerActor.run_round"):
                with suppress(psutil.NoSuchProcess):
                    learner.kill()
            time.sleep(0.2)
        assert trainer.finish() == 1 and "lost the learner 4 times" in trainer.output
    assert outcome_of(trainer.run_dir) == "failed" and "Traceback" not in trainer.output
    return {"seconds to give up": time.monotonic() - began}


def gpu_without_cuda(folder: Path) -> Findings:
    """Ray reports a GPU that torch cannot use, as it does on a Mac."""
    with local_cluster(folder) as cluster:
        cluster.add_node(gpu=True)
        settings: dict[str, Any] = {"mlflow": False, "tables": 256, "fitness_games": 12, "yardstick": "greedy"}
        with Trainer(
            folder / "run", "--address", cluster.address, "--deals", 100, env=cluster.env, **settings
        ) as trainer:
            assert trainer.finish() == 0 and "each with 1 CPU thread" in trainer.output
    assert Run.open(trainer.run_dir).settings.width == 192
    return {"message": next(line for line in trainer.output.splitlines() if "Not using the GPU" in line)}


def loss_not_finite(folder: Path) -> Findings:
    """Weights so large that the first loss overflows. The run tries again twice, and then stops."""
    with Trainer(folder / "seed", "--serial", "--deals", 100, **QUICK) as trainer:
        assert trainer.finish() == 0
    agent = Run.open(trainer.run_dir).best_agent()
    huge = replace(agent, tensors={name: array * 1e12 for name, array in agent.tensors.items()})
    write_checkpoint(folder / "huge.safetensors", huge)
    with Trainer(folder / "run", "--from", folder / "huge.safetensors", mlflow=False, actors=1, **QUICK) as trainer:
        assert trainer.finish() == 1 and trainer.output.count("Discarding the weights") == 2
    saved = [read_checkpoint(path) for path in trainer.run_dir.glob("*/*.safetensors")]
    assert all(np.isfinite(array).all() for state in saved for array in state.tensors.values())
    return {"updates saved": max(state.about.counters.updates for state in saved)}
