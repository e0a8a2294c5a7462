"""Finds helm and kustomize, and runs a program that builds untrusted input."""

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from decisions.base.errors import ArgoError, Unknown
from decisions.git.processes import MIB, ProcessLimits, run_limited
from decisions.render.confinement import confined

LIMITS = ProcessLimits(seconds=90, output_bytes=64 * MIB, memory_bytes=2048 * MIB, file_bytes=256 * MIB)


class Program(NamedTuple):
    name: str
    path: str
    version: str


def find_program(name: str) -> Program:
    path = shutil.which(name)
    if path is None:
        raise Unknown(f"the {name} program is not on PATH; install it to render this source")
    real = Path(path).absolute()
    return Program(name, str(real), _version(name, real, real.stat().st_mtime_ns))


@lru_cache(maxsize=16)
def _version(name: str, path: Path, modified: int) -> str:
    """Asks it in the same confinement as a build, so that a program that cannot work there is not a failed build."""
    with tempfile.TemporaryDirectory(prefix="argoview-") as folder:
        try:
            return run_program(Program(name, str(path), ""), ["version"], Path(folder)).decode(errors="replace")
        except ArgoError as error:
            raise Unknown(f"{path} does not work; put the program itself on PATH, not a wrapper: {error}") from None


def run_program(
    program: Program,
    arguments: Sequence[str],
    folder: Path,
    *,
    directory: str = "",
    also_reads: Sequence[Path] = (),
    environment: Mapping[str, str] | None = None,
) -> bytes:
    """Runs it in a directory of the build's folder, with none of our environment. Raises ArgoError if it fails."""
    home = folder / "home"
    home.mkdir(exist_ok=True)
    variables = {
        "PATH": str(home),  # so that it finds no git
        "HOME": str(home),
        "TMPDIR": str(home),
        "KUBECONFIG": os.devnull,
        "TZ": "UTC",
        # By default a short run spends a sixth of its time collecting garbage.
        "GOGC": "400",
        "GOMEMLIMIT": str(LIMITS.memory_bytes // 2),
        **(environment or {}),
    }
    done = confined(
        lambda: run_limited(program.name, [program.path, *arguments], variables, LIMITS, folder / directory),
        writes=folder,
        reads=[Path(program.path), *also_reads],
    )
    if done.status:
        start = max(done.complaint.find("Error: "), 0)
        complaint = " ".join(done.complaint[start:].split()).replace(f"{folder}/0/", "").replace(str(folder.parent), "")
        complaint = complaint.removesuffix(" Use --debug flag to render out invalid YAML")
        raise ArgoError(f"{program.name} fails: {complaint[:1000]}")
    return done.output
