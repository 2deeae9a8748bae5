"""`python -m experiments.faults [NAME…]` runs the drills and prints what each measured."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from experiments.faults import actors, driver, files, learners
from experiments.faults.checks import Findings

FAULTS: list[Callable[[Path], Findings]] = [
    actors.actors_are_killed_and_hang,
    actors.learner_keeps_dying,
    learners.kill_and_hang_each_rank,
    learners.add_share_and_remove_gpus,
    actors.gpu_without_cuda,
    actors.loss_not_finite,
    driver.driver_killed,
    driver.ray_dies,
    driver.terminal_closed,
    driver.pipe_closed,
    driver.mlflow_down,
    files.checkpoint_damaged,
    files.disk_full,
    files.second_trainer,
    files.settings_changed,
]


def main(names: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    os.environ.pop("MLFLOW_TRACKING_URI", None)  # these runs do not belong on the user's server
    by_name = {fault.__name__: fault for fault in FAULTS}
    if unknown := set(names or ()) - by_name.keys():
        raise typer.BadParameter(f"no fault {unknown.pop()!r}; choose from {', '.join(by_name)}")
    for name in names or by_name:
        with TemporaryDirectory() as folder:
            print(name, json.dumps(by_name[name](Path(folder))), flush=True)


if __name__ == "__main__":
    typer.run(main)
