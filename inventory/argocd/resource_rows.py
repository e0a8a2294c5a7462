"""The type of a resource's row. Lists and the what-if share it."""

from typing import NamedTuple, TypedDict


class _AppKeys(TypedDict):
    instance: str
    cluster: str
    server: str
    project: str
    appset: str
    app: str
    app_namespace: str
    app_sync: str
    app_health: str


class _ResourceKeys(TypedDict):
    group: str
    version: str
    kind: str
    namespace: str
    name: str
    sync: str
    health: str
    hook: bool
    requires_pruning: bool


class ResourceRow(_AppKeys, _ResourceKeys):
    argocd_url: str


class ForbiddenResource(ResourceRow):
    """A resource that an AppProject would forbid."""

    reason: str


class Violations(NamedTuple):
    rows: list[ForbiddenResource]
    # By project, what it forbids that no list of resources has: hooks that were cleaned up, and created Namespaces.
    unlisted: dict[str, list[str]]


APP_KEYS, RESOURCE_KEYS = tuple(_AppKeys.__annotations__), tuple(_ResourceKeys.__annotations__)
