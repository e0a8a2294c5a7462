"""Snapshots made from manifests, through the same trimming as a sync."""

from datetime import UTC, datetime

from decisions import ocm
from decisions.base.snapshot import Snapshot
from decisions.sync import kinds
from decisions.sync.trim import trim_decision_resource
from inventory.kube.objects import group_kind, guess_plural, object_name
from inventory.sync.kinds import KINDS

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)
DISCOVERY = {
    **{
        version: {guess_plural(kind.kind): kind.kind for kind, its in ocm.API_VERSIONS.items() if its == version}
        for version in ocm.API_VERSIONS.values()
    },
    "fleet.example.com/v1": {"shardings": "Shard"},
    "absent.example.com/v1": {},
}
_TRIMMERS = {kind.group_kind: kind.trim for kind in (*KINDS.values(), *kinds.KINDS)}


def changed(snapshot, put=(), remove=()):
    trimmed = [_TRIMMERS.get(group_kind(obj), trim_decision_resource)(obj) for obj in put]
    return snapshot.changed(trimmed, [(group_kind(obj), object_name(obj)) for obj in remove])


def snapshot_of(*manifests, **options):
    return changed(Snapshot(**{"api_resources": DISCOVERY, **options}), manifests)
