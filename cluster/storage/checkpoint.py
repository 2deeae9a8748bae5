"""Checkpoints: safetensors files, whose tensors are named GROUP/PARAMETER.

The group `agent` holds the weights to play with. A run's resume state adds `learner`, `adam_*` and `muon_*`.
"""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ConfigDict

from cardkit.errors import InputError
from cardkit.layouts import WORD
from cluster.config.settings import ModelConfig, Objective
from cluster.errors import DamagedError
from cluster.games import load_game
from cluster.storage.files import check_readable, write_atomically

FORMAT = 1
READERS = {  # the weights whose first columns read each kind of feature words
    "entry.weight": "state",
    "advantage.from_features.weight": "move",
    "critic.from_features.weight": "hidden",
    "history.lstm.weight_ih_l0": "event",
    "history.embed.weight": "event",
}


class Counters(BaseModel):
    """The data that the learners have consumed; a reused deal counts once. The field names are stored keys."""

    model_config = ConfigDict(frozen=True)

    deals: int = 0
    decisions: int = 0
    choices: int = 0
    updates: int = 0

    def plus(self, **more: int) -> "Counters":
        return self.model_copy(update={name: getattr(self, name) + int(amount) for name, amount in more.items()})


class CheckpointMetadata(BaseModel):
    """The JSON under a checkpoint's metadata key `about`. The field names are stored keys."""

    format: int = FORMAT
    game: str
    features: int
    rules: str
    reward: Objective
    shape: ModelConfig
    counters: Counters
    train_seconds: float = 0
    earlier_choices: int = 0  # learned from in the runs that this one started from


@dataclass(frozen=True)
class Checkpoint:
    about: CheckpointMetadata
    tensors: dict[str, np.ndarray]

    @classmethod
    def of(cls, about: CheckpointMetadata, groups: Mapping[str, Mapping[str, np.ndarray]]) -> "Checkpoint":
        return cls(about, {f"{group}/{name}": array for group in groups for name, array in groups[group].items()})

    def group(self, group: str) -> dict[str, np.ndarray]:
        prefix = f"{group}/"
        return {name.removeprefix(prefix): array for name, array in self.tensors.items() if name.startswith(prefix)}

    @property
    def fingerprint(self) -> str:
        """Of the weights to play with."""
        return _checksum("", self.group("agent"))

    def agent_only(self) -> "Checkpoint":
        return Checkpoint.of(self.about, {"agent": self.group("agent")})


def _checksum(about: str, tensors: Mapping[str, np.ndarray]) -> str:
    checksum = zlib.crc32(about.encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(f"{name}{tensors[name].shape}".encode() + tensors[name].tobytes(), checksum)
    return f"{checksum:08x}"


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    about = checkpoint.about.model_dump_json()
    metadata = {"about": about, "crc32": _checksum(about, checkpoint.tensors)}
    write_atomically(path, safetensors.numpy.save(checkpoint.tensors, metadata))


def check_format(path: Path, found: int, known: int) -> None:
    if found > known:
        raise InputError(f"{path} is in format {found}, from a newer Shangyou; this one reads up to {known}")


def read_checkpoint(path: Path) -> Checkpoint:
    check_readable(path)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, TypeError, safetensors.SafetensorError) as error:
        raise DamagedError(f"{path} is damaged, or is not a checkpoint: {error}") from None
    if metadata.get("crc32") != _checksum(metadata.get("about", ""), tensors):
        raise DamagedError(f"{path} is damaged, or is not a Shangyou checkpoint: its checksum does not match")
    check_format(path, json.loads(metadata["about"])["format"], FORMAT)
    about = CheckpointMetadata.model_validate_json(metadata["about"])
    return _with_todays_features(path, Checkpoint(about, tensors))


def _with_todays_features(path: Path, checkpoint: Checkpoint) -> Checkpoint:
    """Features only grow at the end, so older weights compute what they did with zeros for the new inputs."""
    about, features = checkpoint.about, load_game(checkpoint.about.game).features
    if about.features == features.version:
        return checkpoint
    if not 1 <= about.features < features.version:
        raise InputError(f"{path} has version {about.features} of the features, from a newer Shangyou than this")
    tensors, earlier = dict(checkpoint.tensors), features.earlier_words[about.features - 1]
    for name, array in checkpoint.tensors.items():
        kind = READERS.get(name.partition("/")[2])
        if kind and array.ndim == 2 and not (kind == "state" and about.shape.network == "flat"):
            before, now = (WORD * getattr(words, kind) for words in (earlier, features.words))
            tensors[name] = np.insert(array, np.full(now - before, before), 0, axis=1)
    return Checkpoint(about.model_copy(update={"features": features.version}), tensors)
