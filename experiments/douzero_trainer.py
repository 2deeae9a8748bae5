"""DouZero's own CPU trainer, with its defaults, for a given time. It leaves a folder that plays as `douzero:FOLDER`."""

import shutil
from pathlib import Path

import typer

from cluster.adapters.douzero import POSITIONS
from cluster.bench.training import start_douzero


def main(folder: Path, minutes: int = 30) -> None:
    folder.mkdir(parents=True)
    with start_douzero(folder, "--savedir", ".", "--save_interval", minutes) as trainer:

        def has_saved_again() -> bool:  # it saves once at the start, and reports after each save
            saves = trainer.output.split("Saving checkpoint")[1:]
            return len(saves) > 1 and "After" in saves[-1]

        trainer.wait_until(has_saved_again, "DouZero's weights", 60 * minutes + 300, every=1)
    frames = max(int(path.stem.rpartition("_")[2]) for path in folder.glob("douzero/*.ckpt"))
    for position in POSITIONS:
        shutil.copy(folder / f"douzero/{position}_weights_{frames}.ckpt", folder / f"{position}.ckpt")
    print(f"It learned from {frames:,} decisions")


if __name__ == "__main__":
    typer.run(main)
