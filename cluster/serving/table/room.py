"""The games under way. Each is a file, so it outlasts the server."""

import logging
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import time
from typing import Any

import numpy as np
from pydantic import ValidationError

from cardkit.errors import InputError
from cluster.agents.base import Agent, Assessor
from cluster.errors import RunError
from cluster.serving.table.scorebook import Scorebook
from cluster.serving.table.sitting import Sitting, Stored
from cluster.serving.table.web import RefusalError
from cluster.storage.catalogue import Catalogue
from cluster.storage.files import list_paths, write_atomically

MOST_TABLES = 200
IDLE_SECONDS = 30 * 24 * 3600  # after this, a table may be cleared for a newcomer
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Offer:
    """What the server was started with, for one game. A page picks among these, and never names a file."""

    agents: Mapping[str, Agent]  # the first is the default
    adviser: Assessor
    rules: Sequence[str]  # likewise


class Room:
    def __init__(self, offers: Mapping[str, Offer], catalogue: Catalogue, seed: int | None = None) -> None:
        self.offers, self._scorebook, self._rng = offers, Scorebook(catalogue), np.random.default_rng(seed)
        self._folder = catalogue.folder / ".tables"  # hidden, so that the records around it read as one dataset
        self._stored: dict[str, Stored] = {}
        self._sittings: dict[str, Sitting] = {}
        for path in list_paths(self._folder, "*.json"):
            try:
                self._stored[path.stem] = Stored.model_validate_json(path.read_bytes())
            except OSError as error:
                log.warning("Skipping %s, which cannot be read: %s", path, error.strerror)
            except ValidationError:
                log.warning("Skipping %s, which is damaged or from a newer Shangyou", path)

    def listing(self) -> list[dict[str, Any]]:
        """The latest first."""
        keys = sorted(self._stored, key=lambda key: -self._stored[key].touched)
        shown = {"game", "rules", "lineup", "deal", "touched"}
        return [{"table": key, **self._stored[key].model_dump(include=shown)} for key in keys]

    def open(self, stored: Stored) -> str:
        if len(self._stored) >= MOST_TABLES:
            if time() - (idlest := self.listing()[-1])["touched"] < IDLE_SECONDS:
                raise RefusalError(429, "full", f"all {MOST_TABLES} tables are in use")
            self.close(idlest["table"])
        self._stored[key := secrets.token_hex(8)] = stored
        return key

    def find(self, key: str) -> Sitting:
        if not (stored := self._stored.get(key)):
            raise RefusalError(404, "gone", "there is no such table")
        if key not in self._sittings:
            offered = self.offers[stored.game].agents if stored.game in self.offers else {}
            if missing := [name for name in stored.lineup[1:] if name not in offered]:
                raise RefusalError(404, "needs_agent", f"this game needs the server to offer {missing[0]}")
            try:
                agents = [offered[name] for name in stored.lineup[1:]]
                self._sittings[key] = Sitting(stored, agents, self._scorebook, self._rng.spawn(1)[0])
            except (InputError, LookupError, TypeError, ValueError) as error:
                raise RefusalError(404, "gone", f"the table's file is damaged: {error}") from None
        return self._sittings[key]

    def keep(self, key: str) -> bool:
        """Whether it is now safe on the disk."""
        try:
            write_atomically(self._file(key), self._stored[key].model_dump_json().encode())
        except RunError as error:
            log.error("%s", error)
            return False
        return True

    def close(self, key: str) -> None:
        if self._stored.pop(key, None):
            self._sittings.pop(key, None)
            with suppress(OSError):
                self._file(key).unlink()

    def _file(self, key: str) -> Path:
        return self._folder / f"{key}.json"
