"""Fetches a release of helm or kustomize from its makers, and checks it against a pinned digest."""

import hashlib
import platform
from pathlib import Path
from typing import NamedTuple

from decisions.base.errors import Unknown
from decisions.render.archives import unpack
from decisions.render.cache import DiskCache
from decisions.render.downloads import Downloads, shown
from decisions.render.fetching import FetchPolicy
from inventory.argocd.bundled import ProgramVersion
from inventory.system.files import drop_old_drafts, write_whole

# As `sha256sum` writes them. Each is from Argo CD's hack/installers/checksums.
DIGESTS = Path(__file__).with_name("releases.sha256")
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


class ProgramRelease(NamedTuple):
    name: str
    version: ProgramVersion
    archive: str
    digest: str

    @property
    def address(self) -> str:
        """Of the folder that its makers keep the archive in."""
        if self.name == "helm":
            return "https://get.helm.sh"
        return f"https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv{self.version}"

    def path_in(self, folder: Path) -> Path:
        return folder / f"{self.name}-{self.version}"


def this_platform() -> tuple[str, str]:
    machine = platform.machine().lower()
    return platform.system().lower(), _ARCHITECTURES.get(machine, machine)


def nearest_release(name: str, wanted: ProgramVersion) -> ProgramRelease:
    """Picks among the pinned releases of that major version."""
    found = []
    for digest, archive in map(str.split, DIGESTS.read_text().splitlines()):
        version, is_for_us = ProgramVersion.find(archive), "-".join(this_platform()) in archive.replace("_", "-")
        if archive.startswith(name) and is_for_us and version and version.major == wanted.major:
            found.append(ProgramRelease(name, version, archive, digest))
    if not found:
        system = "/".join(this_platform())
        raise Unknown(f"argoview has no digest of {name} {wanted.major} for {system}; put {name}-{wanted} on PATH")
    return min(found, key=lambda each: each.version.distance(wanted))


def install_release(release: ProgramRelease, folder: Path, mirror: str = "") -> None:
    """A mirror has all archives in one folder, under their own names."""
    url = f"{mirror.rstrip('/') or release.address}/{release.archive}"
    # The mirror is listed so that a user and password in it are sent. `get` does not use the cache.
    archive = Downloads(FetchPolicy((mirror,), anywhere=True), DiskCache(folder)).get(url)
    if hashlib.sha256(archive).hexdigest() != release.digest:
        raise Unknown(f"{shown(url)} does not have the SHA-256 digest {release.digest}, so it is not installed")
    content = unpack(archive, strip_folder=release.name == "helm").load(release.name)
    folder.mkdir(parents=True, exist_ok=True)
    drop_old_drafts(folder)
    write_whole(release.path_in(folder), content, 0o755)
