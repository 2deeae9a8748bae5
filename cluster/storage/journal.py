"""A run's history as JSON lines, only ever added to. A line that is not a whole entry is passed over."""

import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from time import time
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from cluster.storage.files import explaining_failure, suppress_missing

Entry = dict[str, Any]
Name = Annotated[str, Field(pattern="^[A-Za-z0-9_/]+$")]
log = logging.getLogger(__name__)


class _Entry(BaseModel):
    model_config = ConfigDict(strict=True)

    time: float
    deals: int = Field(ge=0)


class _Launch(_Entry):
    kind: Literal["launch"]
    settings: dict[Name, Any]
    changed: dict[Name, Any]
    versions: dict[Name, str]


class _Progress(_Entry):
    kind: Literal["progress"]
    metrics: dict[Name, float]


class _Figures(BaseModel):
    win_rate: float
    win_rate_se: float
    score: float
    score_se: float


class _Fitness(_Entry):
    kind: Literal["fitness"]
    against: Annotated[dict[Literal["greedy", "planner", "yardstick", "best", "start"], _Figures], Field(min_length=2)]
    is_best: bool
    seconds: float


class _End(_Entry):
    kind: Literal["end"]
    outcome: Literal["finished", "stopped", "failed"]


_ENTRY: TypeAdapter = TypeAdapter(Annotated[_Launch | _Progress | _Fitness | _End, Field(discriminator="kind")])


def entry(kind: str, deals: int, **fields: Any) -> Entry:
    return {"kind": kind, "time": time(), "deals": deals, **fields}


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._read, self._entries = b"", list[Entry]()
        self._lock = Lock()

    def entries(self) -> list[Entry]:
        """Only the lines that are new since the last call are parsed."""
        with self._lock:
            content = b""
            with suppress_missing(self._path):
                content = self._path.read_bytes()
            content = content[: content.rfind(b"\n") + 1]  # the rest is still being written
            if not content.startswith(self._read):
                self._read, self._entries = b"", []
            lines, self._read = content[len(self._read) :].splitlines(), content
            self._entries = self._entries + [found for found in map(self._parse, lines) if found]
            return self._entries

    def of_kind(self, *kinds: str) -> list[Entry]:
        return [found for found in self.entries() if found["kind"] in kinds]

    def add(self, entries: Sequence[Entry]) -> None:
        with explaining_failure(self._path), self._path.open("ab+") as file:
            file.seek(max(0, file.tell() - 1))
            if file.read(1) not in (b"", b"\n"):  # a crash cut the last line short
                file.write(b"\n")
            file.write("".join(json.dumps(new) + "\n" for new in entries).encode())
            file.flush()
            os.fsync(file.fileno())

    def _parse(self, line: bytes) -> Entry | None:
        try:
            found = json.loads(line)
            _ENTRY.validate_python(found)
        except (ValueError, RecursionError):
            log.warning("Passing over a damaged line of %s: %.60r", self._path, line.decode(errors="replace"))
            return None
        return found
