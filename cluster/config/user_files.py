"""Reading the files that users write."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from cardkit.errors import InputError


def user_path(path: str | Path) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise InputError(f"{path} starts with the home of a user that this machine does not have") from None


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    """A dash is standard input."""
    try:
        with (Path("/dev/stdin") if str(path) == "-" else path).open(encoding="utf-8-sig") as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def read_text(path: Path, most_characters: int) -> str:
    with _opened(path) as file:
        text = file.read(most_characters + 1)
    if len(text) > most_characters:
        raise InputError(f"{path} is over the limit of {most_characters:,} characters")
    return "\n".join(text.splitlines())


def read_lines(path: Path, longest: int) -> Iterator[tuple[int, str]]:
    """Those that are not blank, with their numbers. One that is too long is cut off just past the limit."""
    with _opened(path) as file:
        for number, line in enumerate(iter(partial(file.readline, longest + 1), ""), 1):
            rest = line
            while rest and not rest.endswith("\n"):
                rest = file.readline(longest)
            if line.strip():
                yield number, line
