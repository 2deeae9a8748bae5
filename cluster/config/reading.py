"""From what the user asked for, and what a run already has, to one validated `Settings`."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cardkit.errors import InputError
from cluster.config.plugins import PLUGIN, allow_plugins, is_plugin, load_plugin_class, parse_options
from cluster.config.settings import FIXED_FOR_A_RUN, OPTION_TABLES, TrainingConfig
from cluster.config.user_files import read_text
from cluster.errors import describe_invalid
from cluster.games import GAMES

LARGEST_FILE = 64 * 1024


def read_target(target: str) -> dict[str, Any]:
    """The settings that a game's name or a TOML file asks for."""
    if target in GAMES:
        return {"game": target}
    if not target.lower().endswith(".toml"):
        raise InputError(f"{target!r} is neither a game ({', '.join(GAMES)}) nor a .toml file")
    text = read_text(Path(target), LARGEST_FILE)
    try:
        return flatten_options(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{target} is not valid TOML: {error}") from None


def read_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    asked = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {assignment!r}")
        asked[key.strip()] = value.strip()
    return asked


def check_agree(assigned: Mapping[str, str], **given: object) -> None:
    """What the command line has said in another way may not be set to something else."""
    for key, value in given.items():
        if value is not None and key in assigned and assigned[key] not in (str(value), str(value).removesuffix(".0")):
            raise InputError(f"--set {key}={assigned[key]} contradicts the {value} that is also given")


def flatten_options(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return `settings` with each plug-in option under a dotted key, so that merging replaces only that option."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        is_table = key in OPTION_TABLES and isinstance(value, Mapping)
        flat |= {f"{key}.{name}": option for name, option in value.items()} if is_table else {key: value}
    return flat


def _nest_options(settings: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {table: {} for table in OPTION_TABLES}
    for key, value in flatten_options(settings).items():
        table, _, name = key.partition(".")
        if table not in OPTION_TABLES:
            nested[key] = value
        elif not name:
            raise InputError(f"{table} is a table: set {table}.NAME=VALUE, not {table}={value!r:.60}")
        else:
            nested[table][name] = value
    return nested


def allow_named_plugins(overrides: Mapping[str, Any]) -> None:
    """Allow the plug-ins that the user's own `overrides` name."""
    allow_plugins(*(match[0] for value in overrides.values() for match in re.finditer(PLUGIN, str(value))))


def resolve_options(settings: TrainingConfig) -> TrainingConfig:
    """Return `settings` with the plug-ins' options validated, and with their defaults, which the run then stores."""
    resolved = {}
    for table, key in OPTION_TABLES.items():
        name = getattr(settings, key)
        plugin = load_plugin_class(name, object) if is_plugin(name) else None
        options = parse_options(plugin, getattr(settings, table), table)
        resolved[table] = options.model_dump(mode="json") if options else {}
    return settings.model_copy(update=resolved)


def validate(asked: Mapping[str, Any]) -> TrainingConfig:
    asked = _nest_options(asked)
    for key in sorted(asked.keys() - TrainingConfig.model_fields.keys()):
        close = get_close_matches(key, TrainingConfig.model_fields, n=1)
        hint = f"did you mean {close[0]!r}?" if close else "`shangyou settings` lists them"
        raise InputError(f"unknown setting {key!r}; {hint}")
    optional = {key for key, field in TrainingConfig.model_fields.items() if field.default is None}
    values = {key: None if key in optional and value in ("auto", "none") else value for key, value in asked.items()}
    try:
        settings = TrainingConfig.model_validate(values)
    except ValidationError as error:
        raise InputError(f"bad settings: {describe_invalid(error)}") from None
    return settings.model_copy(update={"rules": settings.preset})


def resume(stored: TrainingConfig, asked: Mapping[str, Any]) -> TrainingConfig:
    """A run keeps its settings unless asked otherwise. Only the budget has to be given each time."""
    if asked.get("game", stored.game) != stored.game:
        raise InputError(f"this run directory holds a {stored.game} run; give another --run-dir")
    settings = resolve_options(
        validate(flatten_options(stored.model_dump(exclude={"minutes", "deals"})) | flatten_options(asked))
    )
    if refused := [
        f"{key} ({getattr(stored, key)} to {value})"
        for key, value in changes(resolve_options(stored), settings).items()
        if key in FIXED_FOR_A_RUN
    ]:
        raise InputError(f"a resumed run cannot change {', '.join(refused)}; start another with --run-dir")
    return settings


def changes(before: TrainingConfig, after: TrainingConfig) -> dict[str, Any]:
    return {key: value for key, value in after if value != getattr(before, key)}
