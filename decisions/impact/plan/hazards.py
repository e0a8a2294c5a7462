"""Warns of changes that a sync attempts, but that go wrong: two owners, a removed API, a refused field."""

from collections import defaultdict

from decisions.appset.findings.replicas import replicas_refusal
from decisions.impact.plan.effects import AppEffects, Effect
from decisions.impact.plan.objects import ObjectKey
from decisions.impact.plan.target import LiveFleet
from inventory.kube.immutable import immutable_fields
from inventory.kube.objects import text_at
from inventory.kube.removals import REMOVALS
from inventory.warnings import WarningCode
from inventory.wording import listed

ALREADY_MANAGED = WarningCode("already-managed")
MOVES_BETWEEN_APPS = WarningCode("moves-between-apps")
REMOVED_API = WarningCode("removed-api")
IMMUTABLE_FIELD = WarningCode("immutable-field")


def check_objects(app: AppEffects, kube_version: str) -> None:
    for effect in app.of("create", "update"):
        _check_api(app, effect, kube_version)
        if refusal := replicas_refusal(effect.new or {}):
            effect.postpone("blocked", "The API server refuses its number of replicas.")
            effect.is_refused = True
            app.errors.append(refusal)
        fields = [each.field for each in effect.differences]
        if effect.old and not effect.is_hook and (fixed := immutable_fields(effect.old, fields)):
            note = f"{listed(fixed)} cannot be changed, so the API server refuses this until the object is deleted."
            effect.postpone("blocked", note)
            effect.is_refused = True
            app.warn(IMMUTABLE_FIELD, f"in {effect.key}, {note}")


def _check_api(app: AppEffects, effect: Effect, kube_version: str) -> None:
    api_version = text_at(effect.new, "apiVersion")
    if removal := REMOVALS.get((api_version, effect.key.kind)):
        left = removal.upgrades_left(kube_version)
        is_gone = left is not None and left <= 0
        note = f"Kubernetes {removal.release} removes `{api_version}`" + (
            f", and the cluster runs {kube_version}." if is_gone else "."
        )
        effect.notes.append(note)
        app.warn(REMOVED_API, f"{effect.key} may fail to sync: {note}")
        # Argo CD tries every object first, and applies none if one fails.
        for each in app.effects if is_gone else ():
            each.postpone("blocked", f"The cluster does not serve `{api_version}`, so the sync fails.")
            each.is_refused = True


def check_owners(apps: list[AppEffects], live: LiveFleet) -> list[str]:
    """Warns each app that creates what another has. Gives the same with both names, for those who may see both."""
    created: dict[tuple[str, ObjectKey], list[tuple[AppEffects, Effect]]] = defaultdict(list)
    leaving = {
        (app.server, each.key, app.instance, app.name): each for app in apps for each in app.of("delete", "keep")
    }
    names: dict[str, set[str]] = defaultdict(set)
    for app in apps:
        for effect in (each for each in app.of("create") if app.server and each.new and not each.is_hook):
            created[app.server, effect.key].append((app, effect))
            names[app.server].add(effect.key.name)
    owners = defaultdict(list)
    for server, tenants in live.managers(names).items():
        for tenant in tenants:
            for entry in tenant.resources:
                owners[server, ObjectKey.of_entry(entry)].append((tenant.instance, tenant.name))
    pairs = []
    for (server, key), makers in created.items():
        for app, effect in makers:
            others = {*owners[server, key], *((each.instance, each.name) for each, _ in makers)} - {
                (app.instance, app.name)
            }
            for other in sorted(others):
                _warn_of_other_owner(app, effect, leaving.get((server, key, *other)))
                pairs.append(f"{key} on {app.cluster}: `{other[1].name}` and `{app.name.name}`")
    return pairs


def _warn_of_other_owner(app: AppEffects, effect: Effect, given_up: Effect | None) -> None:
    if given_up is None:
        effect.notes.append("Another app manages it too.")
        app.warn(ALREADY_MANAGED, f"another app also manages {effect.key}; each sync overwrites the other's version.")
    elif given_up.action == "keep":
        effect.notes.append("It is already there, and is taken over from another app.")
    else:
        effect.notes.append("It moves here from another app.")
        given_up.notes.append("It moves to another app, and is deleted unless that one syncs first.")
        app.warn(
            MOVES_BETWEEN_APPS,
            f"{effect.key} moves here from another app, which deletes it if it syncs first. "
            "Set `Prune=false` on it in an earlier commit.",
        )
