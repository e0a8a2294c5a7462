"""Builds the diagram of a decision chain, from cluster set to Application, as the viewer may see it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from decisions import ocm
from decisions.appset.generators.decision_resources import Fault
from decisions.base.errors import Unknown
from decisions.doctor.diagnosis import ChainLink, Diagnosis
from decisions.doctor.examination import Examination
from decisions.doctor.generators import APPSET_ERROR, APPSET_ERROR_OUTDATED, GeneratorCheck
from decisions.doctor.reported_error import ReportedError
from decisions.lists.decisions import DecidingAppSet, name_forms
from decisions.ocm.engine import Scheduling
from decisions.plan.sections import Tone
from decisions.service.decided_clusters import Decided, apps_by_place, decided_clusters
from decisions.service.visible_hubs import visible_hubs
from inventory.argocd.finding import Severity, Subject
from inventory.findings.collection import finding_rows
from inventory.findings.rows import FindingRow
from inventory.kube.objects import GroupKind, ObjectName, list_at, object_name
from inventory.kube.selectors import SelectorError
from inventory.pages.addresses import filtered
from inventory.pages.subjects import subject_url
from inventory.query.filters import Criteria
from inventory.query.fleet import Fleet
from inventory.wording import counted

_Fault = Severity | Literal[""]

_NAMES_IN_A_NODE = 3
_NAMES_IN_A_GROUP = 24
_MOST_REASONS = 6
# A cluster's state on a chain, with its words and its colour. What needs a look comes first.
ClusterState = Literal["unregistered", "decided", "unseen", "left", "deployed", "selected", "out"]
STATES: dict[ClusterState, tuple[str, Tone]] = {
    "unregistered": ("decided, but no cluster secret has the name", "bad"),
    "decided": ("decided, with no Application", "warn"),
    "unseen": ("decided, with no Application that you see", "plain"),
    "left": ("not decided, but an Application is there", "warn"),
    "deployed": ("decided, with an Application", "good"),
    "selected": ("decided", "good"),
    "out": ("not decided", "plain"),
}


@dataclass
class DiagramNode:
    title: str
    figure: str  # the one number that matters here
    names: list[str] = field(default_factory=list)
    url: str = ""
    fault: _Fault = ""
    links: dict[str, str] = field(default_factory=dict)  # the pages of those names that have one

    @property
    def shown_names(self) -> list[tuple[str, str]]:
        return [(name, self.links.get(name, "")) for name in self.names[:_NAMES_IN_A_NODE]]

    @property
    def more(self) -> int:
        return max(len(self.names) - _NAMES_IN_A_NODE, 0)


class ClusterGroup(NamedTuple):
    """Clusters that share their state and its reason."""

    label: str
    tone: Tone
    names: list[str]

    @property
    def first(self) -> list[str]:
        return self.names[:_NAMES_IN_A_GROUP]

    @property
    def rest(self) -> list[str]:
        return self.names[_NAMES_IN_A_GROUP:]


class BarSegment(NamedTuple):
    """A stretch of the bar; `left` and `width` are percentages."""

    label: str
    tone: Tone
    size: int
    left: str
    width: str


class Chain:
    """The chain of one decision generator or, with no `check`, of a Placement that no generator reads."""

    def __init__(
        self,
        fleet: Fleet,
        instance: str,
        examination: Examination,
        check: GeneratorCheck | None,
        placement: ObjectName | None = None,
    ) -> None:
        self.fleet, self.instance, self.check = fleet, instance, check
        self.examination = examination
        self.sees_hub = fleet.access[instance].sees_all_clusters
        self.appset = object_name(check.appset) if check else None
        self.placements = check.placements if check else [placement] if placement else []

    @cached_property
    def schedulings(self) -> list[Scheduling]:
        known = self.examination.schedulings if self.sees_hub else {}
        return [known[name] for name in self.placements if name in known]

    @cached_property
    def diagnoses(self) -> list[Diagnosis]:
        if self.check:
            return self.examination.of_generator(self.check)
        return self.examination.of_placement(self.placements[0])

    def _fault(self, *links: ChainLink) -> _Fault:
        return min((each.finding.severity for each in self.diagnoses if each.link in links), default="")

    @cached_property
    def reported_error(self) -> ReportedError | None:
        return self.examination.reported_error(self.appset) if self.appset else None

    @property
    def fault(self) -> _Fault:
        found = self._fault(*ChainLink)
        if not self.reported_error:
            return found
        return found or "warning" if self.reported_error.mended else "error"

    @property
    def condition(self) -> tuple[str, Tone]:
        """The chain's state in a word, with its colour."""
        if self.reported_error and self.reported_error.mended and not self._fault(*ChainLink):
            return "mended, not yet confirmed", "warn"
        if self.fault:
            return ("broken", "bad") if self.fault == "error" else ("at risk", "warn")
        if not self.check:
            return "no ApplicationSet that you see reads it", "plain"
        return ("unknown", "plain") if self.unknown else ("working", "good")

    @cached_property
    def url(self) -> str:
        own = {"appset": str(self.appset)} if self.appset else {"placement": str(self.placements[0])}
        return filtered("decisions", instance=self.instance, **own)

    @cached_property
    def findings(self) -> list[FindingRow]:
        """The chain's findings, taken from the viewer's own list so that they are worded for that viewer."""
        own = {(each.finding.code, str(each.finding.subject)) for each in self.diagnoses}
        own |= {(code, f"ApplicationSet/{self.appset}") for code in (APPSET_ERROR, APPSET_ERROR_OUTDATED)}
        rows = finding_rows(self.fleet) if self.fault else []
        return [row for row in rows if row["instance"] == self.instance and (row["code"], row["object"]) in own]

    @cached_property
    def decided(self) -> dict[str, Decided]:
        found = decided_clusters(self.fleet, self.instance, self.check) if self.check else ()
        return {each.decision.cluster: each for each in found}

    @cached_property
    def differences(self) -> list[str]:
        return [name for each in self.schedulings for name in each.disagreements()]

    @property
    def unknown(self) -> Unknown | None:
        return self.check.result.unknown if self.check else None

    @cached_property
    def nodes(self) -> list[DiagramNode]:
        return [*self._hub_nodes(), *self._argo_nodes()]

    def _hub_nodes(self) -> Iterator[DiagramNode]:
        if self.placements and not self.sees_hub:
            fault = self._fault(ChainLink.CLUSTER_SET, ChainLink.BINDING, ChainLink.PLACEMENT)
            yield DiagramNode("Sets and Placement", "hidden", ["needs the right to all clusters"], fault=fault)
        if not self.schedulings:
            return
        hub, first = self.examination.hub, self.schedulings[0]
        bound = sorted({name for each in self.schedulings for name in hub.eligible_sets(each.placement)})
        named = sorted(
            {*bound, *(name for each in self.schedulings for name in list_at(each.placement, "spec", "clusterSets"))}
        )
        selected = frozenset().union(*(each.real for each in self.schedulings))
        is_known = not hub.missing_input(first.name)
        links = {name: self._url_of(ocm.CLUSTER_SET, ObjectName("", name)) for name in named}
        sets_url = links[named[0]] if len(named) == 1 else filtered("clustersets", instance=self.instance)
        try:
            figure = counted(len(frozenset().union(*map(hub.members, named))), "cluster") if is_known else "unknown"
        except SelectorError:
            figure = "invalid"
        yield DiagramNode("Cluster set", figure, named, sets_url, self._fault(ChainLink.CLUSTER_SET), links)
        figure = f"{len(bound)} of {len(named)} bound" if is_known or bound else "unknown"
        yield DiagramNode("Binding", figure, [f"to {first.name.namespace}"], sets_url, self._fault(ChainLink.BINDING))
        links = {each.name.name: self._url_of(ocm.PLACEMENT, each.name) for each in self.schedulings}
        url = links[first.name.name] if len(links) == 1 else filtered("placements", instance=self.instance)
        fault = self._fault(ChainLink.PLACEMENT)
        yield DiagramNode("Placement", f"{len(selected):,} selected", list(links), url, fault, links)

    def _url_of(self, kind: GroupKind, name: ObjectName) -> str:
        return subject_url(self.fleet, self.instance, Subject(kind.kind, *name))

    def _argo_nodes(self) -> Iterator[DiagramNode]:
        check, appset = self.check, self.appset
        if not check or not appset:
            names = [object_name(each).name for each in self.examination.hub.real.objects.get(self.placements[0], [])]
            yield DiagramNode(ocm.PLACEMENT_DECISION.kind, counted(len(names), "object"), names)
            return
        result, decided = check.result, self.decided.values()
        url = filtered("decided", instance=self.instance, appset=str(appset))
        # A viewer who may not get every cluster learns only of the objects that name theirs.
        sources = result.objects if self.sees_hub else [each.decision.source for each in decided]
        names = list(dict.fromkeys(object_name(each).name for each in sources))
        is_unread = result.unknown or (result.faults and not result.objects and Fault.NO_OBJECT not in result.faults)
        figure = "not read" if is_unread else f"{len(decided):,} decided" if result.objects else "missing"
        yield DiagramNode(
            result.kind.kind if result.kind else "Decision", figure, names, url, self._fault(ChainLink.DECISION)
        )
        fault = self._fault(ChainLink.GENERATOR)
        figure = "fails" if result.error or fault == "error" else "unknown" if result.unknown else "works"
        yield DiagramNode("ConfigMap", figure, [check.config_map.name], fault=fault)
        matched = sum(each.decision.server is not None for each in decided)
        figure = "unknown" if result.unknown else f"{matched:,} of {len(decided):,} match"
        yield DiagramNode("Cluster secret", figure, url=url, fault=self._fault(ChainLink.SECRET))
        apps = sum(map(len, apps_by_place(self.fleet, self.instance, appset).values()))
        url = filtered("applications", instance=self.instance, appset=str(appset))
        is_unexplained = self.fault == "error" and self._fault(*ChainLink) != "error"
        yield DiagramNode("Application", counted(apps, "app"), url=url, fault="error" if is_unexplained else "")

    @cached_property
    def _states(self) -> dict[ClusterState, list[str]]:
        states: dict[str, ClusterState] = {name: "out" for each in self.schedulings for name in each.candidates}
        if not self.check:
            states.update((name, "selected") for each in self.schedulings for name in each.real)
        elif self.check.is_only_generator and not self.unknown:
            apps = apps_by_place(self.fleet, self.instance, object_name(self.check.appset))
            decided = {each.decision.server for each in self.decided.values()}
            states.update((place.name, "left") for place in apps if place.server not in decided)
        no_app: ClusterState = "decided" if self.fleet.sees_all_apps(self.instance) else "unseen"
        for name, each in self.decided.items():
            if each.decision.server is None:
                states[name] = "selected" if self.unknown else "unregistered"
            else:
                states[name] = "deployed" if each.apps else no_app
        names: dict[ClusterState, list[str]] = {state: [] for state in STATES}
        for name, state in sorted(states.items()):
            names[state].append(name)
        return {state: members for state, members in names.items() if members}

    @cached_property
    def shares(self) -> list[BarSegment]:
        """The segments of the bar. A rare state is drawn a little wider, so that one cluster of 500 shows."""
        least = sum(map(len, self._states.values())) / 60
        weights = {state: max(len(names), least) for state, names in self._states.items()}
        shares, left = [], 0.0
        for state, weight in weights.items():
            width = 100 * weight / sum(weights.values())
            shares.append(BarSegment(*STATES[state], len(self._states[state]), f"{left:.2f}", f"{width:.2f}"))
            left += width
        return shares

    @property
    def groups(self) -> list[ClusterGroup]:
        by_reason: dict[str, list[str]] = defaultdict(list)
        for name in self._states.get("out", []):
            own = next(each for each in self.schedulings if name in each.candidates)
            by_reason[own.main_obstacle(name)].append(name)
        common = sorted(by_reason.items(), key=lambda each: -len(each[1]))
        others = sorted(name for _, names in common[_MOST_REASONS:] for name in names)
        return [
            *(ClusterGroup(*STATES[state], names) for state, names in self._states.items() if state != "out"),
            *(ClusterGroup(f"not decided: {reason}", "plain", names) for reason, names in common[:_MOST_REASONS]),
            *([ClusterGroup("not decided, for other reasons", "plain", others)] if others else []),
        ]


def chains_in_scope(fleet: Fleet, appsets: list[DecidingAppSet], criteria: Criteria) -> list[Chain]:
    """Lists the chains, broken ones first. Unread Placements are included unless ApplicationSets are asked for."""
    chains = [Chain(fleet, each.instance, each.examination, check) for each in appsets for check in each.checks]
    read = {(chain.instance, name) for chain in chains for name in chain.placements}
    if "appset" not in criteria.names():
        chains += [
            Chain(fleet, instance, examination, None, name)
            for instance, examination in visible_hubs(fleet, criteria)
            for name in examination.schedulings
            if (instance, name) not in read
        ]
    if "placement" in criteria.names():
        chains = [each for each in chains if criteria.keeps({"placement": name_forms(each.placements)})]
    if "config_map" in criteria.names():
        chains = [each for each in chains if each.check and criteria.keeps({"config_map": each.check.config_map.name})]
    return sorted(chains, key=lambda chain: chain.fault or "z")
