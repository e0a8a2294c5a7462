"""Checks that argoview has what it needs of each instance, and says how to give it what it lacks."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from django.conf import settings

from decisions import ocm
from decisions.appset.generators.decision_resources import decision_generators
from decisions.base.errors import Unknown
from decisions.drift.pending import SET_THE_API
from decisions.render.installed import InstalledPrograms
from decisions.service.argocd_api import facts_reader
from decisions.service.rendering import why_not_rendering
from inventory.argocd.bundled import PROGRAMS, possible_versions
from inventory.argocd.settings import PARAMS_CONFIG_MAP, RBAC_CONFIG_MAP
from inventory.argocd.versions import HOW_TO_SET_VERSION
from inventory.folders import programs_folder
from inventory.index.instances import InstanceView
from inventory.kube.objects import CONFIG_MAP, SECRET
from inventory.query.access import policy_of
from inventory.query.fleet import Fleet
from inventory.query.instance_states import sync_error
from inventory.wording import counted, sentence

# `off` is a feature that the operator has not turned on.
SetupState = Literal["missing", "off", "works"]
_RULE = re.compile(r"[;:] grant it with this rule in (?P<role>[^:]+): (?P<rule>\{.*\})")


class SetupCheck(NamedTuple):
    check: str
    state: SetupState
    message: str
    fix: str = ""


def _import(view: InstanceView, objects: str) -> str:
    return f"kubectl get {objects} -n {view.namespace} -o json | argoview import - --instance {view.name}"


def _read_config_map(view: InstanceView, name: str) -> str:
    if view.row.imported:
        return _import(view, f"configmap {name}")
    if view.contents.argo.api.is_only_source:
        keys = f"inCluster: true\nfromKubernetes: {{configMaps: [{name}]}}"
        return f"# Add this to the instance, and let argoview get that ConfigMap:\n{keys}"
    return ""


def _sync(fleet: Fleet, view: InstanceView) -> Iterator[SetupCheck]:
    """Anyone may read a missing rule: it names no Application, and nobody is an admin before the policy is read."""
    rules = [found for line in view.row.error.splitlines() if (found := _RULE.search(line))]
    for found in rules:
        yield SetupCheck(
            "rights", "missing", sentence(found.string[: found.start()]), f"# In {found['role']}:\n- {found['rule']}"
        )
    for line in sync_error(fleet, view).splitlines():
        if not _RULE.search(line):
            yield SetupCheck("sync", "missing", sentence(line))
    if view.state == "stale":
        fix = _import(view, "applications") if view.row.imported else "argoview serve   # or `argoview watch`"
        yield SetupCheck("sync", "missing", "The data is old, and nothing renews it.", fix)
    elif view.state == "ok":
        yield SetupCheck("sync", "works", "The Applications are read.")


def _policy(fleet: Fleet, view: InstanceView) -> SetupCheck:
    if not policy_of(view).error and view.contents.own(CONFIG_MAP, RBAC_CONFIG_MAP):
        return SetupCheck("policy", "works", "People who sign in see what Argo CD's RBAC policy lets them get.")
    problem = fleet.access[view.name].problem or policy_of(view).error or f"{RBAC_CONFIG_MAP} was not found"
    state: SetupState = "off" if settings.ARGOVIEW_AUTH == "local" else "missing"
    message = f"{sentence(problem)} So those who sign in see nothing of this instance."
    is_stored = view.contents.own(CONFIG_MAP, RBAC_CONFIG_MAP)
    return SetupCheck("policy", state, message, "" if is_stored else _read_config_map(view, RBAC_CONFIG_MAP))


def _clusters(view: InstanceView) -> SetupCheck:
    if view.knows_clusters:
        return SetupCheck("clusters", "works", "The clusters and their labels are read.")
    fix = _import(view, "secrets -l argocd.argoproj.io/secret-type=cluster") if view.row.imported else ""
    cause = "; mend the sync above, or read Argo CD's API" if SECRET in view.unreadable else ""
    message = f"The clusters' labels are not known, so neither is what a cluster generator selects{cause}."
    return SetupCheck("clusters", "missing", message, fix)


def _settings(fleet: Fleet, view: InstanceView) -> Iterator[SetupCheck]:
    argo = view.contents.argo
    if argo.version:
        yield SetupCheck("version", "works", f"Argo CD is {argo.version.text}.")
    else:
        yield SetupCheck("version", "missing", f"Argo CD's version is not known; {HOW_TO_SET_VERSION}.")
    if argo.params_known or argo.params or not (view.row.imported or argo.params_are_hidden):
        yield SetupCheck("settings", "works", "The controllers' settings are known.")
    else:
        fix = "" if argo.is_run_by_operator else _read_config_map(view, PARAMS_CONFIG_MAP)
        message = "The controllers' settings are not known, so a gate that depends on one is unknown."
        yield SetupCheck(
            "settings", "missing", message if fix else f"{message} Give them as the instance's `params`.", fix
        )
    if facts_reader(fleet, view.name):
        yield SetupCheck("api", "works", "Argo CD's API gives the live objects, drift and the health of resources.")
    else:
        yield SetupCheck(
            "api", "off", f"Plans judge without the live objects, and drift is not explained. {SET_THE_API}."
        )


def _decisions(fleet: Fleet, view: InstanceView) -> Iterator[SetupCheck]:
    if not (count := sum(bool(decision_generators(each)) for each in fleet.access[view.name].appsets.values())):
        return
    users = f"The decisions that {counted(count, 'ApplicationSet')} may read"
    if ocm.PLACEMENT_DECISION not in view.unreadable:
        yield SetupCheck("decisions", "works", f"{users} are not hidden from argoview.")
    else:
        is_api = view.contents.argo.api.is_only_source
        fix = "# In the chart, `ocm: true`. In the instances file:\nfromKubernetes: {decisions: true}" if is_api else ""
        yield SetupCheck("decisions", "missing", f"{users} are not known.", fix)


def _programs(view: InstanceView) -> Iterator[SetupCheck]:
    installed = InstalledPrograms(programs_folder())
    for name in PROGRAMS:
        wanted = possible_versions(name, view.contents.argo)[0]
        try:
            program = installed.nearest(name, wanted)
        except Unknown as problem:
            yield SetupCheck(name, "missing", sentence(str(problem)), "argoview tools install")
            continue
        if program.number.major == wanted.major:
            yield SetupCheck(name, "works", f"Plans render with {name} {program.number}.")
        else:
            message = f"Argo CD has {name} {wanted}, and the nearest here is {program.number}, so gates are unknown."
            yield SetupCheck(name, "missing", message, "argoview tools install")


def instance_checks(fleet: Fleet, view: InstanceView, makes_plans: bool) -> Iterator[SetupCheck]:
    yield from _sync(fleet, view)
    if view.row.synced_at is None:
        return
    yield _policy(fleet, view)
    yield _clusters(view)
    yield from _settings(fleet, view)
    yield from _decisions(fleet, view)
    if makes_plans and not why_not_rendering():
        yield from _programs(view)


def plan_check(makes_plans: bool) -> SetupCheck:
    if not makes_plans:
        message = "The server plans no commits, since no repository has `render: true`. `argoview plan` needs none."
        return SetupCheck("plans", "off", message)
    if refusal := why_not_rendering():
        return SetupCheck("plans", "missing", sentence(refusal))
    return SetupCheck("plans", "works", "The server plans commits.")
