"""The template findings of the synced ApplicationSets. They never read git, so that a list never waits for it."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from decisions.appset.evaluate import Evaluation, evaluate
from decisions.appset.findings import template_findings
from decisions.appset.findings.clashes import clash_finding, shared_names
from decisions.appset.findings.invalid import checkable_apps
from decisions.appset.generators.context import Environment
from decisions.appset.generators.decision_resources import named_kinds, served_versions
from decisions.appset.generators.inputs import Selects
from decisions.appset.generators.registry import inputs_of
from decisions.appset.model import AppSet
from decisions.appset.overrides import replicas_of
from decisions.appset.reproduction import Prediction
from decisions.appset.validity import validator_for
from decisions.base.errors import ArgoError
from decisions.base.snapshot import Snapshot, changed_versions
from decisions.service.stored_state import snapshot_of
from inventory.argocd.finding import Finding, Subject
from inventory.argocd.validator import Validator
from inventory.findings.registry import FleetFinding, instance_check, object_check
from inventory.index.instances import InstanceMemo, InstanceView
from inventory.kube.objects import (
    APP_PROJECT,
    APPLICATION_SET,
    CONFIG_MAP,
    SECRET,
    Object,
    ObjectName,
)
from inventory.query.fleet import Fleet


class CheckedAppSet(NamedTuple):
    spec: Object
    decisions: list[Selects]  # of each generator that reads decision objects
    findings: list[Finding]
    with_replicas: Evaluation | None  # kept, since their targets depend on the live Applications
    prediction: Prediction | None = None
    invalid_apps: tuple[Object, ...] = ()  # generated ones that the application controller would refuse


class _Checked(NamedTuple):
    snapshot: Snapshot
    shared_inputs: object
    appsets: dict[ObjectName, CheckedAppSet]


_checked: InstanceMemo[_Checked] = InstanceMemo()
_shared_names: InstanceMemo[dict[tuple[ObjectName, ...], list[str]]] = InstanceMemo()


def _check(appset: Object, environment: Environment, validator: Validator) -> CheckedAppSet:
    decisions = [each.decisions for each in inputs_of(appset) if each.decisions]
    try:
        evaluation = evaluate(AppSet.read(appset), environment)
    except ArgoError:
        return CheckedAppSet(appset["spec"], decisions, [], None)
    findings = [each.finding for each in template_findings(evaluation)]
    has_replicas = any(replicas_of(app.application) for app in evaluation.valid.values())
    invalid = tuple(filter(validator.all_reasons, checkable_apps(evaluation)))
    return CheckedAppSet(
        appset["spec"], decisions, findings, evaluation if has_replicas else None, Prediction.of(evaluation), invalid
    )


def _check_all(snapshot: Snapshot, earlier: _Checked | None) -> _Checked:
    """Evaluates the ApplicationSets whose spec or decisions changed, or all if an input that they share did."""
    kinds = named_kinds(snapshot)
    shared_inputs = (
        [snapshot.of(kind) for kind in (APP_PROJECT, CONFIG_MAP, SECRET)],
        {kind: served_versions(snapshot, kind) for kind in kinds},
        (snapshot.argo, snapshot.imported, snapshot.unreadable, snapshot.never_read, snapshot.api_resources),
    )
    known, changed = {}, []
    if earlier and earlier.shared_inputs == shared_inputs:
        known = earlier.appsets
        changed = [obj for kind in kinds for obj in changed_versions(earlier.snapshot, snapshot, kind)]
    environment = Environment(snapshot)
    current, validator = {}, validator_for(environment)
    for name, appset in snapshot.of(APPLICATION_SET).items():
        found = known.get(name)
        if (
            found is None
            or (found.spec is not appset["spec"] and found.spec != appset["spec"])
            or (changed and any(selects(changed) for selects in found.decisions))
        ):
            found = _check(appset, environment, validator)
        current[name] = found
    return _Checked(snapshot, shared_inputs, current)


def checked_appsets(instance: InstanceView) -> dict[ObjectName, CheckedAppSet]:
    """Gives each ApplicationSet's result, which is the same object until it is evaluated again."""
    stamp = (instance.contents, instance.facts)
    return _checked.update(instance, stamp, partial(_check_all, snapshot_of(instance))).appsets


@object_check
def template_findings_of(instance: InstanceView) -> list[Finding]:
    return [finding for each in checked_appsets(instance).values() for finding in each.findings]


@instance_check
def name_clashes(fleet: Fleet, view: InstanceView) -> Iterator[FleetFinding]:
    instance = view.name
    generated = {name: each.prediction.valid for name, each in checked_appsets(view).items() if each.prediction}
    for appsets, apps in _shared_names.get(view, generated, lambda: shared_names(generated)).items():
        if shown := [each for each in appsets if fleet.appset(instance, *each)]:
            sees_all = fleet.sees_everything(instance)
            named = [app for app in apps if sees_all or fleet.app(instance, shown[0].namespace, app)]
            finding = clash_finding(shown, len(shown) < len(appsets), named).finding
            also = tuple(str(Subject(APPLICATION_SET.kind, *each)) for each in shown[1:])
            yield FleetFinding(instance, finding, also_about=also)
