"""Joins the objects of an Application's sources, as the controller does."""

from decisions.base.errors import ArgoError, Unknown
from decisions.render.exclusions import is_excluded
from decisions.render.jobs import Outcome, Rendered, RenderJob
from decisions.render.objects import with_differences
from inventory.argocd.clusters import IN_CLUSTER_NAME, IN_CLUSTER_SERVER
from inventory.kube.objects import group_kind, text_at


class Assembler:
    def __init__(self) -> None:
        self._shared: dict[object, Rendered] = {}

    def assemble(self, job: RenderJob, sources: list[list[Outcome]]) -> Outcome:
        """Drops excluded kinds, and keeps the last of a repeated object. Each source has its builds' outcomes."""
        problems = [builds[0] for builds in sources if isinstance(builds[0], ArgoError | Unknown)]
        if problems:
            return next((each for each in problems if isinstance(each, ArgoError)), problems[0])
        parts = [_marked(builds) for builds in sources]
        name, server, namespace = (
            text_at(job.application, "spec", "destination", key) for key in ("name", "server", "namespace")
        )
        server = job.server or server or (IN_CLUSTER_SERVER if name == IN_CLUSTER_NAME else "")
        last: dict[object, tuple[int, int]] = {}
        for number, part in enumerate(parts):
            for position, obj in enumerate(part.objects):
                group, kind = group_kind(obj)
                if not is_excluded(job.argo, group, kind, server):
                    own_name = text_at(obj, "metadata", "name") or (number, position)
                    last[group, kind, text_at(obj, "metadata", "namespace") or namespace, own_name] = number, position
        kept = tuple(sorted(last.values()))
        key = (tuple(id(build) for builds in sources for build in builds), kept)
        if key not in self._shared:
            marks = {at: parts[number].unstable.get(position) for at, (number, position) in enumerate(kept)}
            objects = [parts[number].objects[position] for number, position in kept]
            self._shared[key] = Rendered(objects, {at: paths for at, paths in marks.items() if paths})
        return self._shared[key]


def _marked(builds: list[Outcome]) -> Rendered:
    first, *others = (each for each in builds if isinstance(each, Rendered))
    return with_differences(first, others[0].objects) if others else first
