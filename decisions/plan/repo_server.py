"""Has Argo CD render both sides of a commit, for the Applications that argoview cannot render as Argo CD does."""

from collections.abc import Mapping
from itertools import chain

from decisions.base.errors import ArgoError, Unknown
from decisions.plan.judge.effects import AppEffects
from decisions.plan.judge.objects import ObjectKey, Objects, assumed_objects
from decisions.plan.model import Change, Present, Tools
from decisions.plan.renders import RenderedStep, Rendering, Renders
from decisions.plan.steps import Step
from decisions.render.assembly import Assembler
from decisions.render.jobs import Outcome, Rendered, RenderJob
from inventory.argocd import versions
from inventory.argocd.application import sources_of
from inventory.argocd.manifests import Manifests, ManifestsRequest
from inventory.argocd.sync_policy import managed_namespace
from inventory.kube.objects import NAMESPACE, SECRET, Object, group_kind, object_name, text_at
from inventory.warnings import WarningCode

LET_ARGO_CD_RENDER = "Let Argo CD render it, with `renderBranches: true` for its instance"
SECRETS_NOT_COMPARED = WarningCode("secrets-not-compared")
_Key = tuple[str, str, tuple[str, ...]]  # an Application's namespace and name, and its sources' revisions


def _fixed_inputs(application: Object) -> object:
    """What a render depends on, and Argo CD takes from the live Application."""
    spec = application["spec"]
    sources = [{**each, "targetRevision": ""} for each in sources_of(application)]
    return sources, spec.get("destination"), spec.get("project")


def unexplained_objects(live: Mapping[ObjectKey, Object], step: Step, before: Objects, wanted: Objects) -> Objects:
    """Gives what Argo CD lists for an app, and neither render has."""
    # These are in no source and are never pruned: an operator's copy, which has no status, and a managed Namespace.
    has_statuses = any(each["status"] for each in live.values())
    aside = {key for key, each in live.items() if has_statuses and not each["status"]}
    aside.add(ObjectKey(*NAMESPACE, "", managed_namespace(step.old or {})))
    known = before.keys() | wanted.keys() | aside
    return {key: each for key, each in assumed_objects(live).items() if key not in known}


class RepoServer:
    def __init__(self, present: Present, change: Change, tools: Tools, renders: Renders) -> None:
        self._present, self._change, self._tools, self._renders = present, change, tools, renders
        self._replies: dict[_Key, Manifests] = {}

    def mend(self, steps: list[Step], apps: list[AppEffects], renderings: list[Rendering]) -> list[Rendering]:
        """Puts Argo CD's render in the place of each that is unknown, or does not reproduce the present."""
        if not self._present.read_manifests or not self._change.commit:
            return renderings
        wanted = {
            at: step
            for at, (step, app, rendering) in enumerate(zip(steps, apps, renderings, strict=True))
            if step.new and not step.is_left_alone and self._falls_short(step, app, rendering)
        }
        found = dict(zip(wanted, self._render(list(wanted.values())), strict=True))
        return [_better(each, found[at], apps[at]) if at in found else each for at, each in enumerate(renderings)]

    def would_change(self, applications: list[Object]) -> list[bool | None]:
        """Whether the commit gives each live Application other objects; None where Argo CD cannot say."""
        if not self._present.read_manifests:
            return [None] * len(applications)
        return [
            None if isinstance(each, Unknown) else _differs(each.first)
            for each in self._render([Step(app, app) for app in applications])
        ]

    def _render(self, steps: list[Step]) -> list[Rendering | Unknown]:
        assert self._present.read_manifests
        wanted: dict[int, list[_Key]] = {}
        found: dict[int, Rendering | Unknown] = {}
        for at, step in enumerate(steps):
            try:
                wanted[at] = self._keys(step)
            except Unknown as problem:
                found[at] = problem
        if missing := [each for each in dict.fromkeys(chain(*wanted.values())) if each not in self._replies]:
            self._tools.progress(f"{self._present.instance}: rendering in Argo CD", 0, 0)
            requests = [ManifestsRequest(namespace=space, name=name, revisions=list(at)) for space, name, at in missing]
            self._replies.update(zip(missing, self._present.read_manifests(requests), strict=True))
        found |= {at: self._rendering(steps[at], keys) for at, keys in wanted.items()}
        return [found[at] for at in range(len(steps))]

    def _falls_short(self, step: Step, app: AppEffects, rendering: Rendering) -> bool:
        old, new, summary = rendering.first.old, rendering.first.new, self._present.live.summaries.get(app.name)
        if isinstance(new, Unknown) or rendering.untried:
            return True
        if old is None or summary is None or not summary.compared:
            return False
        if (before := self._renders.objects(old, step.old, app.server)) is None:
            return True
        wanted = self._renders.objects(new, step.new, app.server) or {}
        is_extra = (each.is_applied and key not in app.live.entries for key, each in before.items())
        return any(is_extra) or bool(unexplained_objects(app.live.entries, step, before, wanted))

    def _keys(self, step: Step) -> list[_Key]:
        """Names what to render: the base, the commit that the branch started from, and the branch. Raises Unknown."""
        commit, old, new = self._change.commit, step.old, step.application
        assert commit
        if old is None or object_name(old) not in self._present.live.summaries:
            raise Unknown("it renders only an Application that exists")
        if _fixed_inputs(old) != _fixed_inputs(new):
            raise Unknown("it renders only the live spec, and more than a revision changes in that")
        if old["spec"].get("sourceHydrator"):
            raise Unknown("it is not asked about an app with a source hydrator")
        if (
            old["spec"].get("sources")
            and versions.RENDERS_SOURCES_AT.is_in(self._present.snapshot.argo.version) is False
        ):
            raise Unknown("its version cannot render several sources at other revisions")
        urls = [url for each in sources_of(new) if commit.is_repository(url := text_at(each, "repoURL"))]
        pushed = self._change.pushed(urls[0] if urls else commit.urls[0])

        def key(application: Object, commit_id: str) -> _Key:
            named = ((text_at(each, "repoURL"), text_at(each, "targetRevision")) for each in sources_of(application))
            revisions = tuple(commit_id if commit.is_followed_by(*each) else each[1] or "HEAD" for each in named)
            return (*object_name(old), revisions)

        return [key(old, pushed.base), key(old, pushed.start), key(new, pushed.head)]

    def _outcome(self, key: _Key, application: Object) -> Outcome:
        reply, snapshot = self._replies[key], self._present.snapshot
        if reply["objects"] is None:
            at = f" --revision {key[2][0]}" if len(key[2]) == 1 else ""
            problem = f"{reply['problem']}; `argocd app manifests {key[1]}{at}` shows more"
            return ArgoError(problem) if reply["is_broken"] else Unknown(problem)
        cluster = snapshot.clusters.cluster_of(application)
        job = RenderJob(
            application, self._change.sources.after, snapshot.argo, server=cluster.server if cluster else ""
        )
        return Assembler().assemble(job, [[Rendered(reply["objects"])]])

    def _rendering(self, step: Step, keys: list[_Key]) -> Rendering | Unknown:
        base, start, _ = (self._replies[each] for each in keys)
        old, new = self._outcome(keys[0], step.application), self._outcome(keys[2], step.application)
        for each in (old, new):
            if isinstance(each, Unknown):
                return each
        if base != start:
            return Unknown("the base branch has changed its objects since this branch started; merge it into this one")
        return Rendering(RenderedStep(old=old, new=new))


def _differs(sides: RenderedStep) -> bool:
    """A source that fails on both sides stays as it is."""
    return sides.old != sides.new and (isinstance(sides.old, Rendered) or isinstance(sides.new, Rendered))


def _better(own: Rendering, theirs: Rendering | Unknown, app: AppEffects) -> Rendering:
    if isinstance(theirs, Rendering):
        app.is_opaque, new = True, theirs.first.new
        if isinstance(new, Rendered) and any(group_kind(each) == SECRET for each in new.objects):
            app.warn(
                SECRETS_NOT_COMPARED,
                "Argo CD rendered it and hides the values of Secrets, so a change to one is not seen.",
            )
        return theirs
    if not isinstance(own.first.new, Unknown):
        return own
    return own._replace(first=own.first._replace(new=Unknown(f"{own.first.new}. Argo CD cannot stand in: {theirs}")))
