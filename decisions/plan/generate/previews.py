"""What only a preview says of its ApplicationSets: all their Applications, all their mistakes, and the fixed ones."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime

from decisions.appset.evaluate import Evaluation, api_server_refusal, evaluate
from decisions.appset.findings import template_findings
from decisions.appset.findings.invalid import invalid_generated
from decisions.appset.findings.replicas import REPLICAS_NO_TARGET, live_replica_findings, no_target_finding
from decisions.appset.generate import Generated
from decisions.appset.generators.context import Environment
from decisions.appset.generators.flatten import flatten
from decisions.appset.model import AppSet
from decisions.appset.validity import validator_for
from decisions.base.errors import LimitExceeded
from decisions.doctor.examination import Examination
from decisions.languages.templates.go.values import weigh
from decisions.ocm.change import redecide
from decisions.plan.generate.mistakes import clashes_of
from decisions.plan.judge.effects import AppEffects
from decisions.plan.model import NO_INSTANCE, GeneratedRow, doubt
from decisions.plan.report import Report
from inventory.argocd.finding import Subject
from inventory.kube.objects import APPLICATION_SET, Object, ObjectName
from inventory.warnings import WarningCode

PARAMETERS_OMITTED = WarningCode("parameters-omitted")
INVALID_METADATA = WarningCode("invalid-metadata")

_MAX_WEIGHT_OF_PARAMETERS = 2_000_000


def _sorted_apps(evaluations: list[Evaluation]) -> list[tuple[str, Generated]]:
    """Each with its ApplicationSet's name."""
    apps = ((each.appset.name.name, app) for each in evaluations for app in each.valid.values())
    return sorted(apps, key=lambda pair: pair[1].name)


def _generated_rows(report: Report, apps: list[tuple[str, Generated]]) -> list[GeneratedRow]:
    """Lists each Application's parameters, up to a limit: written out, they can be far larger than the manifest."""
    left = _MAX_WEIGHT_OF_PARAMETERS
    rows: list[GeneratedRow] = []
    for appset, app in apps:
        try:
            left -= weigh(app.params) if left > 0 else 0
        except LimitExceeded:
            left = 0
        rows.append({"app": app.name, "appset": appset, "parameters": flatten(app.params) if left > 0 else {}})
    if left <= 0:
        report.warn(PARAMETERS_OMITTED, "The parameters are too large to be listed for every Application.")
    return rows


def report_previewed(report: Report, evaluations: list[Evaluation], environment: Environment, now: datetime) -> None:
    apps, live = _sorted_apps(evaluations), report.present.live
    report.part()["applications"] = [app.application for _, app in apps]
    report.part()["generated"] = _generated_rows(report, apps)
    _find_and_fix(report, evaluations, environment, now)
    for name, found in clashes_of(report, evaluations, environment, live):
        report.add_finding(found.finding, name, found.path)
    for evaluation in evaluations:
        name = evaluation.appset.name
        for found in live_replica_findings(evaluation, live, environment.access):
            report.add_finding(found.finding, name, found.path)
        refusals = (api_server_refusal(app.application) for app in evaluation.valid.values())
        if not environment.has_instance and (refusal := next(filter(None, refusals), None)):
            report.warn(INVALID_METADATA, f"ApplicationSet {name.name}: {refusal}")
            report.mark(name, {"line": 0, "severity": "warning", "message": refusal.reason}, refusal.path)
    if not environment.has_instance:
        cause = "With no instance, projects and destinations are not validated and nothing is compared with live"
        report.add_doubt(doubt(cause, "Name an instance for that", "gates", NO_INSTANCE))


def _find_and_fix(report: Report, evaluations: list[Evaluation], environment: Environment, now: datetime) -> None:
    examination, validator = Examination(environment.snapshot, now), validator_for(environment)
    specs: dict[ObjectName, Object] = {}
    repaired: list[Object] = []
    for evaluation in evaluations:
        name = evaluation.appset.name
        for found in (*template_findings(evaluation), *invalid_generated(evaluation, validator)):
            report.add_finding(found.finding, name, found.path)
            if found.fixed_spec:
                specs.setdefault(name, found.fixed_spec)
        for diagnosis in examination.of_appset(name) if environment.access.all_clusters else ():
            report.add_finding(diagnosis.finding)
            repaired += diagnosis.repaired if diagnosis.finding.severity == "error" else []
    if not specs and not repaired:
        return
    snapshot = redecide(environment.snapshot, environment.snapshot.changed(repaired), now).snapshot
    fixed, results = replace(environment, snapshot=snapshot).for_manifest(), []
    for name in (each.appset.name for each in evaluations):
        appset = AppSet.read(snapshot.of(APPLICATION_SET)[name])
        results.append(evaluate(replace(appset, spec=specs.get(name, appset.spec)), fixed))
    report.part()["if_fixed"] = [app.application for _, app in _sorted_apps(results)]


def report_rendered(report: Report, apps: list[AppEffects]) -> None:
    """Adds the objects of the previewed Applications, and the replicas for which kustomize finds no workload."""
    part, without_target = report.part(), defaultdict(list)
    previewed = {each["app"] for each in part.get("generated", ())}
    for app in (each for each in apps if each.change and each.name.name in previewed):
        if app.rendered is not None:
            part.setdefault("manifests", {})[app.name.name] = app.rendered
        if app.change and app.lacks_replicas_of:
            subject = Subject(APPLICATION_SET.kind, app.name.namespace, app.change.appset)
            without_target[subject, app.lacks_replicas_of].append(app.name.name)
    if without_target:  # what kustomize reports replaces what the live resources suggested
        part["findings"] = [each for each in part.get("findings", ()) if each["code"] != REPLICAS_NO_TARGET]
    for (subject, target), names in without_target.items():
        report.add_finding(no_target_finding(subject, sorted(names), target, []).finding)
