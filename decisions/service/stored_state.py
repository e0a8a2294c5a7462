"""An instance's stored objects, in the forms that the engines take. Nothing here knows of viewers."""

from decisions import ocm
from decisions.appset.generators.decision_resources import DuckType
from decisions.base.snapshot import Snapshot
from inventory.caching import remembered
from inventory.index.instances import Contents, InstanceView
from inventory.kube.objects import CONFIG_MAP, SECRET, GroupKind
from inventory.models import own_stand_in_key
from inventory.secrets.concealer import Concealer
from inventory.sources.config import current_config
from inventory.sync.kinds import KINDS

_NO_SECRETS = "the cluster secrets were never imported; import `kubectl get secrets -n argocd -o json`"


@remembered(lambda instance: instance.objects_stamp)
def snapshot_of(instance: InstanceView) -> Snapshot:
    """Gives the instance's Snapshot. It is the same object until the data changes, so its caches last."""
    row, contents = instance.row, instance.contents
    imported, api_resources, unreadable = row.imported, row.api_resources, dict(instance.unreadable)
    never_read = frozenset(kind for kind in KINDS if imported and str(kind) not in row.baseline_kinds)
    if SECRET in never_read:
        unreadable.setdefault(SECRET, _NO_SECRETS)
    return Snapshot(
        namespace=contents.namespace,
        objects=contents.objects,
        param_overrides=contents.param_overrides,
        unreadable=unreadable,
        api_resources=api_resources,
        imported=imported,
        never_read=never_read,
        concealer=contents.concealer,
        given_version=contents.given_version,
        unsynced=frozenset() if imported else _unsynced(contents, api_resources),
        own_namespace_only=frozenset(
            GroupKind(version.rpartition("/")[0], kind) for version, kind in instance.own_namespace_only
        ),
    )


def _unsynced(contents: Contents, api_resources: dict[str, dict[str, str]]) -> frozenset[GroupKind]:
    served = {
        GroupKind(version.rpartition("/")[0], kind)
        for version, kinds in api_resources.items()
        for kind in kinds.values()
    }
    for duck in map(DuckType.from_config_map, contents.all_own(CONFIG_MAP)):
        plurals = api_resources.get(duck.api_version, {})
        # Applications are stored apart, and never as decision resources.
        if (plural := duck.meant_among(plurals)) and plural != "applications":
            served.discard(GroupKind(duck.group, plurals[plural]))
    return frozenset(served - ocm.API_VERSIONS.keys())


def own_concealer() -> Concealer:
    """For work that reads no instance."""
    return Concealer(own_stand_in_key()).with_names(current_config().secret_names)
