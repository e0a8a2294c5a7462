"""The findings that compare an ApplicationSet with the stored Applications.

After a change, only those ApplicationSets are compared again that changed, or that own or name a changed Application.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from decisions.appset.findings import explains_outcome
from decisions.appset.findings.invalid import invalid_findings
from decisions.appset.findings.replicas import live_replica_findings
from decisions.appset.generators.context import Environment
from decisions.appset.reproduction import Discrepancy, Reproduction
from decisions.appset.validity import validator_for
from decisions.service.broken_links import examination_of
from decisions.service.live_applications import StoredApplications
from decisions.service.rights import visibility_of
from decisions.service.stored_state import snapshot_of
from decisions.service.template_findings import CheckedAppSet, checked_appsets
from inventory.argocd.finding import Finding, Subject, finding_code
from inventory.argocd.validator import Validator
from inventory.caching import remembered
from inventory.findings.registry import VIEWERS_KEPT, FleetFinding, instance_check
from inventory.index.columns import Ints
from inventory.index.instances import InstanceView
from inventory.kube.objects import APPLICATION, APPLICATION_SET, Object, ObjectName, dig, list_at, object_name
from inventory.query.fleet import Fleet

APPSET_MISMATCH = finding_code("appset-mismatch", "warning")


class _Compared(NamedTuple):
    appset: Object
    checked: CheckedAppSet
    named_apps: frozenset[str]
    discrepancies: list[Discrepancy]
    findings: list[Finding]


class _Comparisons(NamedTuple):
    shared_inputs: object
    slots: Ints
    claimed_apps: Mapping[tuple[str, str], str]
    appsets: dict[ObjectName, _Compared]


def _named_apps(appset: Object, checked: CheckedAppSet) -> frozenset[str]:
    """The Applications that it generates or that its status lists."""
    valid = checked.prediction.valid if checked.prediction else frozenset()
    others = {each["name"] for each in list_at(appset, "status", "resources")}
    others.update(object_name(app).name for app in checked.invalid_apps)
    return valid if others <= valid else valid | others


def _discrepancies(
    present: Reproduction, name: ObjectName, appset: Object, checked: CheckedAppSet
) -> list[Discrepancy]:
    has_present = APPLICATION not in present.snapshot.never_read
    if not has_present or not checked.prediction or dig(appset, "metadata", "deletionTimestamp"):
        return []
    return present.compare(name, checked.prediction).discrepancies


def _findings(present: Reproduction, validator: Validator, name: ObjectName, checked: CheckedAppSet) -> list[Finding]:
    """Finds replicas without a target, and invalid Applications to come. A stored one has its own finding."""
    access, summaries = present.access, present.live.summaries
    found = live_replica_findings(checked.with_replicas, present.live, access) if checked.with_replicas else []

    def is_shown_as_stored(app: Object) -> bool:
        summary = summaries.get(object_name(app))
        return summary is not None and access.application({**app, "spec": {"project": summary.project}})

    to_come = [app for app in checked.invalid_apps if access.application(app) and not is_shown_as_stored(app)]
    found += invalid_findings(Subject(APPLICATION_SET.kind, *name), to_come, validator.all_reasons)
    return [each.finding for each in found]


def _untouched(fleet: Fleet, view: InstanceView, slots: Ints, earlier: _Comparisons) -> dict[ObjectName, _Compared]:
    """Keeps the comparisons of the ApplicationSets that neither own nor name a changed Application."""
    entries = map(fleet.frame.entries.__getitem__, np.setxor1d(slots, earlier.slots, assume_unique=True).tolist())
    changed = [(entry.name, entry.outline["appset"]) for entry in entries]
    if (claimed := view.contents.claimed_apps) is not earlier.claimed_apps:
        changed += [(app, owner) for (_, app), owner in claimed.items() ^ earlier.claimed_apps.items()]
    apps, owners = {app for app, _ in changed}, {owner for _, owner in changed}
    return {
        name: each
        for name, each in earlier.appsets.items()
        if name.name not in owners and apps.isdisjoint(each.named_apps)
    }


@remembered(
    lambda view, fleet: (view.stamp, fleet.access[view.name].rights),
    key=lambda _, fleet: fleet.viewer,
    size=VIEWERS_KEPT,
)
def _compare_all(view: InstanceView, fleet: Fleet, earlier: _Comparisons | None = None) -> _Comparisons:
    live, access, checked = StoredApplications(fleet, view.name), fleet.access[view.name], checked_appsets(view)
    # A changed project, cluster or setting gives each ApplicationSet another `CheckedAppSet`.
    shared_inputs = (fleet.frame.table_id, view.facts, access.rights, view.row.imported and live.may_lack_owners)
    known = _untouched(fleet, view, live.slots, earlier) if earlier and earlier.shared_inputs == shared_inputs else {}
    current, outdated = {}, {}
    for name, appset in access.appsets.items():
        if (each := known.get(name)) and each.appset is appset and each.checked is checked[name]:
            current[name] = each
        else:
            outdated[name] = appset, _named_apps(appset, checked[name])
    if outdated:
        some = live.narrowed((name.name for name in outdated), (app for _, apps in outdated.values() for app in apps))
        present = Reproduction(snapshot_of(view), some, visibility_of(fleet, view.name))
        validator = validator_for(Environment(present.snapshot, access=present.access))
        for name, (appset, apps) in outdated.items():
            discrepancies = _discrepancies(present, name, appset, checked[name])
            findings = _findings(present, validator, name, checked[name])
            current[name] = _Compared(appset, checked[name], apps, discrepancies, findings)
    return _Comparisons(shared_inputs, live.slots, view.contents.claimed_apps, current)


def _mismatches(view: InstanceView, name: ObjectName, compared: _Compared) -> Iterator[Finding]:
    others = (*compared.checked.findings, *(each.finding for each in examination_of(view).of_appset(name)))
    # One mistake gives one finding, and another already says why the Applications are not as generated.
    if not any(map(explains_outcome, others)):
        for cause, remedy in compared.discrepancies:
            message = f"argoview cannot predict {name.name}: {cause}. A change that reaches it is judged as unknown."
            yield Finding(APPSET_MISMATCH, Subject(APPLICATION_SET.kind, *name), message, remedy)


@instance_check
def live_findings(fleet: Fleet, view: InstanceView) -> Iterator[FleetFinding]:
    if not fleet.access[view.name].appsets:
        return
    for name, each in _compare_all(view, fleet).appsets.items():
        for finding in [*each.findings, *_mismatches(view, name, each)] if each.discrepancies else each.findings:
            yield FleetFinding(view.name, finding)
