"""Finds the objects that a person means by a name, and the names that policy lines have for those."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from inventory.argocd.rbac.rights import app_object, cluster_object
from inventory.argocd.repositories import address_key
from inventory.kube.objects import object_name, text_at
from inventory.query.filters import Condition, Criteria
from inventory.query.fleet import Fleet
from inventory.query.matchers import names_of
from inventory.query.selection import Selection, select

_MOST_WITH_ONE_NAME = 10
_NAMED_AS_APPS = ("applications", "applicationsets")
_OF_A_REPOSITORY = re.compile(r"^(ssh://|oci://|[\w.-]+@[\w.-]+:)|://.*\.git/?$")


class PolicyName(NamedTuple):
    resource: str
    name: str
    shown: str = ""  # the object's name on the pages; empty if the viewer sees no such object


def _visible_objects(fleet: Fleet, instance: str, written: str) -> Iterator[PolicyName]:
    own, last = fleet.instances[instance].namespace, written.rpartition("/")[2]
    apps = Selection(fleet, Criteria((Condition("instance", False, (instance,)), Condition("app", False, (last,)))))
    candidates = [
        ("applications", project, namespace, name)
        for (_, name, namespace), project in zip(apps.values("identity"), apps.values("project"), strict=True)
    ]
    candidates += [
        ("applicationsets", text_at(each, "spec", "template", "spec", "project") or "default", *object_name(each))
        for name, each in fleet.access[instance].appsets.items()
        if name.name == last
    ]
    for resource, project, namespace, name in candidates:
        in_policy = app_object(own, project, namespace, name)
        if written in (name, f"{namespace}/{name}", f"{project}/{namespace}/{name}", in_policy):
            yield PolicyName(resource, in_policy, name)
    for place in fleet.places:
        if place.instance == instance and place.server:
            names = sorted({cluster_object(secret.project, place.server) for secret in place.secrets} or {place.server})
            if written.rstrip("/") in (*names_of(fleet, place), *names):
                yield from (PolicyName("clusters", each, place.name) for each in names)
    if fleet.project(instance, written):
        yield PolicyName("projects", written, written)
    if "/" in written:
        used = select(fleet, instance=instance).distinct("repo")
        yield from (PolicyName("repositories", url) for url in used if address_key(url) == address_key(written))


def _as_written(own_namespace: str, resource: str, written: str) -> list[PolicyName]:
    """Takes the text as a name of the policy, if it has the form of one."""
    if not resource and _OF_A_REPOSITORY.search(written):
        return [PolicyName("repositories", written)]
    if not resource and "://" in written:
        return [PolicyName("clusters", written), PolicyName("repositories", written)]
    resource = resource or "applications"
    parts = written.split("/")
    if resource in _NAMED_AS_APPS and len(parts) == 3:
        # Argo CD leaves its own namespace out of the name, so no line is ever tried on the long form.
        return [PolicyName(resource, app_object(own_namespace, *parts))]
    is_well_formed = "://" in written if resource == "clusters" else resource not in _NAMED_AS_APPS or len(parts) > 1
    return [PolicyName(resource, written)] if is_well_formed else []


def policy_names(fleet: Fleet, instance: str, resource: str, written: str) -> list[PolicyName]:
    """`resource` may be empty, for any. A hidden object gives the same answer as a missing one."""
    found = [each for each in _visible_objects(fleet, instance, written) if resource in ("", each.resource)]
    return found[:_MOST_WITH_ONE_NAME] or _as_written(fleet.instances[instance].namespace, resource, written)
