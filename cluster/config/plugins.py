"""The user's own code, named as python:MODULE:NAME.

A stored run or checkpoint only says which it needs. That is imported once the user has named it too.
"""

import os
import re
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cardkit.errors import InputError
from cluster.errors import describe_invalid

if TYPE_CHECKING:
    from pydantic import BaseModel

PLUGIN = r"python:(\w+(?:\.\w+)*):(\w+)"
ALLOWED = "SHANGYOU_PLUGINS"  # in the environment, so that the processes that we start know them too


def is_plugin(name: str) -> bool:
    return name.startswith("python:")


def allow_plugins(*names: str) -> None:
    """Let runs and checkpoints use these methods and networks."""
    if names:
        os.environ[ALLOWED] = " ".join(dict.fromkeys([*_allowed(), *names]))


def _allowed() -> list[str]:
    return os.environ.get(ALLOWED, "").replace(",", " ").split()


def check_allowed(name: str) -> None:
    if name not in _allowed():
        raise InputError(
            f"this needs the code {name}. If you trust it, run `shangyou --plugin {name} …`, or set {ALLOWED}"
        )


def load_plugin_class(name: str, base: type) -> Any:
    """Return the class `name`, which must be allowed and a subclass of `base`."""
    check_allowed(name)
    if not (isinstance(found := import_plugin(name), type) and issubclass(found, base)):
        raise InputError(f"{name} is not a subclass of {base.__name__}")
    return found


def parse_options(plugin: type | None, values: Mapping[str, Any], setting: str) -> "BaseModel | None":
    """Return `values` validated by the pydantic model `plugin.Options`, or None if `plugin` declares none.

    `setting` is the name of their table, for error messages.
    """
    from pydantic import ValidationError

    schema = getattr(plugin, "Options", None)
    declared = list(schema.model_fields) if schema else []
    if unknown := sorted(values.keys() - declared):
        expected = f"the plug-in declares {', '.join(declared)}" if declared else "no plug-in in use declares options"
        raise InputError(f"unknown setting '{setting}.{unknown[0]}'; {expected}")
    try:
        return schema.model_validate(values) if schema else None
    except ValidationError as error:
        raise InputError(f"bad {setting}: {describe_invalid(error)}") from None


def import_plugin(name: str) -> Any:
    """The module is looked for where Python looks, and then in the current folder."""
    if not (parts := re.fullmatch(PLUGIN, name)):
        raise InputError(f"{name!r} is not python:MODULE:NAME, with the module as you would import it")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        module = import_module(parts[1])
    except ModuleNotFoundError as error:
        raise InputError(f"cannot import {name}: {error}; is it installed, or in the current folder?") from None
    if not hasattr(module, parts[2]):
        raise InputError(f"the module {parts[1]} has no {parts[2]}")
    return getattr(module, parts[2])
