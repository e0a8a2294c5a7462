"""The Applications of a manifest's ApplicationSets, and what they would do to the live ones."""

from dataclasses import dataclass, replace
from datetime import datetime

from decisions.appset.change import Change
from decisions.appset.evaluate import Evaluation, api_server_refusal, evaluate
from decisions.appset.findings import template_findings
from decisions.appset.findings.base import TemplateFinding
from decisions.appset.findings.invalid import invalid_generated
from decisions.appset.findings.replicas import replica_targets
from decisions.appset.generate import Generated
from decisions.appset.generators.context import Environment
from decisions.appset.generators.flatten import flatten
from decisions.appset.model import AppSet
from decisions.appset.overrides import replicas_of
from decisions.appset.reconcile import LiveState, Reconciler, due_for_deletion
from decisions.appset.validity import validator_for
from decisions.base.errors import ArgoError, LimitExceeded
from decisions.base.snapshot import LiveApplications
from decisions.base.visibility import Visibility
from decisions.doctor import Examination
from decisions.impact.gate import NO_INSTANCE, OTHERS_DELETED, OTHERS_UNKNOWN, UNKNOWN, FailOn, exit_status
from decisions.impact.grounding import Grounding
from decisions.impact.manifest import Manifest
from decisions.impact.mistakes import clashes_of
from decisions.impact.overlay import Overlay, lay_over
from decisions.impact.postponed import report_unjudged
from decisions.impact.reply import GeneratedRow, PreviewReply
from decisions.impact.report import Report
from decisions.impact.whatif import difference, evaluated, report_placements
from decisions.languages.templates.go.values import weigh
from decisions.ocm.change import Redecision, redecide
from inventory.argocd.application import sources_of
from inventory.argocd.repositories import repository_key
from inventory.argocd.sync_policy import prunes_automatically
from inventory.formats.documents import InputError
from inventory.kube.objects import APPLICATION, APPLICATION_SET, Object, ObjectName, object_name, text_at
from inventory.warnings import Caveat, WarningCode
from inventory.wording import listed

PARAMETERS_OMITTED = WarningCode("parameters-omitted")
INVALID_METADATA = WarningCode("invalid-metadata")

_MAX_WEIGHT_OF_PARAMETERS = 2_000_000


@dataclass
class Preview:
    report: Report
    evaluations: list[Evaluation]
    if_fixed: list[Generated]

    def add_finding(self, appset: ObjectName, found: TemplateFinding) -> None:
        self.report.findings.append(found.finding)
        self.report.mark(appset, found.finding.severity, f"{found.finding.code}: {found.finding.message}", found.path)

    def reply(self, instance: str) -> PreviewReply:
        apps = _sorted_apps(self.evaluations)
        generated, warnings = _generated_rows(apps)
        return {
            "applications": [app.application for _, app in apps],
            **self.report.reply(instance, warnings),
            "if_fixed": [app.application for app in self.if_fixed],
            "generated": generated,
        }


def _generated_rows(apps: list[tuple[str, Generated]]) -> tuple[list[GeneratedRow], list[Caveat]]:
    """Lists each Application's parameters, up to a limit: written out, they can be far larger than the manifest."""
    left = _MAX_WEIGHT_OF_PARAMETERS
    rows: list[GeneratedRow] = []
    for appset, app in apps:
        try:
            left -= weigh(app.params) if left > 0 else 0
        except LimitExceeded:
            left = 0
        rows.append({"app": app.name, "appset": appset, "parameters": flatten(app.params) if left > 0 else {}})
    if left > 0:
        return rows, []
    return rows, [PARAMETERS_OMITTED.warning("The parameters are too large to be listed for every Application.")]


def _sorted_apps(evaluations: list[Evaluation]) -> list[tuple[str, Generated]]:
    """Each with its ApplicationSet's name."""
    apps = ((each.appset.name.name, app) for each in evaluations for app in each.valid.values())
    return sorted(apps, key=lambda pair: pair[1].name)


def preview(before: Environment, live: LiveApplications | None, manifest: Manifest, now: datetime) -> Preview:
    """Previews the manifest's ApplicationSets.

    Without `live` there is no instance, and the snapshot is empty. Raises InputError.
    """
    overlay = lay_over(before.snapshot, manifest.objects, (), live, before.access)
    if not overlay.appsets:
        raise InputError("the manifest holds no ApplicationSet")
    report = Report(manifest, overlay, before.snapshot, before.access, before.data_kinds)
    redecision = (
        redecide(before.snapshot, overlay.snapshot, now) if before.access.all_clusters else Redecision(overlay.snapshot)
    )
    report_placements(report, redecision)
    report_unjudged(report, redecision.snapshot, redecision.expiries)
    environment = replace(before, snapshot=redecision.snapshot).for_manifest()
    result = Preview(report, [], [])
    for name, obj in overlay.appsets.items():
        try:
            result.evaluations.append(evaluate(AppSet.read(obj), environment))
        except ArgoError as error:
            error.reason += "; the API server would refuse the ApplicationSet"
            report.add_error(name, error)
    for evaluation in result.evaluations:
        for problem in evaluation.errors:
            report.add_error(evaluation.appset.name, problem)
        report.add_warnings(evaluation, against_live=live is not None)
    _find_and_fix(result, environment, now)
    for name, found in clashes_of(report, result.evaluations, environment, live):
        result.add_finding(name, found)
    if live is None:
        _note_offline(result)
    else:
        _compare_with_live(result, before, environment, live)
        _note_side_effects(report, before, live, overlay, redecision)
    return result


def _find_and_fix(result: Preview, environment: Environment, now: datetime) -> None:
    examination = Examination(environment.snapshot, now)
    specs: dict[ObjectName, Object] = {}
    repaired: list[Object] = []
    validator = validator_for(environment)
    for evaluation in result.evaluations:
        name = evaluation.appset.name
        for found in (*template_findings(evaluation), *invalid_generated(evaluation, validator)):
            result.add_finding(name, found)
            if found.fixed_spec:
                specs.setdefault(name, found.fixed_spec)
        for diagnosis in examination.of_appset(name) if environment.access.all_clusters else ():
            result.report.findings.append(diagnosis.finding)
            repaired += diagnosis.repaired if diagnosis.finding.severity == "error" else []
    if not specs and not repaired:
        return
    snapshot = redecide(environment.snapshot, environment.snapshot.changed(repaired), now).snapshot
    fixed, evaluations = replace(environment, snapshot=snapshot).for_manifest(), []
    for name in (each.appset.name for each in result.evaluations):
        appset = AppSet.read(snapshot.of(APPLICATION_SET)[name])
        evaluations.append(evaluate(replace(appset, spec=specs.get(name, appset.spec)), fixed))
    result.if_fixed = [app for _, app in _sorted_apps(evaluations)]


def _note_offline(result: Preview) -> None:
    result.report.warn(
        NO_INSTANCE, "With no instance, projects and destinations are not validated and nothing is compared with live."
    )
    for evaluation in result.evaluations:
        refusals = (api_server_refusal(app.application) for app in evaluation.valid.values())
        if refusal := next(filter(None, refusals), None):
            result.report.warn(INVALID_METADATA, f"ApplicationSet {evaluation.appset.name.name}: {refusal}")
            result.report.mark(evaluation.appset.name, "warning", refusal.reason, refusal.path)


def _compare_with_live(result: Preview, before: Environment, environment: Environment, live: LiveApplications) -> None:
    report, snapshot = result.report, environment.snapshot
    report.require_readable(APPLICATION)
    state = LiveState.load(live, report.overlay.appsets, result.evaluations)
    grounding = Grounding(report, before, live)
    grounding.require_appsets(before.snapshot.changed(report.overlay.appsets.values()))
    stored = before.snapshot.of(APPLICATION_SET)
    shown = [name for name in report.overlay.appsets if name in stored and before.access.appset(stored[name])]
    grounding.compare(evaluated(shown, before, None), state)
    reconciler = Reconciler(state, snapshot, due_for_deletion(result.evaluations, state))
    changes: list[Change] = []
    for evaluation in result.evaluations:
        name, plan = evaluation.appset.name, reconciler.plan(evaluation)
        changes += plan.changes.values()
        for app, error in plan.errors.items():
            report.add_error(name, error, state.by_name.get(ObjectName(name.namespace, app)))
        for unknown in plan.unknown:
            report.add_unknown(name, unknown)
        for found in live_replica_findings(evaluation, live, environment.access):
            result.add_finding(name, found)
    changes = grounding.with_finalizers(grounding.supported(changes))
    unrendered = [
        change
        for change in changes
        if change.action in ("unchanged", "update")
        and prunes_automatically(change.application, snapshot.argo)
        and any(
            repository_key(text_at(each, "repoURL")) in before.changed_repositories
            for each in sources_of(change.application)
        )
    ]
    report.add_changes(changes, snapshot, live, unrendered=unrendered)


def live_replica_findings(evaluation: Evaluation, live: LiveApplications, access: Visibility) -> list[TemplateFinding]:
    namespace = evaluation.appset.name.namespace
    names = [ObjectName(namespace, name) for name, app in evaluation.valid.items() if replicas_of(app.application)]
    apps = {name: app for name, app in live.get(names).items() if access.application(app)}
    resources = live.resources(apps)
    return list(replica_targets(evaluation, {name.name: (app, resources.get(name, [])) for name, app in apps.items()}))


def _note_side_effects(
    report: Report, before: Environment, live: LiveApplications, overlay: Overlay, redecision: Redecision
) -> None:
    """Warns if the manifest's other objects affect ApplicationSets that are not in it."""
    if len(report.manifest.objects) == len(overlay.appsets) + len(overlay.ignored) or not before.access.all_clusters:
        return
    stored = before.snapshot.of(APPLICATION_SET)
    others_only = redecision.snapshot.changed(
        [stored[name] for name in overlay.appsets if name in stored],
        [(APPLICATION_SET, name) for name in overlay.appsets if name not in stored],
    )
    wider = difference(before, live, report.manifest, replace(overlay, appsets={}), Redecision(others_only))
    own = {object_name(obj).name for obj in overlay.appsets.values()}
    advice = "; ask what-if for the whole picture"
    deleted = sorted(each.name.name for each in wider.changes if each.action == "delete" and each.appset not in own)
    if deleted:
        report.warn(OTHERS_DELETED, f"The manifest's other objects also delete {listed(deleted)}{advice}.")
    is_in_doubt = exit_status(wider.reply(""), FailOn.DELETE)[0] == UNKNOWN and not wider.unknown
    loses_data = any(each.precious for each in wider.changes if each.appset not in own and each.action != "delete")
    if is_in_doubt or loses_data or any(appset not in own for appset, _ in wider.unknown):
        report.warn(OTHERS_UNKNOWN, f"The manifest's other objects may affect other ApplicationSets too{advice}.")
