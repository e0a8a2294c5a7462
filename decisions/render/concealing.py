"""Keeps secrets out of what a build gives, and finds the builds whose objects depend on a secret's content."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from decisions.base.errors import ArgoError, secret_decides
from decisions.render.builds import Build
from decisions.render.cache import digest
from decisions.render.jobs import Rendered
from decisions.render.layout import as_text
from inventory.argocd.application import identity_of
from inventory.kube.objects import APPLICATION, SECRET, Object, annotations_of, group_kind, object_name
from inventory.secrets.concealer import Concealer
from inventory.secrets.stand_ins import STAND_IN, stand_ins_in, swapped

_READ_BY_THE_PLAN = ("argoproj.io", "open-cluster-management.io")
_STEERS_THE_SYNC = ("argocd.argoproj.io/", "helm.sh/")


def secrets_in_files(folder: Path, concealer: Concealer) -> frozenset[str]:
    """Finds the secrets in a build's input, which its program may repeat."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return frozenset(secret for path in files for secret in concealer.text(as_text(path.read_bytes()))[1])


def _outlines(objects: list[Object], like: Rendered) -> list[Any]:
    """What decides the rows of a plan. A name that differs in every render of `like` does not count."""
    return [
        (
            group_kind(obj),
            None if {(), ("metadata", "name")} & like.unstable.get(position, frozenset()) else object_name(obj),
            {key: text for key, text in annotations_of(obj).items() if key.startswith(_STEERS_THE_SYNC)},
            identity_of(obj) if group_kind(obj) == APPLICATION else None,
        )
        for position, obj in enumerate(objects)
    ]


def without_traces(real: Rendered, with_stand_ins: list[Object]) -> Rendered:
    """Takes the objects of a second render, whose values had stand-ins, so that no encoding of a secret is left.

    If that render made other objects, the real ones stay, and lose only the copies that can be recognised. So do
    Secrets and Argo CD's objects, which are compared with the stored ones.
    """
    if _outlines(real.objects, real) != _outlines(with_stand_ins, real):
        return real
    objects = [
        one if (kind := group_kind(one)) == SECRET or kind.group.endswith(_READ_BY_THE_PLAN) else other
        for one, other in zip(real.objects, with_stand_ins, strict=True)
    ]
    return replace(real, objects=objects)


def with_other_stand_ins(source: Object) -> Object | None:
    """Gives a source whose stand-ins have another length and other characters; None if it has none."""
    helm = source.get("helm") or {}
    urls = {key: helm[key] for key in ("valueFiles", "fileParameters") if key in helm}
    other = swapped(source, lambda each: f"Z{each[-6:]}")
    other = {**other, "helm": {**other["helm"], **urls}} if urls else other
    return None if other == source else other


def checked_against(build: Build, probe: Build) -> Build:
    """Makes a build unknown unless the probe, which has other stand-ins, gives the same objects or fails too."""

    def prepare(folder: Path) -> Callable[[], Rendered]:
        (folder / "probe").mkdir()
        run, run_probe = build.prepare(folder), probe.prepare(folder / "probe")

        def render() -> Rendered:
            try:
                other = run_probe().objects
            except ArgoError:
                other = None
            try:
                rendered = run()
            except ArgoError as error:
                if other is None and not _may_be_about_a_stand_in(error):
                    raise
                raise secret_decides(f"it fails, perhaps only because of a stand-in ({error})") from None
            outlines = _outlines(rendered.objects, rendered)
            if (other is not None and outlines != _outlines(other, rendered)) or stand_ins_in(str(outlines)):
                raise secret_decides("its objects or their names depend on a secret")
            return rendered

        return render

    return Build(digest(build.key, probe.key), prepare)


def _may_be_about_a_stand_in(error: ArgoError) -> bool:
    """A chart's own `fail` or `required` is not, since a condition on a secret is found before the chart runs."""
    return STAND_IN.search(error.reason) is not None and "execution error at" not in error.reason
