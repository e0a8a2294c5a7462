"""The template findings of the synced ApplicationSets. They never read git, so that a list never waits for it."""

from collections.abc import Iterator
from typing import NamedTuple

from decisions.appset.evaluate import Evaluation, evaluate
from decisions.appset.findings import template_findings
from decisions.appset.findings.clashes import clash_finding, shared_names
from decisions.appset.findings.invalid import checkable_apps, invalid_findings
from decisions.appset.generators.context import Environment
from decisions.appset.generators.decision_resources import named_kinds
from decisions.appset.model import AppSet
from decisions.appset.overrides import replicas_of
from decisions.appset.reproduction import Prediction
from decisions.appset.validity import validator_for
from decisions.base.errors import ArgoError
from decisions.impact.preview import live_replica_findings
from decisions.service.live_applications import StoredApplications
from decisions.service.rights import visibility_of
from decisions.service.stored_state import snapshot_of
from inventory.argocd.finding import Finding, Subject
from inventory.argocd.validator import Validator
from inventory.caching import Memo
from inventory.findings.registry import FleetFinding, fleet_check, object_check
from inventory.index.instances import InstanceView
from inventory.kube.objects import (
    APP_PROJECT,
    APPLICATION_SET,
    CONFIG_MAP,
    SECRET,
    Object,
    ObjectName,
    object_name,
)
from inventory.query.fleet import Fleet


class CheckedAppSet(NamedTuple):
    spec: Object
    findings: list[Finding]
    with_replicas: Evaluation | None  # kept, since their targets depend on the live Applications
    prediction: Prediction | None = None
    invalid_apps: tuple[Object, ...] = ()  # generated ones that the application controller would refuse


# For as long as an instance's other objects stay the same, only an edited ApplicationSet is evaluated again.
_checked: Memo[dict[ObjectName, CheckedAppSet]] = Memo(64)


def _check(appset: Object, environment: Environment, validator: Validator) -> CheckedAppSet:
    try:
        evaluation = evaluate(AppSet.read(appset), environment)
    except ArgoError:
        return CheckedAppSet(appset["spec"], [], None)
    findings = [each.finding for each in template_findings(evaluation)]
    has_replicas = any(replicas_of(app.application) for app in evaluation.valid.values())
    invalid = tuple(filter(validator.all_reasons, checkable_apps(evaluation)))
    return CheckedAppSet(
        appset["spec"], findings, evaluation if has_replicas else None, Prediction.of(evaluation), invalid
    )


def checked_appsets(instance: InstanceView) -> dict[ObjectName, CheckedAppSet]:
    snapshot = snapshot_of(instance)
    others = {kind: snapshot.of(kind) for kind in (APP_PROJECT, CONFIG_MAP, SECRET, *named_kinds(snapshot))}
    stamp = (others, snapshot.argo, snapshot.unreadable, snapshot.never_read, snapshot.api_resources)
    known, environment = _checked.get(instance.row.token, stamp, dict), Environment(snapshot)
    current, validator = {}, validator_for(environment)
    for name, appset in snapshot.of(APPLICATION_SET).items():
        found = known.get(name)
        if found is None or (found.spec is not appset["spec"] and found.spec != appset["spec"]):
            found = known[name] = _check(appset, environment, validator)
        current[name] = found
    return current


@object_check
def template_findings_of(instance: InstanceView) -> list[Finding]:
    return [finding for each in checked_appsets(instance).values() for finding in each.findings]


@fleet_check
def replicas_without_target(fleet: Fleet) -> Iterator[FleetFinding]:
    for instance, view in fleet.instances.items():
        live, access = StoredApplications(fleet, instance), visibility_of(fleet, instance)
        for name, checked in checked_appsets(view).items():
            if checked.with_replicas and fleet.appset(instance, *name):
                found = live_replica_findings(checked.with_replicas, live, access)
                yield from (FleetFinding(instance, each.finding) for each in found)


@fleet_check
def invalid_apps_to_come(fleet: Fleet) -> Iterator[FleetFinding]:
    """Finds invalid Applications that are generated but not stored. A stored one has a finding of its own."""
    for instance, view in fleet.instances.items():
        access = visibility_of(fleet, instance)
        validator = validator_for(Environment(snapshot_of(view), access=access))
        for name, checked in checked_appsets(view).items():
            if checked.invalid_apps and fleet.appset(instance, *name):
                visible = filter(access.application, checked.invalid_apps)
                apps = [app for app in visible if not fleet.app(instance, *object_name(app))]
                found = invalid_findings(Subject(APPLICATION_SET.kind, *name), apps, validator.all_reasons)
                yield from (FleetFinding(instance, each.finding) for each in found)


@fleet_check
def name_clashes(fleet: Fleet) -> Iterator[FleetFinding]:
    for instance, view in fleet.instances.items():
        generated = {name: each.prediction.valid for name, each in checked_appsets(view).items() if each.prediction}
        for appsets, apps in shared_names(generated).items():
            if shown := [each for each in appsets if fleet.appset(instance, *each)]:
                sees_all = fleet.sees_everything(instance)
                named = [app for app in apps if sees_all or fleet.app(instance, shown[0].namespace, app)]
                finding = clash_finding(shown, len(shown) < len(appsets), named).finding
                also = tuple(str(Subject(APPLICATION_SET.kind, *each)) for each in shown[1:])
                yield FleetFinding(instance, finding, also_about=also)
