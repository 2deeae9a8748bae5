"""Everything that needs a GPU, in resumable steps: repeat the command until it says that everything is done.

It runs the CUDA tests. For each game it then profiles a step, times a default run, trains the shipped agent's settings
file, and plays the result against `pretrained`. A step is skipped if its file is in the output directory. Runs go
through Ray if it is installed, and never use MLflow.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from time import monotonic
from typing import Annotated

import numpy as np
import typer

from cluster.agents.loading import find_checkpoint
from cluster.agents.models.torch_utils import select_device
from cluster.games import GAMES
from cluster.playing.results import figures
from cluster.runtime.programs import SHANGYOU
from cluster.storage.checkpoint import write_checkpoint
from cluster.storage.run import Run
from cluster.training.evaluator import play_head_to_head

ROOT = Path(__file__).parents[1]
MIN_STEP_SECONDS = 120  # no step starts with less time left
SAVE_SECONDS = 20


def run_module(*arguments: str) -> str:
    """Return the output of `python -m` with `arguments`, or exit with it on a failure."""
    result = subprocess.run([sys.executable, "-m", *arguments], cwd=ROOT, stdout=subprocess.PIPE, text=True)
    if result.returncode:
        sys.exit(result.stdout)
    return result.stdout


def train_until(deadline: float, target: str, run_dir: Path, options: list[str]) -> str | None:
    """Train, and return each metric's median. Return None, with the run saved, if `deadline` comes first."""
    runtime = "--set=mlflow=false" if find_spec("ray") else "--serial"
    with subprocess.Popen([*SHANGYOU, "train", target, runtime, f"--run-dir={run_dir}", *options], cwd=ROOT) as trainer:
        with suppress(subprocess.TimeoutExpired):
            trainer.wait(deadline - SAVE_SECONDS - monotonic())
        trainer.terminate()
    if trainer.returncode:
        sys.exit(f"training {target} failed with status {trainer.returncode}")
    journal = Run.open(run_dir).journal
    if journal.of_kind("end")[-1]["outcome"] != "finished":
        return None
    points = [event["metrics"] for event in journal.of_kind("progress")]
    return json.dumps({name: median(point[name] for point in points if name in point) for name in points[-1]}, indent=1)


def challenge_pretrained(game: str, run_dir: Path) -> str:
    """Write the run's last agent next to `run_dir`, in float16 as agents ship, and return its result as JSON."""
    run, path = Run.open(run_dir), run_dir.with_suffix(".safetensors")
    state = run.latest_state()
    assert state
    tensors = {name: array.astype(np.float16) for name, array in state.agent_only().tensors.items()}
    write_checkpoint(path, replace(state, tensors=tensors))
    agents = find_checkpoint(game, str(path)), find_checkpoint(game, "pretrained")
    result = play_head_to_head(*agents, 5 * run.settings.fitness_games, select_device("auto"))
    return json.dumps(figures(result.win_rate, result.score) | {"is_clearly_stronger": result.score.clearly_above(0)})


def main(
    output_directory: Path,
    minutes: Annotated[float, typer.Option(min=2.5, help="The time limit of this call")] = 9.5,
    timing_seconds: Annotated[float, typer.Option(help="Of each default run")] = 30,
    games: Annotated[list[str] | None, typer.Option("--game", help="By default all")] = None,
    assignments: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="For every run")] = None,
) -> None:
    deadline, directory = monotonic() + 60 * minutes, output_directory.resolve()
    options = [f"--set={assignment}" for assignment in assignments or []]
    steps: dict[str, Callable[[], str | None]] = {
        "tests.txt": partial(run_module, "pytest", "tests/training/test_cuda.py")
    }
    for game in games or GAMES:
        profile = "experiments.scaling", game, "--profile", f"--seconds={timing_seconds / 6}", *options
        timed = game, directory / f"{game}-default", [f"--set=minutes={timing_seconds / 60}", *options]
        continued = f"experiments/{game}-pretrained.toml", directory / game, options
        steps[f"{game}-profile.txt"] = partial(run_module, *profile)
        steps[f"{game}-default.json"] = partial(train_until, deadline, *timed)
        steps[f"{game}-trained.json"] = partial(train_until, deadline, *continued)
        steps[f"{game}-against-pretrained.json"] = partial(challenge_pretrained, game, directory / game)
    directory.mkdir(parents=True, exist_ok=True)
    for name, run_step in steps.items():
        if (directory / name).exists():
            continue
        if deadline - monotonic() < MIN_STEP_SECONDS or (output := run_step()) is None:
            print(f"Out of time before {name}; run this again to continue")
            return
        (directory / name).write_text(output)
        print(f"{name}\n{output}", flush=True)
    print("Everything is done")


if __name__ == "__main__":
    typer.run(main)
