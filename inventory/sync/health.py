"""Joins the health of resources, which on Argo CD 3 only its stream has, with Applications from elsewhere."""

import orjson

from inventory.argocd.resources import ResourceState, to_columns, unpack
from inventory.kube.objects import APPLICATION
from inventory.kube.trim import to_json
from inventory.sources.config import InstanceConfig
from inventory.sync.kinds import Kind
from inventory.sync.records import Record
from inventory.sync.store import Merge


def lacks_health(record: Record) -> bool:
    return bool(orjson.loads(record.columns["status"])["health_hidden"])


def _with_health(record: Record, donor: Record) -> Record:
    health = {each.identity: ResourceState.unpack(each.state).health for each in unpack(donor.columns["resources"])}
    rows = []
    for each in unpack(record.columns["resources"]):
        sync, _, flags = each.state.split(" ")
        rows.append((*each[:3], " ".join((sync, health.get(each.identity, ""), flags))))
    status = {**orjson.loads(record.columns["status"]), "health_hidden": False}
    return record._replace(
        columns={**record.columns, "status": to_json(status), "resources": to_json(to_columns(rows))}
    )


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
