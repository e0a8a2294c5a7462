"""Matches the entries of `argocd cluster list`, which have no Secret's name, with the Secrets of their servers."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from inventory.argocd.clusters import IN_CLUSTER_NAME, IN_CLUSTER_SERVER, LISTED
from inventory.kube.objects import (
    SECRET_TYPE_LABEL,
    Object,
    ObjectName,
    annotations_of,
    labels_of,
    map_at,
    object_name,
    text_at,
)


class Matched(NamedTuple):
    secrets: dict[ObjectName, Object]  # the given ones, each under the name that it is to be stored by
    # Stored entries that give way, each to the Secret of this name, or to none.
    superseded: dict[ObjectName, ObjectName | None]


def server_of(secret: Object) -> str:
    return text_at(secret, "stringData", "server").rstrip("/")


def needs_no_secret(secret: Object) -> bool:
    """Whether this is the entry that the list adds for Argo CD's own cluster where that has no secret."""
    data = {key: value for key, value in map_at(secret, "stringData").items() if value}
    is_bare = labels_of(secret).keys() <= {SECRET_TYPE_LABEL} and not annotations_of(secret)
    return LISTED in secret and is_bare and data == {"name": IN_CLUSTER_NAME, "server": IN_CLUSTER_SERVER}


def _by_server(secrets: Iterable[Object]) -> dict[str, list[Object]]:
    found: dict[str, list[Object]] = {}
    for secret in secrets:
        found.setdefault(server_of(secret), []).append(secret)
    return found


def match_listed(given: Iterable[Object], stored: Mapping[ObjectName, Object]) -> Matched:
    """Makes one cluster of an entry and a Secret with one server. All objects are trimmed.

    Among the given ones the Secret wins. A given entry updates the stored Secret, and a given Secret replaces the
    stored entry.
    """
    given = list(given)
    real = {object_name(each): each for each in given if LISTED not in each}
    result = Matched(dict(real), {})
    held, with_secret = _by_server(stored.values()), _by_server(real.values())
    for server, secrets in with_secret.items():
        entries = (object_name(each) for each in held.get(server, []) if LISTED in each)
        result.superseded.update({name: object_name(secrets[0]) for name in entries if name not in real})
    for entry in (each for each in given if LISTED in each and server_of(each) not in with_secret):
        free = [each for each in held.get(server_of(entry), []) if object_name(each) not in result.secrets]
        # Two Secrets may share a server, and then the cluster's name tells them apart.
        free.sort(key=lambda each: text_at(each, "stringData", "name") != text_at(entry, "stringData", "name"))
        if needs_no_secret(entry) and (not free or LISTED in free[0]):
            result.superseded.update(dict.fromkeys(map(object_name, free[:1])))
            continue
        name = object_name(free[0] if free else entry)
        while not free and (name in result.secrets or (name in stored and LISTED not in stored[name])):
            name = name._replace(name=f"{name.name}-listed")
        secret = {**entry, "metadata": {**entry["metadata"], "name": name.name}}
        if free and LISTED not in free[0]:
            del secret[LISTED]
        result.secrets[name] = secret
    return result
