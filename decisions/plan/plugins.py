"""Which Applications are rendered by a plugin, and how a plan hides the values that a plugin wrote."""

from collections.abc import Collection, Iterable

from decisions.base.differences import Difference
from decisions.base.snapshot import AppSummary
from decisions.plan.judge.effects import AppEffects
from decisions.render.footprints import GENERATE_PATHS
from inventory.argocd.application import sources_of
from inventory.kube.objects import Object, annotations_of
from inventory.secrets.stand_ins import CHANGED, HIDDEN

_TOOLS = ("helm", "kustomize", "directory")
_NOT_SHOWN = "the message is not shown, since it may quote what a plugin wrote"


def _names_a_plugin(application: Object) -> bool:
    return any(isinstance(each.get("plugin"), dict) for each in sources_of(application))


def uses_plugin(application: Object, summary: AppSummary | None) -> bool:
    return bool(summary and summary.uses_plugin) or _names_a_plugin(application)


def may_read_any_file(application: Object, summary: AppSummary) -> bool:
    """A plugin is given the whole repository. With this annotation, the app says which part of it counts."""
    return uses_plugin(application, summary) and GENERATE_PATHS not in annotations_of(application)


def as_discovered(application: Object, summary: AppSummary | None) -> Object:
    """Writes into the sources the plugin that Argo CD found by itself. It looks for one where no tool is named."""
    if not summary or not summary.uses_plugin or _names_a_plugin(application):
        return application

    def found(source: Object) -> Object:
        is_named = any(isinstance(options := source.get(each), dict) and any(options.values()) for each in _TOOLS)
        return source if is_named else {**source, "plugin": {}}

    spec = application["spec"]
    if spec.get("sources"):
        return {**application, "spec": {**spec, "sources": list(map(found, spec["sources"]))}}
    return {**application, "spec": {**spec, "source": found(spec["source"])}} if spec.get("source") else application


def _without_values(differences: Iterable[Difference]) -> list[Difference]:
    """A new object's one difference has no field, and goes."""
    return [
        Difference(field, None if old is None else HIDDEN, None if new is None else HIDDEN if old is None else CHANGED)
        for field, old, new in differences
        if field
    ]


def pass_on_opacity(apps: list[AppEffects], parents: Collection[str]) -> None:
    """Where a plugin writes Applications or what they are generated from, any changed one may hold its secrets."""
    if not any(each.is_opaque and each.name.name in parents for each in apps):
        return
    for app in apps:
        if app.change and app.change.action != "delete":
            app.is_opaque, app.change.differences = True, _without_values(app.change.differences)
            if failure := app.render_failure:
                app.errors = [each.replace(failure, _NOT_SHOWN) for each in app.errors]
                app.doubts = [{**each, "cause": each["cause"].replace(failure, _NOT_SHOWN)} for each in app.doubts]
                app.render_failure = _NOT_SHOWN


def hide_values(app: AppEffects) -> None:
    """Leaves only names and changed fields. The rules need the values, so this comes after them."""
    for effect in app.effects:
        effect.differences = _without_values(effect.differences)
    if app.rendered is not None:
        app.rendered, app.render_failure = None, "a plugin may have put secrets anywhere in its objects"
