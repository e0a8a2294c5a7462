"""Notes where a deletion and a creation are probably one Application under a new name."""

import re
from collections import defaultdict
from collections.abc import Container
from typing import Any

from decisions.base.snapshot import Snapshot
from decisions.plan.judge.effects import AppEffects
from decisions.plan.model import Present
from inventory.argocd.application import sources_of
from inventory.kube.objects import text_at

_MOVES = "Its destination changes: what it has on another cluster stays with no owner, and a prune takes the rest."
_RENAME = re.compile(r" ?Probably a rename (?:to|of) `([^`]*)`\.(?: Argo CD knows no rename: [^.]*\.)?")


def note_renames(apps: list[AppEffects], present: Present, after: Snapshot) -> None:
    places: dict[tuple[Any, ...], dict[str, list[AppEffects]]] = defaultdict(lambda: defaultdict(list))
    has_both = {"create", "delete"} <= {app.change.action for app in apps if app.change}
    for app in apps:
        change = app.change
        if change is None:
            continue
        if any(each.field.startswith("spec.destination") for each in change.differences) and not app.of("delete"):
            change.note(_MOVES)
        if not has_both or not (change.action == "create" or (change.action == "delete" and change.live)):
            continue
        application, registries = change.application, (present.snapshot.clusters, after.clusters)
        cluster = registries[change.action == "create"].cluster_of(application)
        if cluster and present.access.all_clusters:
            place = app.server or app.cluster
            origin = tuple(
                text_at(source, key) for source in sources_of(application) for key in ("repoURL", "path", "chart")
            )
            places[place, text_at(application, "spec", "destination", "namespace"), origin][change.action].append(app)
            # Where the cluster itself gets a new name, the path or the namespace may hold that name too.
            old, new = (each.cluster_of({"spec": {"destination": {"server": cluster.server}}}) for each in registries)
            if old and new and old.name != new.name:
                places[place, change.appset][change.action].append(app)
    for found in places.values():
        if len(found["delete"]) == len(found["create"]) == 1:
            _note_rename(found["delete"][0], found["create"][0])


def naming_only(apps: Container[str], note: str) -> str:
    """Takes out of a note the rename to or from any other Application."""
    return _RENAME.sub(lambda found: found[0] if found[1] in apps else "", note).strip()


def _note_rename(old: AppEffects, new: AppEffects) -> None:
    deleted, created = old.change, new.change
    if not deleted or not created or deleted.renamed_to:
        return
    deleted.renamed_to = created.name.name
    effect = "destroys its resources" if old.of("delete") else "deletes the old Application"
    if deleted.name == created.name:
        deleted.notes.insert(0, f"`{created.appset}` creates it again, but first Argo CD {effect}.")
    else:
        deleted.notes.insert(0, f"Probably a rename to `{created.name.name}`. Argo CD knows no rename: it {effect}.")
        created.notes.append(f"Probably a rename of `{deleted.name.name}`.")
