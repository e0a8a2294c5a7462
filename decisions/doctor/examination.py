"""Runs all chain checks on one snapshot, so that one broken link gives one finding."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from decisions import ocm
from decisions.appset.generators.decision_resources import (
    decision_generators,
    is_templated,
    named_kinds,
    selects_any,
    served_versions,
)
from decisions.appset.policy import SyncPolicy
from decisions.base.snapshot import Snapshot, changed_names, changed_versions
from decisions.doctor import fixes
from decisions.doctor.diagnosis import Diagnosis
from decisions.doctor.generators import APPSET_ERROR, APPSET_ERROR_OUTDATED, GeneratorCheck
from decisions.doctor.permissions import ControllerRights
from decisions.doctor.placements import diagnose_outage, diagnose_placement
from decisions.doctor.reported_error import ReportedError, reported_error, why_mended
from decisions.ocm.engine import Scheduling
from decisions.ocm.hub import Hub, placement_of
from inventory.argocd.finding import Finding, Subject
from inventory.kube.objects import APPLICATION_SET, Object, ObjectName, dig
from inventory.wording import sentence


class Examination:
    """Diagnoses a snapshot's Placements and decision generators on demand, and caches the results."""

    def __init__(self, snapshot: Snapshot, now: datetime, earlier: "Examination | None" = None) -> None:
        """With `earlier`, it takes over the results that the changes since then cannot have altered."""
        self.snapshot = snapshot
        self.hub = Hub(snapshot, now)
        self._rights = ControllerRights(snapshot)
        self._checks: dict[ObjectName, list[GeneratorCheck]] = {}
        self._of_generator: dict[GeneratorCheck, list[Diagnosis]] = {}
        self._of_placement: dict[ObjectName, list[Diagnosis]] = {}
        self._generators: dict[ObjectName, list[Object]] = {}
        self._shared_inputs = _shared_inputs(snapshot)
        if earlier and earlier._shared_inputs == self._shared_inputs:
            self._take_over(earlier)

    def _take_over(self, earlier: "Examination") -> None:
        # The maps are copied first, since other threads may still add to them.
        edited = changed_names(earlier.snapshot, self.snapshot, APPLICATION_SET)
        decisions = changed_versions(earlier.snapshot, self.snapshot, ocm.PLACEMENT_DECISION)
        redecided = set(map(placement_of, decisions))

        def may_read_decisions(check: GeneratorCheck) -> bool:
            # The diagnosis of a broken chain looks through all decisions for the one that was meant.
            is_sound = not check.result.faults and earlier._of_generator.get(check) == []
            return not is_sound or not redecided.isdisjoint(check.placements) or selects_any(check.generator, decisions)

        self._of_placement = {name: each for name, each in dict(earlier._of_placement).items() if name not in redecided}
        self._generators = {name: each for name, each in dict(earlier._generators).items() if name not in edited}
        self._checks = {
            name: checks
            for name, checks in dict(earlier._checks).items()
            if name not in edited and not (decisions and any(map(may_read_decisions, checks)))
        }
        for checks in self._checks.values():
            for check in checks:
                # They tell it the same as the old ones, which would otherwise stay in memory.
                check.hub, check.snapshot, check.rights = self.hub, self.snapshot, self._rights
                if check in earlier._of_generator:
                    self._of_generator[check] = earlier._of_generator[check]

    @cached_property
    def schedulings(self) -> dict[ObjectName, Scheduling]:
        return {name: Scheduling(self.hub, obj) for name, obj in sorted(self.snapshot.of(ocm.PLACEMENT).items())}

    def advance_clock(self, now: datetime) -> None:
        """Moves the clock on. Expired tolerations and scores change reasons, but no finding."""
        self.hub.now = now
        vars(self).pop("schedulings", None)

    @cached_property
    def generators(self) -> dict[ObjectName, list[Object]]:
        """The decision generators of each ApplicationSet that has any."""
        appsets = self.snapshot.of(APPLICATION_SET)
        for name in appsets.keys() - self._generators.keys():
            self._generators[name] = decision_generators(appsets[name])
        return {name: generators for name, generators in sorted(self._generators.items()) if generators}

    def _scheduling(self, name: ObjectName) -> Scheduling | None:
        placement = self.snapshot.get(ocm.PLACEMENT, *name)
        return Scheduling(self.hub, placement) if placement else None

    def checks(self, appset: ObjectName) -> list[GeneratorCheck]:
        """Gives a check for each of the ApplicationSet's decision generators that is not templated."""
        if appset not in self._checks:
            obj = self.snapshot.of(APPLICATION_SET)[appset]
            deletes = SyncPolicy.of(obj["spec"], self.snapshot.argo).deletes
            self._checks[appset] = [
                GeneratorCheck(self.hub, self._rights, obj, generator, deletes)
                for generator in decision_generators(obj)
                if not is_templated(generator)
            ]
        return self._checks[appset]

    def of_placement(self, name: ObjectName) -> list[Diagnosis]:
        if name not in self._of_placement:
            scheduling = self._scheduling(name)
            self._of_placement[name] = diagnose_placement(scheduling) if scheduling else []
        return self._of_placement[name]

    def of_generator(self, check: GeneratorCheck) -> list[Diagnosis]:
        """What is wrong anywhere on the generator's chain, its Placements included."""
        if check not in self._of_generator:
            self._of_generator[check] = self._diagnose_generator(check)
        return self._of_generator[check]

    def _diagnose_generator(self, check: GeneratorCheck) -> list[Diagnosis]:
        upstream = [each for name in check.placements for each in self.of_placement(name)]
        found = [*upstream, *check.diagnoses(placement_is_broken=bool(upstream))]
        # A chain that is already broken has no Applications for an outage to take.
        if check.deletes and not upstream and check.result.params:
            schedulings = filter(None, map(self._scheduling, check.placements))
            found += filter(None, map(diagnose_outage, schedulings))
        return found

    def of_appset(self, name: ObjectName) -> list[Diagnosis]:
        return _distinct([each for check in self.checks(name) for each in self.of_generator(check)])

    @cached_property
    def diagnoses(self) -> list[Diagnosis]:
        found = [each for name in self.generators for each in self.of_appset(name)]
        placements = sorted(self.snapshot.of(ocm.PLACEMENT))
        return _distinct(found + [each for name in placements for each in self.of_placement(name)])

    def reported_error(self, name: ObjectName) -> ReportedError | None:
        """The error in the ApplicationSet's status, with what shows that it is out of date."""
        error = reported_error(self.snapshot.of(APPLICATION_SET)[name])
        if error is None or len(self.checks(name)) < len(self.generators.get(name, ())):
            return error
        return replace(error, mended=why_mended(error.message, self.checks(name), self._rights))

    def unexplained_errors(self, explained: Collection[Subject] = ()) -> list[Finding]:
        """Reports controller errors that no check explains. `explained` are those that others have."""
        return [
            self._status_finding(name, error)
            for name in sorted(self.snapshot.of(APPLICATION_SET))
            if (error := self.reported_error(name))
            and Subject(APPLICATION_SET.kind, *name) not in explained
            and all(each.finding.severity != "error" for each in self.of_appset(name))
        ]

    def _status_finding(self, appset: ObjectName, error: ReportedError) -> Finding:
        renewal = "The controller tries again every three minutes"
        renewal += ", but an import does not follow it." if self.snapshot.imported else "."
        if error.mended:
            code, effect = APPSET_ERROR_OUTDATED, f"That is out of date, since {error.mended}."
            comment = "import it again once the error is gone" if self.snapshot.imported else "see that the error goes"
        else:
            code, comment = APPSET_ERROR, ""
            effect = "Argo CD changes none of its Applications or, if only some are invalid, leaves those as they are."
        rest = f"{effect} {sentence(error.age)} {renewal}"
        return Finding(
            code,
            Subject(APPLICATION_SET.kind, *appset),
            f"The ApplicationSet controller reports: {error.message.rstrip('.')}. {rest}",
            fixes.kubectl_on("describe", APPLICATION_SET, appset, comment=comment),
            # The controller's text can name any app, project or cluster.
            guarded_message=f"The ApplicationSet controller reports an error. {rest}",
        )


def _shared_inputs(snapshot: Snapshot) -> object:
    """A stamp for all that a diagnosis reads beside its own ApplicationSet and the PlacementDecisions.

    ManagedClusters and their scores change all day, and of those it reads only the names and the addresses.
    """
    volatile = {APPLICATION_SET, ocm.MANAGED_CLUSTER, ocm.ADD_ON_SCORE} - named_kinds(snapshot)
    volatile.add(ocm.PLACEMENT_DECISION)
    steady = {kind: None if kind in volatile else objects for kind, objects in snapshot.objects.items()}
    clusters = snapshot.of(ocm.MANAGED_CLUSTER).items()
    addresses = {name: dig(obj, "spec", "managedClusterClientConfigs") for name, obj in clusters}
    return replace(snapshot, objects={}), steady, addresses, served_versions(snapshot, ocm.PLACEMENT_DECISION)


def _distinct(diagnoses: list[Diagnosis]) -> list[Diagnosis]:
    return list({each.finding: each for each in diagnoses}.values())
