"""Real programs on loopback, for as long as a test needs them."""

import itertools
import os
import select
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

# Where `.ci/install` puts what it takes from conda-forge.
TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "argoview", "tools", "bin")
# Below the ports that the kernel hands out, and apart from those of pytest's other workers.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_PORTS_EACH = 1000
_FIRST_PORT = 10_000 + _WORKER % 20 * _PORTS_EACH
_PORTS = itertools.cycle(range(_FIRST_PORT, _FIRST_PORT + _PORTS_EACH))


def missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(f"{reason}; `.ci/install` installs it")


def find_program(*names):
    """The path of the first of these that is installed, or None."""
    postgres = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    path = os.pathsep.join([str(TOOLS), os.environ.get("PATH", ""), *map(str, postgres)])
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None)


def program(*names):
    return find_program(*names) or missing(f"{names[0]} is not installed")


def only_programs(folder, monkeypatch, *names):
    """Leaves on PATH the system's programs and, of `helm`, `helm3` and `kustomize`, just these."""
    folder.mkdir(exist_ok=True)
    for name in names:
        path = TOOLS.parent / "helm3/bin/helm" if name == "helm3" else Path(program(name))
        (folder / name).symlink_to(path if path.exists() else missing("Helm 3 is not installed"))
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.defpath}")


def loopback_certificate(folder):
    """Gives the files of a new self-signed certificate for 127.0.0.1 and of its key."""
    certificate, key = folder / "tls.crt", folder / "tls.key"
    request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


def free_port():
    """Gives each number once, so that no other server takes it before its own starts, or while that is down."""
    for port in itertools.islice(_PORTS, _PORTS_EACH):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("no port is free")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(check, seconds=60, errors=(AssertionError, OSError)):
    """Call `check` until it neither fails nor gives False, and give what it gave."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = check()
            assert result is not False, f"still false after {seconds} s"
            return result
        except errors:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.1)


class Process:
    """In a process group of its own, so that its children end with it."""

    def __init__(self, command, log, **options):
        self._command, self._log, self._options = list(map(str, command)), Path(log), options
        self.start()

    def start(self):
        with self._log.open("ab") as log:
            self.popen = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, **self._options
            )

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, number)

    def kill(self):
        if self.popen.returncode is None:
            self.signal(signal.SIGKILL)
            self.popen.wait()

    def wait_until(self, check, seconds=90):
        def is_ready():
            if self.popen.poll() is not None:
                raise RuntimeError(f"{self._command[0]} ended:\n{self.output[-3000:]}")
            return check()

        return eventually(is_ready, seconds)


class NeverEnding:
    """A program that waits for a child of its own. Both hold a named pipe open, whose end shows that they have gone."""

    def __init__(self, path):
        self.path, pipe = path, path.with_name(f"{path.name}.pipe")
        os.mkfifo(pipe)
        self._pipe = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
        # More output than a pipe holds, so that it says it has started only once its parent reads.
        path.write_text(f"#!/bin/sh\nexec 3>'{pipe}'\nsleep 600 &\nhead -c 200000 /dev/zero\necho >&3\nwait\n")
        path.chmod(0o755)

    def _next(self):
        return os.read(self._pipe, 1) if select.select([self._pipe], [], [], 60)[0] else None

    def wait_for_start(self):
        assert self._next() == b"\n"

    def has_ended(self):
        try:
            return self._next() == b""
        finally:
            os.close(self._pipe)
