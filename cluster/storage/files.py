"""Atomic writes, and file system queries that distinguish a missing path from an unreadable one.

Use these queries instead of `Path.exists`, `is_dir`, `is_file` and `glob`, which suppress errors such as EACCES.
"""

import fnmatch
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cluster.errors import RunError, UnreadablePathError

PARTIAL = ".partial"


@contextmanager
def suppress_missing(path: Path) -> Iterator[None]:
    """Suppress the OSError that means `path` does not exist. Raise UnreadablePathError for any other.

    A dangling symlink, such as one to an unmounted volume, is unreadable, and so is a file read as a directory.
    """
    try:
        yield
    except OSError as error:
        is_missing = (isinstance(error, FileNotFoundError) and not path.is_symlink()) or (
            isinstance(error, NotADirectoryError) and not os.path.lexists(path)
        )
        if not is_missing:
            raise UnreadablePathError(f"cannot read {path!s:.200}: {error.strerror or error}") from None


def stat_if_exists(path: Path) -> os.stat_result | None:
    with suppress_missing(path):
        return path.stat()
    return None


def is_present(path: Path) -> bool:
    return stat_if_exists(path) is not None


def is_directory(path: Path) -> bool:
    return (status := stat_if_exists(path)) is not None and stat.S_ISDIR(status.st_mode)


def is_regular_file(path: Path) -> bool:
    return (status := stat_if_exists(path)) is not None and stat.S_ISREG(status.st_mode)


def list_names(directory: Path, pattern: str = "*") -> list[str]:
    """Return the sorted entry names that match the glob `pattern`. A missing `directory` has none."""
    with suppress_missing(directory):
        return sorted(fnmatch.filter(os.listdir(directory), pattern))  # noqa: PTH208
    return []


def list_paths(directory: Path, pattern: str = "*") -> list[Path]:
    return [directory / name for name in list_names(directory, pattern)]


def check_readable(path: Path) -> None:
    """Call before a library that reports an unreadable file as missing or corrupt. A missing file passes."""
    with suppress_missing(path):
        path.open("rb").close()


@contextmanager
def explaining_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror or error}. What was saved before is whole") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which becomes `path` only once it is whole and on the disk."""
    partial = path.with_name(path.name + PARTIAL)
    with explaining_failure(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)
