"""The agents that a server has. A request picks among them by name, and never makes one load."""

import logging
from collections.abc import Sequence
from threading import Event
from typing import NamedTuple

from cardkit.errors import InputError
from cardkit.styles import STYLES
from cluster.agents.base import Agent
from cluster.agents.loading import (
    built_in_agents,
    find_checkpoint,
    is_trained,
    load_agent,
    split_options,
    with_options,
)
from cluster.agents.neural import NeuralAgent
from cluster.agents.skill import FULL_SKILL
from cluster.games import GAMES, load_game
from cluster.runtime.versions import versions
from cluster.storage.logged_models import is_alias, resolve_alias

POLL_SECONDS = 5
log = logging.getLogger(__name__)


class Served(NamedTuple):
    agent: Agent
    version: str  # a registry's number, or the weights' checksum, or for an agent without any Shangyou's version


def _variants(game: str, name: str) -> dict[str, Served]:
    """The agent, and if it is trained and named without options, also for the win, the score and at each skill."""
    if not is_trained(game, name):
        return {name: Served(load_agent(game, name), versions().get("shangyou", "source"))}
    source, options = split_options(name)
    pinned = resolve_alias(source) if is_alias(source) else source
    checkpoint = find_checkpoint(game, pinned)
    agent, version = (
        NeuralAgent.of(checkpoint),
        pinned.rpartition("/")[2] if is_alias(source) else checkpoint.fingerprint,
    )
    skills = ["", *(f":skill={skill}" for skill in range(1, FULL_SKILL + 1))]
    names = [name] if options else [name + aim + skill for aim in ("", ":win", ":score") for skill in skills]
    return {each: Served(with_options(agent, split_options(each)[1]), version) for each in names}


class Roster:
    def __init__(self, names: Sequence[str] = ()) -> None:
        self.agents: dict[str, dict[str, Served]] = {game: {} for game in GAMES}
        self.named: dict[str, list[str]] = {game: [] for game in GAMES}  # the first is the default
        for name in names:
            refusals = [refusal for game in GAMES if (refusal := self._add(game, name))]
            if len(refusals) == len(GAMES):
                raise InputError("; ".join(dict.fromkeys(refusals)))
        for game in GAMES:
            styled = [f"{bot}:{style}" for bot in load_game(game).bots for style in STYLES]
            for name in (*built_in_agents(game), *styled):
                if name not in self.agents[game]:
                    self._add(game, name)

    def find(self, game: str, name: str | None) -> tuple[str, Served]:
        name = self.named[game][0] if name is None else name
        if name not in self.agents[game]:
            raise InputError(f"this server has no such agent for {game}; choose from {', '.join(self.named[game])}")
        return name, self.agents[game][name]

    def follow(self, ended: Event) -> None:
        """Keep up with each alias. A request under way finishes with the agent that it began with."""
        followed = [(game, name) for game in GAMES for name in self.named[game] if is_alias(split_options(name)[0])]
        faults: dict[str, str] = {}
        while followed and not ended.wait(POLL_SECONDS):
            for game, name in followed:
                try:
                    self._refresh(game, name)
                    faults.pop(name, None)
                except Exception as error:  # whatever the registry does, the server goes on
                    if faults.get(name) != str(error):
                        log.warning("Keeping version %s of %s: %s", self.agents[game][name].version, name, error)
                    faults[name] = str(error)

    def _add(self, game: str, name: str) -> str | None:
        """Gives the reason if it cannot play this game."""
        try:
            self.agents[game] |= _variants(game, name)
        except InputError as error:
            return str(error)
        self.named[game].append(name)
        return None

    def _refresh(self, game: str, name: str) -> None:
        if resolve_alias(split_options(name)[0]).rpartition("/")[2] != self.agents[game][name].version:
            self.agents[game] = self.agents[game] | _variants(game, name)
            log.info("%s is now version %s", name, self.agents[game][name].version)
