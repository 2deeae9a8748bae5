"""What code is running."""

import platform
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from cluster.errors import UnreadablePathError
from cluster.storage.files import is_present

PACKAGES = ("shangyou", "torch", "numba", "numpy", "pyarrow", "ray", "mlflow")
SOURCE = Path(__file__).parents[2]


def versions() -> dict[str, str]:
    installed = {name: found.version for name in PACKAGES for found in metadata.distributions(name=name)}
    commit = git_commit(SOURCE)
    return {"python": platform.python_version(), **installed} | ({"commit": commit} if commit else {})


def git_commit(folder: Path) -> str | None:
    """With `-dirty` if files have changed since. A repository further up would be someone else's."""
    command = "git", "-C", str(folder), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"
    with suppress(OSError, UnreadablePathError, subprocess.SubprocessError):
        if is_present(folder / ".git"):
            return subprocess.run(command, capture_output=True, text=True, check=True, timeout=10).stdout.strip()
    return None
