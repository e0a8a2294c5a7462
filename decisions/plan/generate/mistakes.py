"""Names the mistakes that a change brings in, and leaves out those that were there before."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from decisions.appset.change import ApplicationChange
from decisions.appset.evaluate import Evaluation
from decisions.appset.findings import SILENT_MISTAKES
from decisions.appset.findings.base import TemplateFinding
from decisions.appset.findings.clashes import clash_finding, shared_names
from decisions.appset.findings.invalid import invalid_findings
from decisions.appset.generators.context import Environment
from decisions.appset.validity import validator_for
from decisions.base.snapshot import LiveApplications, Snapshot
from decisions.plan.model import Present
from decisions.plan.report import HIDDEN, Report
from inventory.argocd.finding import Subject
from inventory.argocd.validation import InvalidReason
from inventory.argocd.validator import Validator
from inventory.kube.objects import APP_PROJECT, APPLICATION, APPLICATION_SET, Object, ObjectName, object_name


def _claims(
    evaluations: Iterable[Evaluation], environment: Environment, live: LiveApplications
) -> dict[ObjectName, set[str]]:
    """Gives the names that each ApplicationSet generates, and of those, the ones that another set owns now."""
    generated = {each.appset.name: set(each.valid) for each in evaluations}
    owned: dict[ObjectName, set[str]] = defaultdict(set)
    for appset, apps in generated.items():
        for app in apps:
            if summary := live.summaries.get(ObjectName(appset.namespace, app)):
                owned[ObjectName(appset.namespace, summary.appset)].add(app)
    stored = environment.snapshot.of(APPLICATION_SET)
    return {name: apps for name, apps in owned.items() if name in stored} | generated


def clashes_of(
    report: Report, evaluations: Iterable[Evaluation], environment: Environment, live: LiveApplications
) -> Iterator[tuple[ObjectName, TemplateFinding]]:
    """Finds the names that these ApplicationSets share with each other, or with the owner of a live Application."""
    by_name = {each.appset.name: each for each in evaluations}
    for appsets, apps in shared_names(_claims(by_name.values(), environment, live)).items():
        shown = sorted(filter(report.may_name, appsets), key=lambda each: each not in report.given)
        existing = live.get(ObjectName(appsets[0].namespace, app) for app in apps)
        # A name that a hidden Application has must look like any other.
        hidden = {name.name for name, app in existing.items() if not report.access.application(app)}
        if shown and shown[0] in by_name:
            valid, is_given = by_name[shown[0]].valid, shown[0] in report.given
            visible = {app for app in apps if is_given or report.access.application(valid[app].application)} - hidden
            if visible:
                yield shown[0], clash_finding(shown, len(shown) < len(appsets), visible)


def report_new_mistakes(
    report: Report,
    olds: Mapping[ObjectName, Evaluation],
    news: Mapping[ObjectName, Evaluation],
    after: Environment,
    live: LiveApplications,
) -> None:
    def mistakes(evaluations: Mapping[ObjectName, Evaluation]) -> Iterator[tuple[ObjectName, TemplateFinding]]:
        yield from clashes_of(report, evaluations.values(), after, live)
        for name in filter(report.may_name, evaluations):
            yield from ((name, found) for check in SILENT_MISTAKES for found in check(evaluations[name]))

    if olds.keys() == news.keys() and all(_is_same_outcome(olds[name], new) for name, new in news.items()):
        return
    present, earlier = list(mistakes(news)), list(mistakes(olds))
    known, left = {found.finding for _, found in earlier}, {(found.finding.code, name) for name, found in present}
    for name, found in earlier:
        if (found.finding.code, name) not in left and report.sees_stored(name) and _sees_generated(report, olds[name]):
            report.add_problems([found.finding], "ends", name)
    for name, found in present:
        if found.finding in known:
            continue
        finding = found.finding
        if name not in report.given and not _sees_generated(report, news[name]):
            finding = replace(finding, message=finding.guarded_message or finding.message)
        report.add_finding(finding, name, found.path)


def _is_same_outcome(old: Evaluation, new: Evaluation) -> bool:
    return old.generation is new.generation and old.is_rolling == new.is_rolling


def _sees_generated(report: Report, evaluation: Evaluation) -> bool:
    return all(report.access.application(app.application) for app in evaluation.generation.apps)


def validators(present: Present, after: Snapshot) -> tuple[Validator, Validator]:
    """Gives those of before and after the change."""

    def of(snapshot: Snapshot) -> Validator:
        environment = Environment(snapshot, access=present.access, has_instance=present.has_instance)
        validator = validator_for(environment, present.projects_missing_from(snapshot))
        if present.root:
            # A repository's own projects count, though it may hold only some of them.
            own = snapshot.in_namespace(APP_PROJECT, snapshot.namespace)
            validator.projects = {object_name(each).name: each for each in own}
        return validator

    return of(present.snapshot), of(after)


def _changed_projects(old: Validator, new: Validator) -> set[str]:
    """Names the projects that may permit less than before, by their own rules or by their clusters."""

    def permissions(validator: Validator, name: str) -> object:
        return validator.rules(name), validator.clusters and validator.clusters.scoped_to(name)

    names = old.projects.keys() | new.projects.keys()
    return {name for name in names if permissions(old, name) != permissions(new, name)}


def report_invalid(report: Report, changes: list[ApplicationChange], after: Snapshot) -> None:
    """Reports the Applications that the change creates invalid, or makes invalid."""
    live, (old, new) = report.present.live, validators(report.present, after)
    projects = _changed_projects(old, new)
    changed = {each.name: each for each in changes if report.access.application(each.live or each.application)}
    # A project can name a cluster that the destination gives by its server, and the other way round.
    renamed = {(each.name, each.server) for each in report.before.clusters.clusters}.difference(
        (each.name, each.server) for each in after.clusters.clusters
    )
    stay = live.get(
        name
        for name, each in (live.summaries if projects or renamed else {}).items()
        if (each.project in projects or (each.cluster, each.server) in renamed)
        and (name not in changed or changed[name].action == "keep")
    )
    by_subject: dict[Subject, list[Object]] = defaultdict(list)
    was: dict[ObjectName, Object | None] = dict(stay)
    for name, app in sorted(stay.items()):
        if report.access.application(app):
            by_subject[Subject(APP_PROJECT.kind, after.namespace, live.summaries[name].project)].append(app)
        elif live.summaries[name].project in projects:
            report.add_doubt(HIDDEN)  # what the project forbids of it is not checked either
    for name, change in sorted(changed.items()):
        if change.action in ("create", "update"):
            was[name], owner = change.live, ObjectName(name.namespace, change.appset)
            is_generated = bool(change.appset) and report.may_name(owner)
            subject = Subject(APPLICATION_SET.kind, *owner) if is_generated else Subject(APPLICATION.kind, *name)
            by_subject[subject].append(change.application)

    def new_reasons(app: Object) -> list[InvalidReason]:
        # `destination-lost` tells of an Application that stays while its cluster goes.
        name = object_name(app)
        reasons, present = new.reasons(app) if name in stay else new.all_reasons(app), was[name]
        known = old.all_reasons(present) if reasons and present else []
        return [each for each in reasons if each not in known]

    for subject, apps in by_subject.items():
        for each in invalid_findings(subject, apps, new_reasons):
            report.add_finding(each.finding)
