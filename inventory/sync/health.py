"""Joins the health of resources, which on Argo CD 3 only its stream has, with Applications from elsewhere."""

from functools import lru_cache

import orjson

from inventory.argocd.resources import ResourceState, unpack
from inventory.kube.objects import APPLICATION
from inventory.kube.trim import to_json
from inventory.sources.config import InstanceConfig
from inventory.sync.kinds import Kind
from inventory.sync.records import Record
from inventory.sync.store import Merge


def lacks_health(record: Record) -> bool:
    return bool(orjson.loads(record.columns["status"])["health_hidden"])


@lru_cache(maxsize=1024)
def _state_with_health(state: str, donor_state: str) -> str:
    sync, _, flags = state.split(" ")
    return " ".join((sync, donor_state and ResourceState.unpack(donor_state).health, flags))


def _with_health(record: Record, donor: Record) -> Record:
    (*objects, states), (*donor_objects, donor_states) = (
        orjson.loads(each.columns["resources"]) for each in (record, donor)
    )
    # Both nearly always list the same objects, and then in the same order.
    if objects != donor_objects:
        by_identity = {each.identity: each.state for each in unpack(donor.columns["resources"])}
        donor_states = [by_identity.get(each.identity, "") for each in unpack(record.columns["resources"])]
    resources = [*objects, list(map(_state_with_health, states, donor_states))]
    status = {**orjson.loads(record.columns["status"]), "health_hidden": lacks_health(donor)}
    return record._replace(columns={**record.columns, "status": to_json(status), "resources": to_json(resources)})


def _is_same_app(one: Record, other: Record) -> bool:
    return one.uid == other.uid and one.has_status and other.has_status


def keeping_health(record: Record, stored: Record | None) -> Record:
    """A copy without health keeps what the stream gave before."""
    if stored and lacks_health(record) and not lacks_health(stored) and _is_same_app(record, stored):
        return _with_health(record, stored)
    return record


def only_health(record: Record, stored: Record | None) -> Record | None:
    """Takes nothing of a streamed copy but its health. If Argo CD's cache has none, the old is no longer shown."""
    is_current = stored and record.version >= stored.version and _is_same_app(record, stored)
    return _with_health(stored, record) if stored and is_current else None


def merge_for(config: InstanceConfig, kind: Kind) -> Merge | None:
    return keeping_health if config.api and kind.group_kind == APPLICATION else None
