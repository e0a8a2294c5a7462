"""Checks a change and an instance's data before they are judged, and says what is odd about them."""

from collections.abc import Sequence
from contextlib import suppress

from decisions.appset.change import ApplicationChange
from decisions.appset.generators.context import Environment
from decisions.appset.model import AppSet
from decisions.appset.reconcile import LiveState, due_for_deletion
from decisions.base.errors import ArgoError, Unknown
from decisions.base.snapshot import Snapshot
from decisions.plan.generate.affected import readers_of_repositories
from decisions.plan.generate.applications import evaluated
from decisions.plan.inputs.overlay import Overlay, lay_over
from decisions.plan.model import Change, Part, Present, doubt
from decisions.plan.report import Report, right_to_everything
from inventory.argocd.application import sources_of
from inventory.argocd.repositories import repository_key
from inventory.argocd.versions import HOW_TO_SET_VERSION, NEWEST, OLDEST, release_text
from inventory.formats.documents import InputError
from inventory.kube.objects import Object, text_at
from inventory.warnings import INSTANCE_NOT_OK, WarningCode
from inventory.wording import listed, some_of

OBJECTS_IGNORED = WarningCode("objects-ignored")
OBJECT_REPEATED = WarningCode("object-repeated")
SECOND_SECRET = WarningCode("second-secret")


def given_by(change: Change, present: Present) -> Overlay:
    """Lays a change's manifest over the instance. Raises InputError if it is empty or invalid."""
    manifest, live = change.manifest, present.live if present.has_instance else None
    if change.commit:
        return Overlay(present.snapshot)
    if change.kind == "whatif" and not manifest.objects and not change.removals:
        raise InputError("there is no change: give a manifest, or something to remove")
    overlay = lay_over(present.snapshot, manifest.objects, change.removals, live, present.access)
    if change.kind == "preview":
        if not overlay.appsets:
            hint = "; a what-if tells what its other objects would do" if manifest.objects else ""
            raise InputError(f"the manifest holds no ApplicationSet{hint}")
        if live is None or not present.access.all_clusters:
            overlay.applications.clear()  # to judge those is a what-if
        return overlay
    if len(overlay.ignored) == len(manifest.objects) and not change.removals:
        raise InputError(
            f"nothing can be said about {listed(overlay.ignored)}: it is not of a kind, or not in a namespace, that "
            "ApplicationSets depend on (a cluster secret needs its `argocd.argoproj.io/secret-type` label)"
        )
    for name, obj in overlay.appsets.items():
        try:
            AppSet.read(obj)
        except ArgoError as error:
            line, source = manifest.line_of(obj, error.path), manifest.source_of(obj)
            raise InputError(f"ApplicationSet {name.name}: {error}", line, source) from None
    return overlay


def instance_parts(present: Present) -> list[Part]:
    """Says what is wrong with the instance's data. Every viewer learns that it is old, though not always why."""
    instance, remedy = present.instance, "Sync or import it again, and then ask again"
    stale = [each["message"] for each in present.caveats if each["code"] == INSTANCE_NOT_OK.code]
    general: Part = {"doubts": list(present.doubts)}
    if (version := present.snapshot.argo.version) and not version.is_supported:
        known = f"{release_text(OLDEST)} to {release_text(NEWEST)}"
        cause = f"the instance runs Argo CD {version.text}, and argoview knows how {known} behave"
        general["doubts"].append(doubt(cause, f"To accept the nearest of those, {HOW_TO_SET_VERSION}"))
    cause = f"The data of the instance {instance} was old or incomplete when this was worked out"
    caveats: Part = {
        "needs": [right_to_everything(instance)] if present.access.everything else [],
        "doubts": [doubt(each, remedy, "gates", INSTANCE_NOT_OK) for each in stale],
        "warnings": [each for each in present.caveats if each["code"] != INSTANCE_NOT_OK.code],
        "instead": {"doubts": [doubt(cause, remedy, "gates", INSTANCE_NOT_OK)] if stale else []},
    }
    return [caveats, general]


def report_given(report: Report, overlay: Overlay, after: Snapshot) -> None:
    report.part()["removed"] = [
        {"kind": kind.kind, "namespace": name.namespace, "name": name.name} for kind, name in overlay.removed
    ]
    if overlay.ignored:
        report.warn(OBJECTS_IGNORED, f"No ApplicationSet depends on {listed(overlay.ignored)}: left out.")
    for name, copies in overlay.repeated.items():
        has_sources = len({each.source for each in copies}) > 1
        places = [f"line {each.line}" + (f" of {each.source}" if has_sources else "") for each in copies]
        where = f" ({some_of(places)})" if len(set(places)) == len(places) else ""
        message = f"{name} is given {len(copies)} times{where}. Only the last counts, as with `kubectl apply`."
        report.warn(OBJECT_REPEATED, message)
        lines = (each.line for each in copies[:-1] if each.line and each.source in report.manifest.texts)
        report.part().setdefault("markers", []).extend(
            {"line": each, "severity": "warning", "message": message} for each in lines
        )
    secrets = {cluster.secret for cluster in report.before.clusters.with_secret}
    older = {cluster.server: cluster.secret for cluster in after.clusters.with_secret if cluster.secret in secrets}
    for cluster in after.clusters.with_secret:
        if cluster.secret not in secrets and cluster.server in older:
            message = f"`{cluster.secret}` is a second secret for the server of `{older[cluster.server]}`"
            report.warn(SECOND_SECRET, f"{message}. To change that cluster, give the secret's own name.")


def _places(application: Object) -> set[tuple[str, str]]:
    return {(text_at(each, "repoURL"), text_at(each, "path")) for each in sources_of(application)}


def report_folders(report: Report, change: Change, before: Environment, changes: Sequence[ApplicationChange]) -> None:
    """Checks the folders that are given for repositories. Generators read them on both sides of the change."""
    if change.commit or not change.unsynced:
        return
    if change.kind == "whatif":
        evaluations = evaluated(readers_of_repositories(before.snapshot, change.unsynced), before, None)
        state = LiveState.load(report.present.live, evaluations, ())
        for name, evaluation in evaluations.items():
            if due := sorted(app.name for app in due_for_deletion([evaluation], state)):
                cause = f"with the folder given for its repository, it deletes {listed(due)}"
                report.add_unknown(name, Unknown(cause), "`argoview plan` judges a change to a repository")
    for each in changes:
        for url, path in (
            _places(each.application) - _places(each.live) if each.action == "update" and each.live else ()
        ):
            with suppress(Unknown):
                tree = before.repositories.tree(url, "HEAD") if repository_key(url) in change.unsynced else None
                if tree and tree.resolve(path.lstrip("/")) not in {"", *tree.directories}:
                    error = f"Application {each.name.name}: the repository has no directory `{path}`"
                    report.part(app=each.live).setdefault("errors", []).append(error)
