"""What a past deploy changed, by rendering the revisions before it and after it."""

from decisions.base.differences import Difference
from decisions.base.errors import ArgoError, Unknown
from decisions.drift.single import app_effects, plan_of_app
from decisions.git.tree import Repositories
from decisions.plan.judge.applying import ADDED, CHANGED
from decisions.plan.judge.effects import AppEffects, Effect
from decisions.plan.judge.objects import ObjectKey, Objects
from decisions.plan.model import Change, Plan, Present, Reason, Sides, Tools, doubt
from decisions.plan.renders import Renders
from decisions.plan.repo_server import LET_ARGO_CD_RENDER
from decisions.plan.steps import Step
from decisions.render.diff import object_differences
from decisions.render.jobs import Outcome, Rendered
from decisions.render.planning import NeedsPlugin
from inventory.argocd.application import sources_by_path
from inventory.argocd.deploys import Deploy
from inventory.argocd.manifests import ManifestsRequest
from inventory.argocd.repositories import repository_key
from inventory.kube.objects import Object, text_at
from inventory.warnings import WarningCode

LEFT_THE_SOURCE = Reason("left-the-source")
NOT_PRUNED = Reason("not-pruned", "It left the source, and still awaits pruning.")
SPEC_OF_TODAY = WarningCode("spec-of-today")


def _at(application: Object, revisions: list[str]) -> Object:
    """A hydrator's app is taken as the plain one that syncs its hydrated branch."""
    spec = {**application["spec"], "sourceHydrator": None}
    written = sources_by_path(application["spec"]).values()
    sources = [{**each, "targetRevision": revision} for each, revision in zip(written, revisions, strict=False)]
    return {**application, "spec": spec | ({"sources": sources} if spec.get("sources") else {"source": sources[0]})}


def _why_not_comparable(application: Object, deploy: Deploy) -> str:
    sources = sources_by_path(application["spec"]).values()
    today = [(repository_key(text_at(each, "repoURL")), text_at(each, "chart")) for each in sources]
    then = [(repository_key(repo), chart) for repo, chart, _ in deploy["sources"]]
    if then != (today[:1] if application["spec"].get("sourceHydrator") else today):
        return "the app has other sources today, and the options of those that it had then are not kept"
    return "" if all(deploy["previous"]) else "the revision that ran before it is not known"


def _by_argo_cd(present: Present, app: AppEffects, sides: list[list[str]]) -> list[Outcome]:
    assert present.read_manifests
    requests = [ManifestsRequest(namespace=app.name.namespace, name=app.name.name, revisions=each) for each in sides]
    app.is_opaque = True
    return [
        Unknown(each["problem"]) if each["objects"] is None else Rendered(each["objects"])
        for each in present.read_manifests(requests)
    ]


def _add_effects(app: AppEffects, before: Objects, after: Objects, present: Present) -> None:
    app.before, app.after = before, after
    listed = set(map(ObjectKey.of_entry, present.live.resources([app.name]).get(app.name, ())))
    for key in sorted(before.keys() | after.keys()):
        old, new = before.get(key), after.get(key)
        if old and new:
            if found := object_differences(old.obj, new.obj, present.snapshot.concealer, old.unstable | new.unstable):
                app.effects.append(Effect(key, "update", CHANGED, old=old.obj, new=new.obj, differences=found))
        elif new:
            app.effects.append(Effect(key, "create", ADDED, new=new.obj, differences=[Difference("", None, new.obj)]))
        elif old and not old.hook_phases:
            app.effects.append(
                Effect(key, *(("keep", NOT_PRUNED) if key in listed else ("delete", LEFT_THE_SOURCE)), old=old.obj)
            )


def past_deploy(
    present: Present,
    application: Object,
    deploy: Deploy,
    repositories: Repositories,
    tools: Tools,
    why_not_rendered: str = "",
) -> Plan:
    """With `why_not_rendered`, no program is started here."""
    app, sides = app_effects(present, application), [deploy["previous"], [each[2] for each in deploy["sources"]]]
    if cause := _why_not_comparable(application, deploy):
        app.doubts.append(doubt(cause, f"`argocd app history {app.name.name}` lists what Argo CD has kept"))
        return plan_of_app("deploy", present, app)
    step = Step(_at(application, sides[0]), _at(application, sides[1]))
    renders = Renders(present, Change("deploy", sources=Sides(repositories, repositories)), tools)
    outcomes: list[Outcome | None] = [Unknown(why_not_rendered)] * 2
    if not why_not_rendered:
        first = renders.of([step], present.snapshot)[0].first
        outcomes = [first.old, first.new]
    if (
        present.read_manifests
        and not application["spec"].get("sourceHydrator")
        and any(isinstance(each, Unknown) for each in outcomes)
    ):
        outcomes = [*_by_argo_cd(present, app, sides)]
    if problem := next((each for each in outcomes if isinstance(each, ArgoError | Unknown)), None):
        remedy = LET_ARGO_CD_RENDER if isinstance(problem, NeedsPlugin) else ""
        app.doubts.append(doubt(f"its revisions cannot be rendered: {problem}", remedy))
        return plan_of_app("deploy", present, app)
    before, after = (renders.objects(each, application, app.server) or {} for each in outcomes)
    _add_effects(app, before, after, present)
    app.warn(
        SPEC_OF_TODAY,
        "both sides have the spec of today, so a change to its path or parameters is not shown.",
    )
    return plan_of_app("deploy", present, app)
