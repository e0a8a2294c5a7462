"""The list `access/`: what the viewer sees in each instance, and the policy lines that decide it for one object."""

from dataclasses import asdict
from typing import Any, TypedDict

from inventory.argocd.rbac.identity import Identity
from inventory.argocd.rbac.policy import READ_RESOURCES
from inventory.query.access import Access, Viewer
from inventory.query.answer import Answer, question
from inventory.query.caveats import instance_caveats, instances_in_scope
from inventory.query.errors import BadQuery
from inventory.query.filters import Criteria, InstanceFilters, Option, one_of
from inventory.query.fleet import Fleet
from inventory.query.policy_names import PolicyName, policy_names
from inventory.query.selection import select


class AccessCheck(TypedDict):
    resource: str
    object: str
    allowed: bool
    attempts: list[dict[str, Any]]
    name: str  # of the object that this is; empty if the viewer sees none


class AccessRow(TypedDict):
    instance: str
    user: str
    groups: list[str]
    scopes: list[str]
    default_role: str
    error: str
    applications: int
    applicationsets: int
    clusters: int
    projects: int
    all_clusters: bool
    allowed: list[str]
    denied: list[str]
    checks: list[AccessCheck]


class AccessFilters(InstanceFilters):
    resource = Option(
        f"What `object` is: {', '.join(READ_RESOURCES)}. Any, unless it is given.", one_of(*READ_RESOURCES)
    )
    object = Option("The name of something that you see, or a name as policy lines have it, such as `project/app`.")
    user = Option("Answer for this user instead. Only where argoview has no sign-in.")
    group = Option("A group of that user.")


def _asked_fleet(fleet: Fleet, criteria: Criteria) -> Fleet:
    if not criteria.names() & {"user", "group"}:
        return fleet
    if fleet.viewer.identity is not None:
        raise BadQuery("`user` and `group` are for a server without sign-in; this answer is always about you")
    return Fleet(Viewer(Identity(criteria.one("user", "(anyone)"), tuple(criteria.values("group")))))


def _check(access: Access, asked: PolicyName) -> AccessCheck:
    resource, name, shown = asked
    attempts = access.rights.explain(resource, name).attempts if access.rights else []
    return {
        "resource": resource,
        "object": name,
        "allowed": access.may_get(resource, name),
        "attempts": [asdict(each) | {"passes": each.passes} for each in attempts],
        "name": shown,
    }


@question("access/", AccessFilters, AccessRow, command="access")
def access_rights(viewer_fleet: Fleet, criteria: Criteria) -> Answer:
    """Who you are to each instance, how much you see there, and the policy lines that grant or deny one object."""
    fleet, resource, written = _asked_fleet(viewer_fleet, criteria), criteria.one("resource"), criteria.one("object")
    rows: list[AccessRow] = []
    for view in instances_in_scope(fleet, criteria):
        access, name = fleet.access[view.name], view.name
        rights = access.rights
        objects = policy_names(viewer_fleet, name, resource, written) if written else []
        checks = [_check(access, each) for each in objects]
        rows.append(
            {
                "instance": name,
                "user": rights.user if rights else "",
                "groups": list(rights.groups) if rights else [],
                "scopes": list(rights.policy.scopes) if rights else [],
                "default_role": rights.policy.default_role if rights else "",
                "error": access.problem,
                "applications": select(fleet, instance=name).app_count,
                "applicationsets": sum(at == name for at, _ in fleet.appsets()),
                "clusters": sum(place.instance == name for place in fleet.places),
                "projects": sum(at == name for at, _ in fleet.projects()),
                "all_clusters": access.sees_all_clusters,
                "allowed": [each["object"] for each in checks if each["allowed"]],
                "denied": [each["object"] for each in checks if not each["allowed"]],
                "checks": checks,
            }
        )
    return Answer.of_rows(rows, list(AccessRow.__annotations__), criteria, instance_caveats(fleet, criteria))
