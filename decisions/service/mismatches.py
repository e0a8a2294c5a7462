"""The finding for an ApplicationSet whose Applications argoview does not reproduce."""

from collections.abc import Iterator

from decisions.appset.findings import explains_outcome
from decisions.appset.reproduction import Present
from decisions.service.broken_links import examination_of
from decisions.service.live_applications import StoredApplications
from decisions.service.rights import visibility_of
from decisions.service.stored_state import snapshot_of
from decisions.service.template_findings import checked_appsets
from inventory.argocd.finding import Finding, Subject, finding_code
from inventory.findings.registry import FleetFinding, fleet_check
from inventory.kube.objects import APPLICATION, APPLICATION_SET, dig
from inventory.query.fleet import Fleet

APPSET_MISMATCH = finding_code("appset-mismatch", "warning")


@fleet_check
def mismatches(fleet: Fleet) -> Iterator[FleetFinding]:
    for instance, view in fleet.instances.items():
        snapshot, access = snapshot_of(view), visibility_of(fleet, instance)
        if APPLICATION in snapshot.never_read:
            continue  # there is no present to compare with
        present = Present(snapshot, StoredApplications(fleet, instance), access)
        for name, checked in checked_appsets(view).items():
            appset = fleet.appset(instance, *name)
            if not appset or not checked.prediction or dig(appset, "metadata", "deletionTimestamp"):
                continue
            discrepancies = present.compare(name, checked.prediction).discrepancies
            # One mistake gives one finding, and another already says why the Applications are not as generated.
            others = (
                (*checked.findings, *(each.finding for each in examination_of(view).of_appset(name)))
                if discrepancies
                else ()
            )
            if any(map(explains_outcome, others)):
                continue
            for cause, remedy in discrepancies:
                message = (
                    f"argoview cannot predict {name.name}: {cause}. A change that reaches it is judged as unknown."
                )
                yield FleetFinding(
                    instance, Finding(APPSET_MISMATCH, Subject(APPLICATION_SET.kind, *name), message, remedy)
                )
