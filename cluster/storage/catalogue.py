"""What is in some records: who played each deal, when, and with what result.

A folder's list is kept in it, in a hidden file that can always be made again. New files are read in the background.
"""

import json
import logging
import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from threading import Lock, Thread
from typing import Any, NamedTuple

from cardkit.errors import InputError
from cluster.errors import RunError, UnreadablePathError
from cluster.storage.files import is_regular_file, write_atomically
from cluster.storage.records import list_record_names, reading

KEPT_AS = ".catalogue.json"
MOST_ROWS = 200_000  # of one file
PATIENCE = 0.3  # seconds
log = logging.getLogger(__name__)


class Listed(NamedTuple):
    """One row of a record. `eval` plays each of its deals from several sides, so rows may share a `deal`."""

    file: str
    row: int
    deal: int
    time: float
    game: str
    players: list[str]
    scores: list[float]


class _File(NamedTuple):
    stamp: list[int]  # its size and time, by which a change is noticed
    rows: list[list[Any]] | None  # None if it cannot be read


class Catalogue:
    def __init__(self, path: Path) -> None:
        """Of a file, a folder of them, or a run directory. The folder need not exist yet."""
        self._only = path.name if is_regular_file(path) else None
        self.folder = path.parent if self._only else path
        self._files: dict[str, _File] = {}
        self._lock, self._is_loaded = Lock(), bool(self._only)
        self._reader = Thread()
        self._is_listable = True
        self._names()  # raises if the directory is unreadable, which the background thread could only log

    @property
    def is_complete(self) -> bool:
        return not self._reader.is_alive()

    def refresh(self) -> None:
        """Look for changes. It waits only briefly for them to be read."""
        if self.is_complete:
            self._reader = Thread(target=self._catch_up, daemon=True)
            self._reader.start()
        self._reader.join(PATIENCE)

    def add(self, name: str) -> None:
        """A file that has just been written."""
        self._read(name, self._stamp(self.folder / name))

    def deals(self) -> list[Listed]:
        with self._lock:
            return [Listed(name, *row) for name, file in self._files.items() for row in file.rows or ()]

    def unreadable(self) -> list[str]:
        with self._lock:
            names = sorted(name for name, file in self._files.items() if file.rows is None)
        return names if self._is_listable else [f"{self.folder.name}/", *names]

    def path_of(self, name: str) -> Path | None:
        """Only of a file that is listed, so a name from a page can reach no other."""
        return self.folder / name if name in self._files or name in self._names() else None

    def _names(self) -> list[str]:
        return [self._only] if self._only else list_record_names(self.folder)

    @staticmethod
    def _stamp(path: Path | str) -> list[int]:
        with suppress(OSError):
            found = os.stat(path)  # noqa: PTH116  # a Path for each of many thousands costs more than the call
            return [found.st_size, found.st_mtime_ns]
        return [0, 0]

    def _catch_up(self) -> None:
        if not self._is_loaded:
            self._is_loaded = True
            with suppress(OSError, ValueError, TypeError, AttributeError), self._lock:
                kept = json.loads((self.folder / KEPT_AS).read_bytes())
                self._files = {name: _File(*file) for name, file in kept.items()} | self._files
        with self._lock:
            try:
                stamps = {name: self._stamp(f"{self.folder}/{name}") for name in self._names()}
            except UnreadablePathError as error:
                if self._is_listable:
                    log.warning("Keeping the previous list of records: %s", error)
                self._is_listable = False
                return
            self._is_listable = True
            self._files = {name: file for name, file in self._files.items() if file.stamp == stamps.get(name)}
            new = sorted(stamps.keys() - self._files.keys(), reverse=True)
        for name in new:
            self._read(name, stamps[name])
        if len(new) > 10:
            with self._lock:
                kept = {name: file for name, file in self._files.items() if file.rows and len(file.rows) == 1}
            with suppress(RunError):  # a folder that cannot be written to is read afresh each time
                write_atomically(self.folder / KEPT_AS, json.dumps(kept).encode())

    def _read(self, name: str, stamp: list[int]) -> None:
        try:
            rows = _list_rows(self.folder / name, _time_in(name) or stamp[1] / 1e9)
        except (InputError, TypeError) as error:
            log.warning("Skipping %s: %s", name, error)
            rows = None
        with self._lock:
            self._files[name] = _File(stamp, rows)


def _time_in(name: str) -> float | None:
    """The table names a record by its time, which outlasts being copied."""
    with suppress(ValueError):
        return datetime.strptime(name[:15], "%Y%m%d-%H%M%S").timestamp()
    return None


def _list_rows(path: Path, time: float) -> list[list[Any]]:
    rows: list[list[Any]] = []
    deal, last_hands = 0, None
    with reading(path) as file:
        for batch in file.iter_batches(columns=["game", "players", "scores", "hands"], use_threads=False):
            for found in batch.slice(0, MOST_ROWS - len(rows)).to_pylist():
                deal, last_hands = deal + (found["hands"] != last_hands), found["hands"]
                players, scores = list(map(str, found["players"])), list(map(float, found["scores"]))
                rows.append([len(rows), deal, time, found["game"], players, scores])
            if len(rows) == MOST_ROWS:
                break
    return rows
