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
    status = {**orjson.loads(record.columns["status"]), "health_hidden": False}
    return record._replace(columns={**record.columns, "status": to_json(status), "resources": to_json(resources)})


def _can_give_health(donor: Record, record: Record) -> bool:
    return donor.uid == record.uid and donor.has_status and record.has_status and not lacks_health(donor)


def keeping_health(record: Record, stored: Record | None) -> Record:
    """A copy without health keeps what the stream gave before."""
    return (
        _with_health(record, stored) if stored and lacks_health(record) and _can_give_health(stored, record) else record
    )


def only_health(record: Record, stored: Record | None) -> Record | None:
    """Takes nothing of a copy but its health. One that has none, as while Argo CD's cache is empty, changes nothing."""
    is_current = stored and record.version >= stored.version and _can_give_health(record, stored)
    return _with_health(stored, record) if stored and is_current else None


def merge_for(config: InstanceConfig, kind: Kind) -> Merge | None:
    return keeping_health if config.api and kind.group_kind == APPLICATION else None
