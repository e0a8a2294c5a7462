"""Runs a program within limits of time, memory and output. A limit ends its whole process group."""

import os
import resource
import selectors
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, NamedTuple

from decisions.base.errors import LimitExceeded, Unknown
from inventory.system.lifetime import kill_group, started

MIB = 1024 * 1024
_OUT_OF_MEMORY = (b"out of memory", b"cannot allocate memory", b"bad_alloc", b"MemoryError", b"allocation error")
# Go's runtime does not check all of its own allocations, and then ends with one of these.
_GO_CRASHES = (b"SIGSEGV: ", b"SIGABRT: ", b"SIGBUS: ", b"fatal error: ", b"runtime: ", b"runtime/cgo: ")


class ProcessLimits(NamedTuple):
    seconds: float
    output_bytes: int
    memory_bytes: int  # of each process; only Linux enforces this and the next
    file_bytes: int  # of each file that it writes


class Finished(NamedTuple):
    status: int
    output: bytes
    complaint: str

    def checked(self) -> bytes:
        """Gives the output. Raises Unknown if the program failed."""
        if self.status:
            raise Unknown(self.complaint.strip().partition("\n")[0] or f"it ended with status {self.status}")
        return self.output


def run_git(
    options: Sequence[str], arguments: Sequence[str], environment: Mapping[str, str], seconds: float, given: bytes = b""
) -> Finished:
    """Runs git with no terminal to ask on. `options` come before its subcommand."""
    limits = ProcessLimits(seconds, output_bytes=256 * MIB, memory_bytes=4096 * MIB, file_bytes=2048 * MIB)
    environment = {**environment, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    with tempfile.TemporaryFile() as stream:
        stream.write(given)
        stream.seek(0)
        return run_limited(f"git {arguments[0]}", ["git", *options, *arguments], environment, limits, given=stream)


def run_limited(
    name: str,
    command: Sequence[str],
    environment: Mapping[str, str],
    limits: ProcessLimits,
    directory: Path | None = None,
    given: IO[bytes] | None = None,
) -> Finished:
    """Raises LimitExceeded at a limit, and Unknown if the program cannot be started. `name` is for messages."""
    streams = {"stdin": given or subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with ExitStack() as running:
        try:
            process = running.enter_context(started(command, cwd=directory, env=environment, **streams))
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise Unknown(f"the {name.split()[0]} program cannot be run: {cause}") from None
        try:
            _restrict(process.pid, limits)
            output, complaint = _collect(process, name, limits)
        except (TimeoutError, subprocess.TimeoutExpired):
            raise LimitExceeded(f"{name} took more than {limits.seconds:g} seconds") from None
        kill_group(process.pid)  # whatever it has left running
    if process.returncode and any(sign in complaint for sign in _OUT_OF_MEMORY):
        raise LimitExceeded(f"{name} needs more than the limit of {limits.memory_bytes // MIB:,} MiB of memory")
    if process.returncode and complaint.startswith(_GO_CRASHES):
        raise LimitExceeded(f"{name} crashed, as it can at the limit of {limits.memory_bytes // MIB:,} MiB of memory")
    if process.returncode < 0:
        raise Unknown(f"{name} was ended by signal {-process.returncode}")
    return Finished(process.returncode, output, complaint.decode(errors="replace"))


def _restrict(pid: int, limits: ProcessLimits) -> None:
    if sys.platform == "linux":
        # Go reserves far more address space than it uses, so the limit is on data.
        for kind, most in ((resource.RLIMIT_DATA, limits.memory_bytes), (resource.RLIMIT_FSIZE, limits.file_bytes)):
            with suppress(ProcessLookupError, PermissionError):  # it has ended, or has a lower limit
                resource.prlimit(pid, kind, (most, most))


def _collect(process: subprocess.Popen[bytes], name: str, limits: ProcessLimits) -> tuple[bytes, bytes]:
    assert process.stdout and process.stderr
    deadline = time.monotonic() + limits.seconds
    output, complaint = bytearray(), bytearray()
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, output)
        selector.register(process.stderr, selectors.EVENT_READ, complaint)
        while selector.get_map():
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            for key, _ in selector.select(left):
                if chunk := os.read(key.fd, MIB):
                    key.data.extend(chunk)
                else:
                    selector.unregister(key.fileobj)
            if len(output) + len(complaint) > limits.output_bytes:
                raise LimitExceeded(f"{name} writes more than the limit of {limits.output_bytes // MIB:,} MiB")
    process.wait(max(deadline - time.monotonic(), 0.1))
    return bytes(output), bytes(complaint)
