import sys
from contextlib import suppress
from pathlib import Path

import psutil

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_here() -> int:
    """The bytes that this process could ever have: the machine's, its container's, or what `ulimit -v` allows."""
    limits = [psutil.virtual_memory().total]
    if sys.platform == "linux":
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
        for path in CONTAINER_LIMITS:
            with suppress(OSError, ValueError):  # no such file, or "max"
                limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0)
