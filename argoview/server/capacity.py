"""How many processes and open files the server may have."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

from django.conf import settings

# Two keep a million resources under 500 MB, and the server under 25 database connections.
MOST_DEFAULT_WORKERS = 2
_BYTES_FOR_A_WORKER = 400 * 1024 * 1024
_MOST_OPEN_FILES = 65536


def _numbers(*paths: Path) -> list[int]:
    """The numbers in these files; none if one is missing or says that there is no limit."""
    try:
        numbers = [int(word) for path in paths for word in path.read_text().split()]
    except (OSError, ValueError):
        return []
    return numbers if all(number > 0 for number in numbers) else []


def default_workers(cores: int, cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """One for each core that the container may use, as far as its memory goes. It reads cgroups v2 and v1."""
    limits = [cores, MOST_DEFAULT_WORKERS]
    if cpu := _numbers(cgroup / "cpu.max") or _numbers(
        *(cgroup / f"cpu/cpu.cfs_{of}_us" for of in ("quota", "period"))
    ):
        limits.append(math.ceil(cpu[0] / cpu[1]))
    if memory := _numbers(cgroup / "memory.max") or _numbers(cgroup / "memory/memory.limit_in_bytes"):
        limits.append(memory[0] // _BYTES_FOR_A_WORKER)
    return max(min(limits), 1)


def worker_count() -> int:
    if sys.platform != "linux":  # Windows cannot fork, and macOS's libraries do not survive it
        return 1
    return settings.ARGOVIEW_WORKERS or default_workers(len(os.sched_getaffinity(0)))


def raise_open_file_limit() -> int:
    """Raises the soft limit, which is often 1,024, and returns it. Each connection and each watch is a file."""
    if sys.platform == "win32":
        return _MOST_OPEN_FILES
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_OPEN_FILES)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return soft if soft > 0 else wanted
