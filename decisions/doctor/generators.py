"""Findings about one clusterDecisionResource generator of one ApplicationSet."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property

from decisions import ocm
from decisions.appset.generators.decision_resources import (
    GENERATOR_KEY,
    OCM_DUCK_TYPE,
    Fault,
    known_plurals,
    read_decisions_leniently,
    selected_objects,
    selection_of,
    served_versions,
)
from decisions.doctor import fixes
from decisions.doctor.diagnosis import ChainLink, Diagnosis
from decisions.doctor.permissions import STOCK_ACCOUNT, ControllerRights
from decisions.doctor.reported_error import ACCOUNT, reported_error
from decisions.ocm.hub import Hub, placement_of
from inventory.argocd.finding import Finding, Subject, finding_code
from inventory.kube.objects import (
    APPLICATION_SET,
    CONFIG_MAP,
    SECRET,
    GroupKind,
    Object,
    ObjectName,
    dig,
    list_at,
    map_at,
    object_name,
    text_at,
)
from inventory.wording import NAMED_AT_MOST, listed

APPSET_ERROR = finding_code("appset-error", "error")
APPSET_ERROR_OUTDATED = finding_code("appset-error-outdated", "warning")
DECISION_CONFIGMAP_MISSING = finding_code("decision-configmap-missing", "error")
DECISION_KIND_NOT_RESOURCE = finding_code("decision-kind-not-resource", "error")
DECISION_RESOURCE_MISSING = finding_code("decision-resource-missing", "error")
DECISION_FORBIDDEN = finding_code("decision-forbidden", "error")
DECISION_NAMESPACE = finding_code("decision-namespace", "error")
DECISION_LIST_KEY = finding_code("decision-list-key", "error")
DECISION_MATCH_KEY = finding_code("decision-match-key", "error")
DECISION_EMPTY = finding_code("decision-empty", "warning")
DECISION_CLUSTER_UNKNOWN = finding_code("decision-cluster-unknown", "warning")
DECISION_SPLIT = finding_code("decision-split", "warning")

_SIG_DECISION = GroupKind("multicluster.x-k8s.io", "PlacementDecision")

FROZEN = "Argo CD reports an error and leaves the ApplicationSet's Applications frozen"
PANICS = "The ApplicationSet controller panics and retries without reporting it, so the Applications are frozen"


def _likeliest(written: str, choices: Iterable[str]) -> str:
    choices = sorted(choices)
    return next(iter(get_close_matches(written, choices, 1, cutoff=0)), "")


class GeneratorCheck:
    """Diagnoses one decision generator of one ApplicationSet."""

    def __init__(self, hub: Hub, rights: ControllerRights, appset: Object, generator: Object, deletes: bool) -> None:
        """`deletes`: whether the ApplicationSet's policy lets the controller delete Applications."""
        self.hub, self.snapshot, self.rights = hub, hub.snapshot, rights
        self.appset, self.generator, self.deletes = appset, generator, deletes
        self.result = read_decisions_leniently(self.snapshot, generator)
        self.duck = self.result.duck
        self.config_map = ObjectName(self.snapshot.namespace, text_at(generator, "configMapRef"))

    @cached_property
    def placements(self) -> list[ObjectName]:
        """The Placements whose decisions the generator reads or, where there are none, asks for."""
        if self.result.kind not in (ocm.PLACEMENT_DECISION, None) or self.duck.group not in (ocm.GROUP, ""):
            return []
        if self.result.objects:
            return sorted({name for name in map(placement_of, self.result.objects) if name.name})
        by_name = re.fullmatch(r"(.+)-decision-[0-9]+", text_at(self.generator, "name"))
        name = by_name[1] if by_name else text_at(self.generator, "labelSelector", "matchLabels", ocm.PLACEMENT_LABEL)
        return [ObjectName(self.snapshot.namespace, name)] if name else []

    @property
    def is_only_generator(self) -> bool:
        generators = list_at(self.appset, "spec", "generators")
        return len(generators) == 1 and dig(generators[0], GENERATOR_KEY) is self.generator

    def diagnoses(self, placement_is_broken: bool) -> Iterator[Diagnosis]:
        """Yields the generator's faults. An empty or missing decision is left to a broken Placement's finding."""
        faults = self.result.faults
        if Fault.CLUSTER_SECRET in faults:
            yield self._bad_secret()
        if Fault.NO_CONFIG_MAP in faults:
            yield self._no_config_map()
            return
        if Fault.KIND_NOT_RESOURCE in faults:
            yield self._kind_not_resource()
            if not self.result.plural:
                return
        for fault in (Fault.BAD_API_VERSION, Fault.NOT_SERVED, Fault.BAD_SELECTION):
            if fault in faults:
                yield self._bad_selection() if fault is Fault.BAD_SELECTION else self._not_served(fault)
                return
        if self.is_forbidden:
            yield self._forbidden()
        if Fault.NO_OBJECT in faults:
            if misplaced := self._misplaced():
                yield misplaced
            elif not placement_is_broken:
                yield self._no_object()
        elif self.result.objects:
            yield from self._contents(placement_is_broken)

    def _contents(self, placement_is_broken: bool) -> Iterator[Diagnosis]:
        result = self.result
        if Fault.NO_LIST in result.faults or Fault.ENTRY_NOT_MAP in result.faults:
            yield self._masked(self._bad_list())
        elif not self.duck.match_key or any(not each.cluster for each in result.decisions):
            yield self._masked(self._match_key())
        elif not result.decisions and not placement_is_broken:
            yield self._masked(self._empty())
        unknown = sorted({each.cluster for each in result.decisions if each.cluster and each.server is None})
        if unknown and SECRET not in self.snapshot.unreadable:
            yield self._unregistered(unknown)
        if split := self._split():
            yield split

    def _diagnosis(
        self, code: str, link: ChainLink, message: str, fix: str, repaired: Iterable[Object] = (), **guarded: str
    ) -> Diagnosis:
        """`guarded` are the finding's `guarded_message` and `guarded_fix`."""
        subject = Subject(APPLICATION_SET.kind, *object_name(self.appset))
        finding = Finding(code, subject, message, fix, also_about=self._objects_at(link, code), **guarded)
        return Diagnosis(finding, link, list(repaired))

    def _objects_at(self, link: ChainLink, code: str) -> tuple[Subject, ...]:
        """The stored objects at a link of the chain, to which a finding leads."""
        if code == APPSET_ERROR:
            return tuple(Subject(SECRET.kind, self.snapshot.namespace, name) for name in self.snapshot.broken_secrets)
        if link is ChainLink.GENERATOR and self.snapshot.get(CONFIG_MAP, *self.config_map):
            return (Subject(CONFIG_MAP.kind, *self.config_map),)
        placements = self.placements if link is ChainLink.DECISION else []
        return tuple(
            Subject(ocm.PLACEMENT.kind, *each) for each in placements if self.snapshot.get(ocm.PLACEMENT, *each)
        )

    def _masked(self, diagnosis: Diagnosis) -> Diagnosis:
        """Adds a wording without cluster names, which a decision object's name and keys can hold."""
        finding = diagnosis.finding
        message = self.hub.without_cluster_names(finding.message)
        if message == finding.message:
            return diagnosis
        fix = self.hub.without_cluster_names(finding.fix)
        return replace(diagnosis, finding=replace(finding, guarded_message=message, guarded_fix=fix))

    def _with_config_map(self, code: str, message: str, is_sure: bool = True, **changes: str) -> Diagnosis:
        corrected = [fixes.config_map(self.config_map, replace(self.duck, **{"kind": self.result.plural, **changes}))]
        fix = fixes.as_yaml(corrected, "" if is_sure else "check these values against the resource that you mean")
        return self._diagnosis(code, ChainLink.GENERATOR, message, fix, corrected if is_sure else [])

    def _dropped(self, what: str) -> str:
        """Words what Argo CD does when the generator yields less without an error."""
        action = f"deletes {what}" if self.deletes else f"stops managing {what}, which its policy keeps"
        if self.result.error or self.is_forbidden:
            return f"Once the generator's other error is fixed, Argo CD {action}"
        return f"Argo CD reports no error and {action}"

    @property
    def _among(self) -> str:
        return " among the objects read from files" if self.snapshot.imported else ""

    def _bad_secret(self) -> Diagnosis:
        names = self.snapshot.broken_secrets
        cause = "has a `config` that is not JSON, which fails every decision generator"
        return self._diagnosis(
            APPSET_ERROR,
            ChainLink.SECRET,
            f"Cluster secret {listed(names)} {cause}. {FROZEN}.",
            fixes.kubectl("-n", self.snapshot.namespace, "edit", "secret", *names),
            guarded_message=f"A cluster secret {cause}. {FROZEN}.",
            guarded_fix="Ask an administrator of Argo CD to repair the cluster secret.",
        )

    def _no_config_map(self) -> Diagnosis:
        objects = [fixes.config_map(self.config_map, OCM_DUCK_TYPE)]
        message = (
            f"There is no ConfigMap `{self.config_map.name}` in `{self.config_map.namespace}`{self._among}. {FROZEN}."
        )
        is_ocm = bool(self.placements)
        fix = fixes.as_yaml(objects, "" if is_ocm else "these values are OCM's; change them for another resource")
        return self._diagnosis(DECISION_CONFIGMAP_MISSING, ChainLink.GENERATOR, message, fix, objects if is_ocm else [])

    def _kind_not_resource(self) -> Diagnosis:
        duck, plural, name = self.duck, self.result.plural, self.config_map.name
        if duck.kind:
            cause = (
                f"ConfigMap `{name}` has `kind: {duck.kind}`, but Argo CD uses that value as the plural resource "
                f'name, `{plural}`, and is answered "forbidden" or "not found"'
            )
        else:
            written = (
                f"has only `resource: {duck.resource}`, which Argo CD ignores" if duck.resource else "has no `kind`"
            )
            cause = f"ConfigMap `{name}` {written}; the plural resource name belongs in `kind`"
        changes = {} if plural else {"kind": "THE-PLURAL"}
        return self._with_config_map(DECISION_KIND_NOT_RESOURCE, f"{cause}. {FROZEN}.", bool(plural), **changes)

    def _not_served(self, fault: Fault) -> Diagnosis:
        code, kind, cause = DECISION_RESOURCE_MISSING, self.result.kind, self.result.faults[fault]
        versions = served_versions(self.snapshot, kind) if kind else []
        if versions:
            message = f"The API version {cause}; that resource is in {listed(versions)}. {FROZEN}."
            return self._with_config_map(code, message, api_version=versions[-1])
        if fault is Fault.BAD_API_VERSION:
            message = f"Argo CD reads no core resource: {cause}. {FROZEN}."
            return self._with_config_map(code, message, False, api_version="GROUP/VERSION", kind=self.duck.kind)
        is_discovered = self.snapshot.api_resources.get(self.duck.api_version)
        plurals = known_plurals(self.snapshot, self.duck.group) if is_discovered else {}
        if close := get_close_matches(self.result.plural, plurals, 1, cutoff=0.8):
            return self._with_config_map(
                code, f"The API version {cause}; it has `{close[0]}`. {FROZEN}.", kind=close[0]
            )
        fix = fixes.kubectl(
            "api-resources",
            f"--api-group={self.duck.group}",
            comment="install the CRD, or name one of these in the ConfigMap",
        )
        message = f"The API version {cause}: its CRD is not installed, or not in that version. {FROZEN}."
        return self._diagnosis(code, ChainLink.DECISION, message, fix)

    def _bad_selection(self) -> Diagnosis:
        cause = self.result.faults[Fault.BAD_SELECTION]
        comment = "give clusterDecisionResource either a name or a valid, non-empty labelSelector"
        fix = fixes.kubectl_on("edit", APPLICATION_SET, object_name(self.appset), comment=comment)
        return self._diagnosis(DECISION_RESOURCE_MISSING, ChainLink.GENERATOR, f"T{cause[1:]}. {FROZEN}.", fix)

    @property
    def _reported(self) -> str:
        error = reported_error(self.appset)
        return error.message if error else ""

    @cached_property
    def is_forbidden(self) -> bool:
        group, plural = self.duck.group, self.result.plural
        may_list = self.rights.may_list(group, plural, text_at(self.generator, "name"))
        if may_list is None:  # the controller's own word, where the roles cannot be read
            return f'cannot list resource "{plural}" in API group "{group}"' in self._reported
        return not may_list

    def _forbidden(self) -> Diagnosis:
        namespace, group, plural = self.snapshot.namespace, self.duck.group, self.result.plural
        reported = ACCOUNT.search(self._reported)
        account = reported[1] if reported else next(iter(self.rights.accounts), STOCK_ACCOUNT)
        objects = fixes.list_grant(namespace, account, group, plural)
        message = (
            f"No role{self._among} lets service account `{account}` list `{plural}.{group}` in `{namespace}`. {FROZEN}."
        )
        return self._diagnosis(DECISION_FORBIDDEN, ChainLink.GENERATOR, message, fixes.as_yaml(objects), objects)

    def _misplaced(self) -> Diagnosis | None:
        kind, namespace = self.result.kind, self.snapshot.namespace
        found = selected_objects(self.snapshot, kind, selection_of(self.generator)) if kind else []
        if not kind or not found:
            return None
        elsewhere = object_name(found[0]).namespace
        found = [each for each in found if object_name(each).namespace == elsewhere]
        repaired = [fixes.moved(each, namespace) for each in found]
        placement = (
            self.snapshot.get(ocm.PLACEMENT, *placement_of(found[0])) if kind == ocm.PLACEMENT_DECISION else None
        )
        advice = f"Have whatever writes the {kind.kind} write it in `{namespace}`."
        if placement:
            copy = {key: value for key, value in fixes.moved(placement, namespace).items() if key != "status"}
            bindings = [fixes.binding(namespace, name) for name in self.hub.eligible_sets(placement)]
            fix = fixes.as_yaml([*bindings, copy], "OCM writes a Placement's decisions in the Placement's namespace")
        elif elsewhere:
            fix = fixes.as_yaml(repaired, advice)
        else:
            fix, repaired = f"Use a resource whose CRD has `scope: Namespaced`, and put it in `{namespace}`.", []
        where = f"is in `{elsewhere}`" if elsewhere else "has no namespace"
        rest = f"but Argo CD reads decisions only in its own namespace, `{namespace}`. {FROZEN}."
        return self._diagnosis(
            DECISION_NAMESPACE,
            ChainLink.DECISION,
            f"{kind.kind} {listed(object_name(each).name for each in found)} {where}, {rest}",
            fix,
            repaired,
            guarded_message=f"The {kind.kind} exists elsewhere, {rest}",
            guarded_fix=advice,
        )

    def _no_object(self) -> Diagnosis:
        namespace, cause = self.snapshot.namespace, self.result.faults[Fault.NO_OBJECT]
        fix = fixes.kubectl(
            *("-n", namespace, "get", f"{self.result.plural}.{self.duck.group}", "--show-labels"),
            comment="create it, or give the generator the name or labels of one of these",
        )
        message = f"N{cause[1:]}{self._among}. {FROZEN}."
        named = ObjectName(namespace, text_at(self.generator, "name"))
        if self.result.kind == ocm.PLACEMENT_DECISION and named in self.hub.real.objects:
            fix = self._by_label(named.name, "the name is a Placement's; its decisions have other names")
        return self._diagnosis(DECISION_RESOURCE_MISSING, ChainLink.DECISION, message, fix)

    def _by_label(self, placement: str, comment: str) -> str:
        spec = {key: value for key, value in self.generator.items() if key not in ("name", "template")}
        spec["labelSelector"] = {"matchLabels": {ocm.PLACEMENT_LABEL: placement}}
        return fixes.as_yaml([{GENERATOR_KEY: spec}], f"{comment}; write the generator so:")

    def _inspect(self, obj: Object, comment: str) -> str:
        namespace, name = object_name(obj)
        resource = f"{self.result.plural}.{self.duck.group}"
        return fixes.kubectl("-n", namespace, "get", resource, name, "-o", "yaml", comment=comment)

    def _entries(self, list_key: str) -> list[Object]:
        entries = (entry for obj in self.result.objects for entry in list_at(obj, "status", list_key))
        return [entry for entry in entries if isinstance(entry, dict)]

    def _keys_naming_clusters(self, list_key: str) -> set[str]:
        servers = self.snapshot.servers
        entries = self._entries(list_key)
        return {key for each in entries for key, value in each.items() if isinstance(value, str) and value in servers}

    def _bad_list(self) -> Diagnosis:
        code, list_key, objects = DECISION_LIST_KEY, self.duck.list_key, self.result.objects
        if Fault.NO_LIST not in self.result.faults:
            obj = next(o for o in objects if any(not isinstance(e, dict) for e in list_at(o, "status", list_key)))
            message = f"An entry of `status.{list_key}` in `{object_name(obj).name}` is null or not a map. {PANICS}."
            return self._diagnosis(code, ChainLink.DECISION, message, self._inspect(obj, "each entry must be a map"))
        obj = next(
            o for o in objects if o.get("status") not in (None, {}) and not isinstance(dig(o, "status", list_key), list)
        )
        status = map_at(obj, "status")
        has = f"its status has {listed(sorted(status))}" if status else "its status is not a map"
        message = f"`{object_name(obj).name}` has no list at `status.{list_key}`; {has}. {PANICS}."
        lists = [key for key, value in status.items() if isinstance(value, list) and key != "conditions"]
        if not lists or self._entries(list_key):
            fix = self._inspect(obj, f"its controller must write a list, even an empty one, at status.{list_key}")
            return self._diagnosis(code, ChainLink.DECISION, message, fix)
        meant = _likeliest(list_key, [key for key in lists if self._keys_naming_clusters(key)] or lists)
        return self._with_config_map(
            code, message, list_key=meant, match_key=self._meant_match_key(meant) or self.duck.match_key
        )

    def _meant_match_key(self, list_key: str) -> str:
        filled = {key for entry in self._entries(list_key) for key, value in entry.items() if value not in (None, "")}
        if self.duck.match_key in filled:
            return self.duck.match_key
        if self.result.kind == ocm.PLACEMENT_DECISION:
            return OCM_DUCK_TYPE.match_key
        return _likeliest(self.duck.match_key, self._keys_naming_clusters(list_key) or filled)

    def _match_key(self) -> Diagnosis:
        code, duck, decisions = DECISION_MATCH_KEY, self.duck, self.result.decisions
        keys = sorted({key for entry in self._entries(duck.list_key) for key in entry})
        has = f"; the entries have {listed(keys)}" if keys else ""
        lacking = [each for each in decisions if not each.cluster]
        if len(lacking) < len(decisions):
            message = (
                f"{len(lacking)} of the {len(decisions)} entries of `status.{duck.list_key}` have no "
                f"`{duck.match_key}`{has}. {self._dropped('the Applications of those entries')}."
            )
            fix = self._inspect(lacking[0].source, f"its controller must set {duck.match_key} in every entry")
            return self._diagnosis(code, ChainLink.DECISION, message, fix)
        cause = (
            f"No entry of `status.{duck.list_key}` has a value for the `matchKey`, `{duck.match_key}`"
            if duck.match_key
            else f"ConfigMap `{self.config_map.name}` has no `matchKey`"
        )
        meant = self._meant_match_key(duck.list_key)
        message = f"{cause}{has}. {self._dropped('every Application that this generator made')}."
        return self._with_config_map(code, message, bool(meant), match_key=meant or "name")

    def _empty(self) -> Diagnosis:
        obj = self.result.objects[0]
        name, key = object_name(obj).name, self.duck.list_key
        if not obj.get("status") and (isinstance(obj.get(key), list) or self.result.kind == _SIG_DECISION):
            return self._outside_status(name)
        if any(each.get("status") for each in self.result.objects):
            cause, comment = f"`{name}` selects no cluster", "see why it selects nothing"
        else:
            cause, comment = f"`{name}` has no status, so no controller has filled its list", "check its controller"
        fix = self._inspect(obj, comment)
        if self.placements:
            fix = fixes.kubectl_on("describe", ocm.PLACEMENT, self.placements[0], comment=comment)
        message = f"{cause}. {self._dropped('every Application that this generator made')}."
        return self._diagnosis(DECISION_EMPTY, ChainLink.DECISION, message, fix)

    def _outside_status(self, name: str) -> Diagnosis:
        holder = "This kind" if self.result.kind == _SIG_DECISION else "It"
        message = (
            f"`{name}` has its list at the top level. {holder} has no status, and the generator reads only "
            f"`status.{self.duck.list_key}`, so it can never read the list, however it is filled. "
            f"{self._dropped('every Application that this generator made')}."
        )
        fix = (
            "Point the generator at a resource that lists the clusters by name under `status`, such as OCM's "
            "PlacementDecision, or use a plugin generator that reads this one."
        )
        return self._diagnosis(DECISION_EMPTY, ChainLink.DECISION, message, fix)

    def _unregistered(self, names: list[str]) -> Diagnosis:
        def server_of(name: str) -> str:
            configs = list_at(self.snapshot.get(ocm.MANAGED_CLUSTER, "", name), "spec", "managedClusterClientConfigs")
            return text_at(configs[0], "url") if configs else ""

        secrets = [
            fixes.cluster_secret(self.snapshot.namespace, name, server_of(name)) for name in names[:NAMED_AT_MOST]
        ]
        effect = f"so it gets no Application. {self._dropped('any Application that it had there')}."
        return self._diagnosis(
            DECISION_CLUSTER_UNKNOWN,
            ChainLink.SECRET,
            f"No cluster secret{self._among} has the `name` of decided cluster {listed(names)}, {effect}",
            fixes.as_yaml(
                secrets, "fill in the credentials, or register it with `argocd cluster add CONTEXT --name NAME`"
            ),
            guarded_message=f"A decided cluster has no cluster secret of its name, {effect}",
            guarded_fix="Ask an administrator of Argo CD to register the cluster.",
        )

    def _split(self) -> Diagnosis | None:
        name = text_at(self.generator, "name")
        siblings = self.hub.real.objects.get(self.placements[0], []) if name and self.placements else []
        if len(siblings) < 2:
            return None
        message = (
            f"The generator reads only `{name}`, and its Placement spreads the clusters over {len(siblings)} "
            f"PlacementDecisions. {self._dropped('the Application of a cluster that moves to another of them')}."
        )
        fix = self._by_label(self.placements[0].name, "read them all")
        return self._diagnosis(DECISION_SPLIT, ChainLink.GENERATOR, message, fix)
