"""Says which errors and findings of the hub a change starts, leaves or ends."""

from collections.abc import Collection, Mapping
from datetime import datetime
from difflib import get_close_matches

from decisions.appset.evaluate import Evaluation
from decisions.appset.generators.inputs import ANY
from decisions.appset.generators.registry import inputs_of
from decisions.base.snapshot import Snapshot
from decisions.doctor.examination import Examination
from decisions.plan.hub import HubChange
from decisions.plan.inputs.overlay import Overlay
from decisions.plan.report import Report
from inventory.argocd.finding import Finding, Subject
from inventory.argocd.projects import unknown_fields
from inventory.argocd.settings import OWN_CONFIG_MAPS
from inventory.kube.objects import APP_PROJECT, APPLICATION_SET, CONFIG_MAP, ObjectName
from inventory.warnings import WarningCode
from inventory.wording import listed, some_of

UNKNOWN_FIELD = WarningCode("unknown-field")
SYNC_WOULD_FAIL = WarningCode("sync-would-fail")
CONFIG_MAP_UNUSED = WarningCode("configmap-unused")
PROJECTS_NOT_CHECKED = WarningCode("projects-not-checked")


def readers_of_config_maps(report: Report, given: Overlay, after: Snapshot) -> set[ObjectName]:
    """Finds the ApplicationSets that a given ConfigMap is for, even if it is the stored one or has a wrong name."""
    names = {name.name for kind, name in given.objects if kind == CONFIG_MAP} - set(OWN_CONFIG_MAPS)
    appsets = after.of(APPLICATION_SET) if names and report.access.all_clusters else {}
    readers = {
        (config_map, name)
        for name, appset in appsets.items()
        for inputs in inputs_of(appset)
        for config_map in inputs.config_maps
        if report.may_name(name)
    }
    named = {config_map for config_map, _ in readers}
    for name in sorted(names - named) if appsets and ANY not in named else ():
        if not report.before.get(CONFIG_MAP, after.namespace, name):
            meant = get_close_matches(name, named, cutoff=0.4)
            hint = f"; those that read one name {listed(meant)}" if meant else ""
            report.warn(CONFIG_MAP_UNUSED, f"No ApplicationSet names the new ConfigMap `{name}`{hint}.")
            names |= set(meant) or named
    return {name for config_map, name in readers if config_map in names}


def _problems(report: Report, evaluation: Evaluation | None, examination: Examination | None) -> dict[object, Finding]:
    """A diagnosis says more than the error that it explains, so it takes that one's place."""
    if evaluation is None:
        return {}
    name, access = evaluation.appset.name, report.access
    diagnoses = [each.finding for each in examination.of_appset(name)] if examination else []
    found: dict[object, Finding] = {(each.code, each.subject): each for each in diagnoses}
    if evaluation.generation.errors and any(each.severity == "error" for each in diagnoses):
        return found
    names = [ObjectName(name.namespace, app) for app in evaluation.invalid if not access.everything]
    hidden = {each.name for each, app in report.present.live.get(names).items() if not access.application(app)}
    of_apps = (error for app, error in evaluation.invalid.items() if app not in hidden)
    for error in (*evaluation.generation.errors, *of_apps):
        found[str(error)] = Finding("appset-error", evaluation.appset.subject, f"{error}.", "")
    return found


def report_problems(
    report: Report,
    olds: Mapping[ObjectName, Evaluation],
    news: Mapping[ObjectName, Evaluation],
    previewed: Collection[ObjectName],
    after: Snapshot,
    now: datetime,
) -> None:
    """Of a previewed ApplicationSet, what is wrong afterwards is among the findings already."""
    can_diagnose = report.access.all_clusters and report.present.has_instance
    # The controller's policy alone changes no diagnosis, and reaches every ApplicationSet.
    names = [name for name in news if name not in olds or olds[name].generation is not news[name].generation]
    sides = [Examination(each, now) if can_diagnose and names else None for each in (report.before, after)]
    for name in sorted({*names, *(olds.keys() - after.of(APPLICATION_SET).keys())}):
        old = _problems(report, olds.get(name) if report.sees_stored(name) else None, sides[0])
        new = _problems(report, news.get(name), sides[1])
        report.add_problems([each for key, each in old.items() if key not in new], "ends", name)
        if name not in previewed:
            remaining = [each for key, each in new.items() if key in old and each.severity == "error"]
            report.add_problems(remaining, "remains", name)
            # A new error of Argo CD's own, whose key is its text, is among the plan's errors.
            started = [each for key, each in new.items() if key not in old and not isinstance(key, str)]
            report.add_problems(started, "starts", name)


def report_mistake(report: Report, code: WarningCode, subject: Subject, message: str, fix: str) -> None:
    """For what is both a documented warning and something that the change breaks."""
    report.warn(code, f"{subject.kind} {subject.name}: {message}")
    report.add_problems([Finding(code.code, subject, message, fix)], "starts")


def report_projects(report: Report, hub: HubChange, after: Snapshot) -> None:
    changed = hub.of(APP_PROJECT)
    for name, project in changed.items():
        if project and (fields := unknown_fields(project["spec"])):
            message = f"Argo CD has no field {listed(fields)}, so it has no effect."
            report_mistake(report, UNKNOWN_FIELD, Subject(APP_PROJECT.kind, *name), message, "Check its spelling.")
    if not changed and after.argo.settings == report.before.argo.settings:
        return
    if report.present.forbidden_by is None:
        message = (
            "What the changed projects forbid of the live resources is not checked here; `argoview whatif` does that."
        )
        if changed:
            report.warn(PROJECTS_NOT_CHECKED, message)
        return
    report.part()["violations"], unlisted = report.present.forbidden_by(after)
    for project_name, reasons in unlisted.items():
        message = f"a sync also needs its hooks and created Namespaces, but {some_of(reasons, separator='; ')}."
        subject = Subject(APP_PROJECT.kind, after.namespace, project_name)
        report_mistake(report, SYNC_WOULD_FAIL, subject, message, "Permit those too, or every sync of its apps fails.")
