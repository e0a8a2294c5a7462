"""The template findings of the synced ApplicationSets. They read no git and ask no service, so no list waits."""

from collections.abc import Iterator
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
from inventory.caching import remembered
from inventory.findings.registry import FleetFinding, instance_check
from inventory.index.instances import InstanceView
from inventory.kube.objects import APP_PROJECT, APPLICATION_SET, CONFIG_MAP, SECRET, Object, ObjectName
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
    generated: dict[ObjectName, frozenset[str]]
    clashes: dict[tuple[ObjectName, ...], list[str]]  # the names that several ApplicationSets generate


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


@remembered(lambda instance: instance.objects_stamp)
def _check_all(instance: InstanceView, earlier: _Checked | None = None) -> _Checked:
    """Evaluates the ApplicationSets whose spec or decisions changed, or all if an input that they share did."""
    snapshot = snapshot_of(instance)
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
    generated = {name: each.prediction.valid for name, each in current.items() if each.prediction}
    clashes = earlier.clashes if earlier and earlier.generated == generated else shared_names(generated)
    return _Checked(snapshot, shared_inputs, current, generated, clashes)


def checked_appsets(instance: InstanceView) -> dict[ObjectName, CheckedAppSet]:
    """Gives each ApplicationSet's result, which is the same object until it is evaluated again."""
    return _check_all(instance).appsets


def template_findings_of(instance: InstanceView) -> list[Finding]:
    return [finding for each in checked_appsets(instance).values() for finding in each.findings]


@instance_check
def name_clashes(fleet: Fleet, view: InstanceView) -> Iterator[FleetFinding]:
    instance = view.name
    for appsets, apps in _check_all(view).clashes.items():
        if shown := [each for each in appsets if fleet.appset(instance, *each)]:
            sees_all = fleet.sees_everything(instance)
            named = [app for app in apps if sees_all or fleet.app(instance, shown[0].namespace, app)]
            finding = clash_finding(shown, len(shown) < len(appsets), named).finding
            also = tuple(str(Subject(APPLICATION_SET.kind, *each)) for each in shown[1:])
            yield FleetFinding(instance, finding, also_about=also)
