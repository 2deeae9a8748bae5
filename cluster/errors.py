from typing import TYPE_CHECKING

from cardkit.errors import InputError

if TYPE_CHECKING:
    from pydantic import ValidationError


class RunError(Exception):
    """Work cannot go on, through no mistake of the user's. The message says why."""


class DamagedError(InputError):
    """A file is not what was written."""


class UnreadablePathError(InputError):
    """A path that may exist cannot be read. Callers must treat it as neither missing nor corrupt."""


class DivergedError(Exception):
    """The loss or the weights are no longer finite."""


def describe_invalid(error: "ValidationError") -> str:
    """One line that names each field at fault."""
    faults = []
    for fault in error.errors():
        where, message = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            faults.append(f"unknown key {where!r}")
        elif fault["type"] == "missing":
            faults.append(f"{where} is missing")
        elif fault["type"] == "string_pattern_mismatch" and "python:" in message:
            faults.append(f"{where} = {fault['input']!r:.60}: `shangyou settings` lists what it takes")
        else:
            faults.append(f"{where} = {fault['input']!r:.60}: {message}" if where else message)
    return "; ".join(faults[:5])
