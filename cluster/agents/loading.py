"""Agents from the strings that users type."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING

from cardkit.errors import InputError
from cluster.config.plugins import import_plugin, is_plugin
from cluster.config.user_files import user_path
from cluster.games import load_game

if TYPE_CHECKING:
    from cluster.agents.base import Agent, Assessor
    from cluster.agents.neural import NeuralAgent
    from cluster.storage.checkpoint import Checkpoint

PRETRAINED = Path(__file__).with_name("pretrained")
_LAST_OPTION = re.compile(r"(.+):(win|score|search|search=[^:]*|playouts=[^:]*|skill=[^:]*)", re.S)


def load_agent(game: str, agent: str | Path, seed: int = 0) -> "Agent":
    """`pretrained`, a bot's name, a run directory, a checkpoint, an MLflow model URI or `python:MODULE:NAME`.

    A trained agent plays for what it was trained on, unless `:win` or `:score` follows its name. It may also have
    `:skill=1` to `5`, or else `:search`, `:search=MILLISECONDS` or `:playouts=NUMBER`.
    """
    from cardkit.styles import STYLES
    from cluster.agents.base import RandomAgent, RuleAgent

    name, bots = str(agent), load_game(game).bots
    kind, has_option, option = name.partition(":")
    if name == "random":
        return RandomAgent(seed)
    if kind in bots:
        if has_option and option not in STYLES:
            raise InputError(f"there is no style {option!r}; choose from {', '.join(STYLES)}")
        return RuleAgent(kind, option)
    if kind == "montecarlo":
        if game != "doudizhu":
            raise InputError(f"montecarlo plays doudizhu, not {game}")
        from cluster.agents.montecarlo import MOST_SIMULATIONS, SIMULATIONS, MonteCarloAgent

        return MonteCarloAgent(_number(option, MOST_SIMULATIONS, "simulations") if has_option else SIMULATIONS, seed)
    if name == "rlcard" or name.startswith("douzero:"):
        from cluster.agents.douzero_opponents import load_opponent

        return load_opponent(game, name, seed)
    if is_plugin(name):
        return _load_users_own(game, name)
    source, options = split_options(name)
    checkpoint = find_checkpoint(game, source)

    from cluster.agents.neural import NeuralAgent

    return with_options(NeuralAgent.of(checkpoint), options, seed)


def load_agents(game: str, names: Iterable[str]) -> dict[str, "Agent"]:
    """Those that differ only in their options share one network."""
    from cluster.agents.neural import NeuralAgent

    network_of = cache(lambda source: NeuralAgent.of(find_checkpoint(game, source)))
    agents: dict[str, Agent] = {}
    for name in names:
        source, options = split_options(name)
        agents[name] = with_options(network_of(source), options) if is_trained(game, name) else load_agent(game, name)
    return agents


def is_trained(game: str, name: str) -> bool:
    """Whether the name stands for weights of ours."""
    if name in ("random", "rlcard") or name.startswith("douzero:") or is_plugin(name):
        return False
    return name.partition(":")[0] not in ("montecarlo", *load_game(game).bots)


def built_in_agents(game: str) -> list[str]:
    """Those that need no file and no extra package."""
    own = ["montecarlo"] if game == "doudizhu" else []
    skills = [f"pretrained:skill={skill}" for skill in (4, 3, 2, 1)]
    return ["pretrained", *skills, "pretrained:search", *own, *reversed([*load_game(game).bots]), "random"]


def load_assessor(game: str, name: str) -> "Assessor":
    from cluster.agents.base import Assessor

    if not isinstance(agent := load_agent(game, name), Assessor):
        raise InputError(f"{name} has no chances to win; use a trained agent, or montecarlo in doudizhu")
    return agent


def _load_users_own(game: str, name: str) -> "Agent":
    """An agent, or what makes one when it is called with the game, or with nothing."""
    from cluster.agents.base import CheckedAgent

    agent = import_plugin(name)
    if callable(agent) and (isinstance(agent, type) or not hasattr(agent, "choose")):
        agent = agent(load_game(game)) if signature(agent).parameters else agent()
    if not hasattr(agent, "choose"):
        raise InputError(f"{name} is not an agent: it needs a method choose(choices)")
    return agent if hasattr(agent, "assess") else CheckedAgent(agent, name)


def split_options(name: str) -> tuple[str, dict[str, str | None]]:
    """Where a trained agent's weights are, and its options with their values."""
    options: dict[str, str | None] = {}
    while parts := _LAST_OPTION.fullmatch(name):
        name, (option, equals, value) = parts[1], parts[2].partition("=")
        for alike in ({"win", "score"}, {"search", "playouts", "skill"}):
            if option in alike and alike & options.keys():
                raise InputError(f"an agent takes only one of :{', :'.join(sorted(alike))}")
        options[option] = value if equals else None
    if not name:
        raise InputError("the agent's name is empty")
    return name, options


def with_options(agent: "NeuralAgent", options: Mapping[str, str | None], seed: int = 0) -> "Assessor":
    from cluster.agents import search
    from cluster.agents.skill import FULL_SKILL, SkilledAgent

    agent = agent.copy_with_objective("win" if "win" in options else "score" if "score" in options else agent.objective)
    if "playouts" in options:
        return search.SearchingAgent(
            agent, playouts=_number(options["playouts"], search.MOST_PLAYOUTS, "playouts"), seed=seed
        )
    if "search" in options:
        budget = search.MILLISECONDS if options["search"] is None else options["search"]
        return search.SearchingAgent(agent, _number(str(budget), search.MOST_MILLISECONDS, "ms"), seed=seed)
    skill = _number(options["skill"], FULL_SKILL, "as its skill") if "skill" in options else FULL_SKILL
    return agent if skill == FULL_SKILL else SkilledAgent(agent, skill, seed)


def _number(text: str | None, most: int, unit: str) -> int:
    if not text or not re.fullmatch("[1-9][0-9]{0,8}", text) or int(text) > most:
        raise InputError(f"the agent takes 1 to {most:,} {unit}, not {text!r}")
    return int(text)


def find_checkpoint(game: str, name: str) -> "Checkpoint":
    from cluster.storage.checkpoint import read_checkpoint
    from cluster.storage.files import is_directory, is_present
    from cluster.storage.run import Run

    path = PRETRAINED / f"{game}.safetensors" if name == "pretrained" else user_path(name)
    if name.startswith("models:/"):
        from cluster.storage.logged_models import fetch_checkpoint

        checkpoint = fetch_checkpoint(name)
    elif is_directory(path):
        checkpoint = Run.open(path).best_agent()
    elif is_present(path):
        checkpoint = read_checkpoint(path)
    else:
        raise InputError(
            f"{name!r} is not `pretrained`, a run directory, a checkpoint or a models:/ URI"
            f" (the agents without weights are random, {', '.join(load_game(game).bots)})"
        )
    if checkpoint.about.game != game:
        raise InputError(f"{name} plays {checkpoint.about.game}, not {game}")
    return checkpoint
