"""A run directory. It is the truth about a run; MLflow only mirrors it.

run.json        the format, the run's id and its settings
journal.jsonl   launches, metrics and fitness results
state/          the newest checkpoints to resume from
checkpoints/    the weights at fitness checkpoints; number 0 is the agent that the run started from
records/        a share of the deals played, if asked for
mlflow.json     where the mirror was last seen; nothing depends on it
"""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import ceil
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout
from pydantic import BaseModel

from cardkit.errors import InputError
from cluster.config.settings import TrainingConfig
from cluster.errors import DamagedError
from cluster.storage.checkpoint import (
    Checkpoint,
    check_format,
    read_checkpoint,
    write_checkpoint,
)
from cluster.storage.files import (
    PARTIAL,
    check_readable,
    is_present,
    is_regular_file,
    list_names,
    list_paths,
    write_atomically,
)
from cluster.storage.journal import Journal

FORMAT = 3
STATES_KEPT = 3
UNMIRRORED_KEPT = 200
LOCK = "train.lock"
LOCK_SECONDS = 1  # a trainer that was just killed, or a look at `is_training`, holds it for less
HARMLESS = {LOCK, "run.json" + PARTIAL, "lost+found", ".DS_Store"}  # in a directory that counts as empty
log = logging.getLogger(__name__)


class MirrorState(BaseModel):
    tracking_uri: str  # without credentials
    run_id: str
    deals: int = 0  # the fitness checkpoints up to here have arrived


def check_usable(path: Path) -> None:
    """A directory to train in is new, empty or a run's, and has no trainer."""
    if Run.exists(path):
        if Run.open(path).is_training(LOCK_SECONDS):
            raise InputError(f"another trainer is using {path}")
    elif set(list_names(path)) - HARMLESS:
        raise InputError(f"{path} holds other files and is not a run directory; give another --run-dir")


@contextmanager
def claim(path: Path) -> Iterator[None]:
    """Be the only trainer in a directory. The lock dies with the process."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path / LOCK).acquire(LOCK_SECONDS)
    except Timeout:
        raise InputError(f"another trainer is using {path}") from None
    except OSError as error:
        raise InputError(f"cannot use {path} as a run directory: {error.strerror}") from None
    with lock:
        yield


def _migrated(settings: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has `bot_share` in place of `opponents`."""
    share = settings.pop("bot_share", 0)
    return settings | ({"opponents": f"{share:.12f}".rstrip("0").rstrip(".") + " anyone styled"} if share else {})


class Run:
    def __init__(self, path: Path, settings: TrainingConfig, run_id: str | None = None) -> None:
        self.path, self.settings, self.id = path, settings, run_id or uuid4().hex
        self.journal = Journal(path / "journal.jsonl")

    @staticmethod
    def exists(path: Path) -> bool:
        return is_regular_file(path / "run.json")

    @classmethod
    def open(cls, path: Path) -> "Run":
        if not cls.exists(path):
            raise InputError(f"{path} is not a run directory: it has no run.json")
        check_readable(path / "run.json")
        try:
            stored = json.loads((path / "run.json").read_bytes())
            check_format(path, stored["format"], FORMAT)
            return cls(path, TrainingConfig(**_migrated(stored["settings"])), stored["id"])
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise DamagedError(f"{path / 'run.json'} is damaged: {error}") from None

    def is_training(self, patience: float = 0) -> bool:
        try:
            with FileLock(self.path / LOCK, timeout=patience):
                return False
        except Timeout:
            return True

    def launches(self) -> int:
        """Records are named by launch, so they count too if the journal has lost lines."""
        recorded = [int(name[:4]) for name in list_names(self.path / "records", "[0-9]" * 4 + "-*")]
        return max([len(self.journal.of_kind("launch")), *recorded])

    def save_settings(self) -> None:
        stored = {"format": FORMAT, "id": self.id, "settings": self.settings.model_dump()}
        write_atomically(self.path / "run.json", json.dumps(stored, indent=2).encode())

    def save_state(self, state: Checkpoint) -> None:
        path = self._file("state", state.about.counters.deals)
        write_checkpoint(path, state)
        older = [found for found in self._files("state") if found < path]
        for stale in older[STATES_KEPT - 1 :]:
            stale.unlink()

    def has_saved(self) -> bool:
        return bool(self._files("state") or set(self._files("checkpoints")) - {self.agent_file(0)})

    def latest_state(self) -> Checkpoint | None:
        """The newest whole one, or None in a run that has saved none."""
        for path in self._files("state"):
            try:
                return read_checkpoint(path)
            except DamagedError as error:
                log.warning("%s. Falling back to the one before.", error)
        if self.has_saved():
            raise DamagedError(f"{self.path} has no whole state to resume from; start a new run --from it")
        return None

    def tidy(self, resumed_at: int) -> None:
        """Clear what a crash left half written, and set aside the damaged states that were passed over."""
        for subdirectory in ("state", "checkpoints", "records"):
            for partial in list_paths(self.path / subdirectory, f"*{PARTIAL}"):
                partial.unlink()
        for path in self._files("state"):
            if path > self._file("state", resumed_at):
                path.replace(path.with_suffix(".damaged"))

    def agent_file(self, deals: int) -> Path:
        return self._file("checkpoints", deals)

    def best_files(self, only_proven: bool = False) -> list[Path]:
        """Those on the disk that have been the best, latest first. With no `is_proven`, every best counts as proven."""
        tests = [found for found in self.journal.of_kind("fitness") if found["is_best"]]
        deals = {found["deals"] for found in tests if not only_proven or found.get("is_proven", True)}
        return [path for path in map(self.agent_file, sorted(deals | {0}, reverse=True)) if is_present(path)]

    def past_agents(self, most: int) -> list[Checkpoint]:
        """Of the fitness checkpoints that are kept, spread from the newest back."""
        files, found = self._files("checkpoints")[: self.settings.keep], []
        for path in files[:: ceil(len(files) / most) or 1]:
            with suppress(DamagedError):
                found.append(read_checkpoint(path))
        return found

    def starting_agent(self) -> Checkpoint | None:
        return read_checkpoint(self.agent_file(0)) if is_present(self.agent_file(0)) else None

    def best_agent(self, only_proven: bool = False) -> Checkpoint:
        for path in self.best_files(only_proven):
            try:
                return read_checkpoint(path)
            except DamagedError as error:
                log.warning("%s. Falling back to the best before it.", error)
        if not (state := self.latest_state()):
            raise InputError(f"{self.path} has no checkpoint yet")
        return state.agent_only()

    def prune_agents(self) -> None:
        """Keep the first, the best, the holder and the latest, and for a while those that MLflow has yet to receive."""
        mirror, files = self.mirror_state(), self._files("checkpoints")
        waiting = [path for path in files if path > self.agent_file(mirror.deals if mirror else -1)]
        kept = {
            self.agent_file(0),
            *self.best_files()[:1],
            *self.best_files(only_proven=True)[:1],
            *files[: self.settings.keep],
            *waiting[: UNMIRRORED_KEPT * self.settings.mlflow],
        }
        for path in set(files) - kept:
            path.unlink()

    def mirror_state(self) -> MirrorState | None:
        try:
            return MirrorState.model_validate_json((self.path / "mlflow.json").read_bytes())
        except (OSError, ValueError):  # the next sync writes it again
            return None

    def save_mirror_state(self, state: MirrorState) -> None:
        write_atomically(self.path / "mlflow.json", state.model_dump_json(indent=2).encode())

    def _file(self, folder: str, deals: int) -> Path:
        return self.path / folder / f"{deals:012d}.safetensors"

    def _files(self, folder: str) -> list[Path]:
        """Newest first."""
        return list_paths(self.path / folder, "[0-9]" * 12 + ".safetensors")[::-1]
