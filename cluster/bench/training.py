"""Doudizhu training under default settings: on Ray, in one thread, and by DouZero's own CPU trainer."""

import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from cluster import load_agent
from cluster.bench.timing import Figure
from cluster.errors import RunError
from cluster.games import load_game
from cluster.playing.duel import duel
from cluster.runtime.programs import SHANGYOU, Program
from cluster.storage.run import Run
from cluster.training.status import get_status

GAME = "doudizhu"
DOUZERO = "from douzero.dmc import parser, train; train(parser.parse_args())"
PATIENCE = 3600  # seconds


def _ours(run_dir: Path, deals: int, *options: str) -> float:
    command = *SHANGYOU, "train", GAME, "--run-dir", run_dir, "--deals", deals, *options
    own_database = {"MLFLOW_TRACKING_URI": f"sqlite:///{run_dir.parent}/mlflow.db"}
    with Program(run_dir.with_suffix(".log"), *command, env=own_database) as trainer:
        if trainer.finish(PATIENCE):
            raise RunError("training failed")
    return get_status(Run.open(run_dir))["decisions_per_s"]


def start_douzero(folder: Path, *options: object) -> Program:
    command = sys.executable, "-c", DOUZERO, "--actor_device_cpu", "--training_device", "cpu", *options
    return Program(folder / "douzero.log", *command, cwd=folder, env={"OMP_NUM_THREADS": "1"})


def _douzero(folder: Path, seconds: float) -> float:
    """Its frames are decisions. Their count moves in steps of 3,200, so the clock runs from one step to another."""
    steps: dict[int, float] = {}
    with start_douzero(folder, "--disable_checkpoint") as peer:

        def has_run_enough() -> bool:
            if counts := re.findall(r"After ([1-9]\d*)", peer.output):
                steps.setdefault(int(counts[-1]), time.monotonic())
            return len(steps) > 1 and max(steps.values()) - min(steps.values()) >= seconds

        peer.wait_until(has_run_enough, "DouZero's updates", PATIENCE, every=0.2)
    return (max(steps) - min(steps)) / (steps[max(steps)] - steps[min(steps)])


def time_training(deals: int, peer_seconds: float) -> Iterator[Figure]:
    game = load_game(GAME)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        on_ray, serial = _ours(folder / "ray", deals), _ours(folder / "serial", deals, "--serial", "--set", "threads=1")
        yield Figure(f"{GAME} training on Ray", on_ray, "decisions/s", "--serial on one core", serial)
        lead = duel(game, game.rules(), load_agent(GAME, folder / "ray"), load_agent(GAME, folder / "serial"), 4000, 0)
        yield Figure("its score against the serial agent", lead.score.mean, "points")
        yield Figure("the standard error of that", lead.score.se, "points")
        peer = _douzero(folder, peer_seconds)
        yield Figure(f"{GAME} training on Ray", on_ray, "decisions/s", "DouZero's CPU trainer", peer)
