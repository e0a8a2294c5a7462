"""Clocks, memory and tables."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from argoview.process_metrics import proportional_bytes, with_children
from tests.support.databases import Postgres
from tests.support.installation import Installation

DATABASES = ("SQLite", "PostgreSQL")
_BYTECODE = tempfile.TemporaryDirectory(prefix="argoview-bytecode-")


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.{2 if self.seconds < 2 else 1}f} s, {self.megabytes:.0f} MB"


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def peak_megabytes(pid: int) -> float:
    """0 once the process has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def megabytes_of(pid: int) -> float:
    """The proportional memory (PSS) of a server and its children."""
    return sum(map(proportional_bytes, with_children(pid))) / 2**20


class PeakMemory:
    """Samples `megabytes_of` a server while its block runs."""

    def __init__(self, pid: int) -> None:
        self._pid, self._done, self.megabytes = pid, threading.Event(), 0.0
        self._sampler = threading.Thread(target=self._sample, daemon=True)

    def _sample(self) -> None:
        while not self._done.wait(0.25):
            self.megabytes = max(self.megabytes, megabytes_of(self._pid))

    def __enter__(self) -> "PeakMemory":
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._sampler.join()

    def __str__(self) -> str:
        return f"{self.megabytes:.0f} MB"


def cost_of(command: Sequence[Any], env: dict[str, str] | None = None) -> Cost:
    """Memory is sampled, since the kernel's own total for a child includes what its parent had."""
    with tempfile.TemporaryFile("w+") as output:
        started, peak = time.perf_counter(), 0.0
        process = subprocess.Popen(list(map(str, command)), env=env, stdout=output, stderr=output)
        while process.poll() is None:
            peak = max(peak, peak_megabytes(process.pid))
            time.sleep(0.02)
        seconds = time.perf_counter() - started
        output.seek(0)
        cost = Cost(seconds, peak, output.read())
    if process.returncode:
        raise SystemExit(f"{command[0]} failed:\n{cost.output[-2000:]}")
    return cost


@contextmanager
def installation(database: str) -> Iterator[Installation]:
    """An empty argoview on a database with its default settings."""
    argoview = Installation(Path(tempfile.mkdtemp(prefix="argoview-bench-")))
    # A real installation has bytecode. Without it, each start would compile argoview anew.
    if argoview.env.pop("PYTHONDONTWRITEBYTECODE", ""):
        argoview.env.setdefault("PYTHONPYCACHEPREFIX", _BYTECODE.name)
        for code in ("from argoview.cli import main; main()", "import argoview.wsgi, argoview.urls, uvicorn"):
            subprocess.run([sys.executable, "-c", code, "--help"], env=argoview.env, capture_output=True, check=True)
    postgres = Postgres(durable=True) if database == "PostgreSQL" else None
    try:
        if postgres:
            argoview.env["DATABASE_URL"] = postgres.new_database()
        yield argoview
    finally:
        argoview.close()
        if postgres:
            postgres.close()
        shutil.rmtree(argoview.folder)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title} ({os.cpu_count()} cores, load {os.getloadavg()[0]:.1f})\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
