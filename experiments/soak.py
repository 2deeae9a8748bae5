"""A long run on Ray with default settings: are memory, the object store and the disk flat?"""

import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import typer

from experiments.processes import Trainer

SAMPLE_SECONDS = 20
PARTS = 6


def _object_store(trainer: Trainer) -> int:
    """The bytes of the store that have ever been written. They only rise, so a leak cannot hide."""
    for process in trainer.family():
        with suppress(psutil.NoSuchProcess):
            if process.name() == "raylet":
                files = (path for path in Path(f"/proc/{process.pid}/fd").iterdir() if "plasma" in str(path.readlink()))
                return max(path.stat().st_blocks * 512 for path in files)
    return 0


def main(run_dir: Path, game: str = "guandan", minutes: float = 60) -> None:
    run_dir.parent.mkdir(parents=True, exist_ok=True)
    samples = []
    with Trainer(run_dir, "--minutes", minutes, game=game) as trainer:
        trainer.wait_for_deals(1)
        while trainer.process.poll() is None:
            with suppress(FileNotFoundError):  # a file or a descriptor went while it was being read
                disk = sum(path.stat().st_size for path in run_dir.rglob("*"))
                samples.append((trainer.memory(), _object_store(trainer), disk))
            time.sleep(SAMPLE_SECONDS)
        assert trainer.finish() == 0
    megabytes = np.array(samples[:-2]) / 1e6  # the last ones catch the shutdown
    print("part  memory MB  object store MB  run directory MB  (medians)")
    for number, part in enumerate(np.array_split(megabytes, PARTS), 1):
        print("{}/{}  {:10.0f}  {:15.0f}  {:16.1f}".format(number, PARTS, *np.median(part, axis=0)))
    print(f"peak memory {megabytes[:, 0].max():.0f} MB")


if __name__ == "__main__":
    typer.run(main)
