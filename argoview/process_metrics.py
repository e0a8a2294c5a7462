"""Prometheus' `process_` metrics, for all the server's processes together, since a scrape reaches any one of them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from prometheus_client import ProcessCollector
from prometheus_client.core import Metric
from prometheus_client.registry import Collector


def _stat(pid: int) -> list[str]:
    """The fields after the name, which may hold spaces; none once the process has ended."""
    try:
        return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()
    except OSError:
        return []


def with_children(parent: int) -> list[int]:
    try:
        return [parent, *map(int, Path(f"/proc/{parent}/task/{parent}/children").read_text().split())]
    except OSError:  # not every kernel has that file
        pids = [int(path.name) for path in Path("/proc").glob("[0-9]*")]
        return [parent, *(pid for pid in pids if _stat(pid)[1:2] == [str(parent)])]


def proportional_bytes(pid: int) -> int:
    """A process's resident memory, with each shared page divided among those that share it."""
    with suppress(OSError):
        if found := re.search(r"(?m)^Pss:\s*(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text()):
            return int(found[1]) * 1024
    return 0


def cpu_seconds(parent: int) -> float:
    """The time of the processes and of their children that have ended, so that it does not fall when one does."""
    return sum(int(ticks) for pid in with_children(parent) for ticks in _stat(pid)[11:15]) / os.sysconf("SC_CLK_TCK")


class _ServerCollector(Collector):
    parent: int | None = None  # None where one process is all

    def collect(self) -> Iterator[Metric]:
        if self.parent is None:
            yield from ProcessCollector(registry=None).collect()
            return
        pids = with_children(self.parent)
        totals = {
            "process_cpu_seconds": cpu_seconds(self.parent),
            "process_resident_memory_bytes": sum(map(proportional_bytes, pids)),
            # The limit is for each process, so the fullest one counts.
            "process_open_fds": max(len(list(Path(f"/proc/{pid}/fd").glob("*"))) for pid in pids),
        }
        for metric in ProcessCollector(pid=lambda: str(self.parent), registry=None).collect():
            if total := totals.get(metric.name):
                metric.samples = [sample._replace(value=total) for sample in metric.samples]
            yield metric


PROCESSES = _ServerCollector()
