"""The trainer itself is stopped or killed, or loses Ray or MLflow."""

import os
import pty
import re
import signal
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import psutil

from cluster import load_agent
from cluster.agents.neural import NeuralAgent
from cluster.games import load_game
from cluster.playing.duel import duel
from cluster.runtime.programs import SHANGYOU, wait_until
from cluster.storage.run import Run
from experiments.faults.checks import (
    QUICK,
    Findings,
    check_mirror,
    check_no_deal_counts_twice,
    outcome_of,
)
from experiments.processes import Program, Trainer, deals_saved, free_port, mlflow_server


def _strength(run_dir: Path) -> float:
    state, game = Run.open(run_dir).latest_state(), load_game("doudizhu")
    assert state
    return duel(
        game, game.rules("cardplay"), NeuralAgent.of(state), load_agent(game.name, "greedy"), 1000, 0
    ).win_rate.mean


def driver_killed(folder: Path) -> Findings:
    run_dir = folder / "run"
    findings: Findings = {}
    settings: dict[str, Any] = QUICK | {"record_share": 0.05, "fitness_growth": 4, "actors": 1}
    with Trainer(run_dir, **settings) as trainer:
        trainer.wait_for_deals(10_000)
        trainer.wait_until(lambda: Run.open(run_dir).mirror_state(), "the mirror")
        (driver,) = psutil.Process(trainer.process.pid).children()
        trainer.wait_until(lambda: any(run_dir.glob("state/*.partial")), "a write", every=0.0001)
        driver.kill()
        findings["killed in mid-write"] = any(run_dir.glob("state/*.partial"))
        trainer.process.kill()
        saved = deals_saved(run_dir)
    findings["won against greedy before"] = before = _strength(run_dir)
    with Trainer(run_dir, "--deals", saved + 3000, **settings) as trainer:
        assert trainer.finish() == 0 and f"at {saved:,} deals" in trainer.output
    findings["won against greedy after"] = after = _strength(run_dir)
    assert after > before - 0.05 and not any(run_dir.glob("*/*.partial"))
    return findings | check_mirror(run_dir) | {"distinct deals checked": check_no_deal_counts_twice(run_dir)}


def ray_dies(folder: Path) -> Findings:
    with Trainer(folder / "run", actors=1, **QUICK) as trainer:
        trainer.wait_for_output("Fitness at")
        (raylet,) = (process for process in trainer.family() if process.name() == "raylet")
        raylet.kill()
        seconds = trainer.wait_for_output("shangyou: ")
        assert trainer.finish() == 1 and "Ray has died" in trainer.output.splitlines()[-1]
        wait_until(lambda: not trainer.family(), "every process to end", 60)
    assert outcome_of(trainer.run_dir) == "failed" and check_mirror(trainer.run_dir)["status"] == "FAILED"
    return {"seconds to say so": seconds}


def _left_alone(folder: Path, output: int, leave: Callable[[Program], None], *options: str) -> Findings:
    """No save falls due, so any deals that are there afterwards were saved on the way out."""
    settings = QUICK | {"save_seconds": 3600, "fitness_every": 10**9, "mlflow": False, "actors": 1}
    run_dir, changes = folder / "run", (f"--set={key}={value}" for key, value in settings.items())
    command = *SHANGYOU, "train", "doudizhu", f"--run-dir={run_dir}", *changes
    heed_hangups = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)  # even if the drill runs under nohup
    with Program(folder / "unused.log", *command, *options, output=output, preexec_fn=heed_hangups) as trainer:
        os.close(output)
        leave(trainer)
        began = time.monotonic()
        assert trainer.finish(60) == 0
    assert deals_saved(run_dir) > 0 and outcome_of(run_dir) == "stopped"
    return {"deals saved": deals_saved(run_dir), "seconds to end": time.monotonic() - began}


def _close_after_progress(descriptor: int) -> None:
    seen = b""
    while not re.search(rb"\d,\d{3} deals", seen):
        seen += (more := os.read(descriptor, 4096))
        assert more, seen
    os.close(descriptor)


def terminal_closed(folder: Path) -> Findings:
    """When the shell goes with its terminal, SIGHUP reaches Ray's processes too."""
    ours, theirs = pty.openpty()

    def leave(trainer: Program) -> None:
        _close_after_progress(ours)
        os.killpg(trainer.process.pid, signal.SIGHUP)

    return _left_alone(folder, theirs, leave)


def pipe_closed(folder: Path) -> Findings:
    ours, theirs = os.pipe()
    return _left_alone(folder, theirs, lambda _: _close_after_progress(ours), "--serial")


def mlflow_down(folder: Path, seconds: float = 20) -> Findings:
    run_dir, port = folder / "run", free_port()
    env = {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}"}

    def rates_since(began: float) -> list[float]:
        points = Run.open(run_dir).journal.of_kind("progress")
        return [found["metrics"]["throughput/decisions_per_s"] for found in points if found["time"] > began]

    def rate() -> float:
        began = time.time()
        time.sleep(seconds)
        trainer.wait_until(lambda: rates_since(began), "a point")
        return fmean(rates_since(began))

    with Trainer(run_dir, env=env, fitness_growth=2, actors=1, **QUICK) as trainer:
        trainer.wait_for_output("Fitness at")
        findings = {"decisions/s, down from the start": rate()}
        with mlflow_server(folder, port) as server:
            trainer.wait_for_output("MLflow is back")
            findings["decisions/s, up"] = rate()
            for process in server.family():
                process.suspend()
            findings["decisions/s, hanging"] = rate()
            trainer.process.terminate()
            assert trainer.finish() == 0 and "shangyou sync" in trainer.output
            for process in server.family():  # it now carries out what it was sent while it hung
                process.resume()
            for _ in range(2):
                with Program(folder / "sync.log", *SHANGYOU, "sync", run_dir, env=env) as sync:
                    assert sync.finish() == 0
            return findings | check_mirror(run_dir)
