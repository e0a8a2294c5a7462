"""Lists the objects that go with a deleted Application, and those that go with a deleted Namespace."""

from collections.abc import Iterator, Mapping

from decisions.impact.plan.effects import AppEffects, Effect
from decisions.impact.plan.objects import ObjectKey
from decisions.impact.plan.syncing import Objects, option_in_effect, warn_of_ignored_option
from inventory.argocd.settings import ArgoSettings
from inventory.argocd.sync_policy import sync_option, syncs_automatically
from inventory.kube.objects import APPLICATION, CRD, NAMESPACE, Object, dig, text_at
from inventory.wording import listed

_NOT_RENDERED = "Its Application is deleted. Its source was not rendered, so an annotation may yet keep it."


def judge_deletion(
    result: AppEffects,
    application: Object,
    rendered: Objects | None,
    live: Mapping[ObjectKey, Object] | None,
    spared: str,
    argo: ArgoSettings,
) -> None:
    """`live` is None if its list cannot be trusted, and `spared` says why none of its resources is deleted."""
    desired = rendered or {}
    keys = live.keys() if live is not None else {key for key, each in desired.items() if not each.hook_phases}
    if live is None and rendered is None and not spared:
        result.unknown.append(
            "it is deleted, but neither Argo CD's list nor its source tells which resources go with it"
        )
    waiting = []
    for key in sorted(keys - {ObjectKey(*APPLICATION, *result.name)}):
        old = desired.get(key)
        option = option_in_effect("Delete", old, application, argo)
        if spared:
            why = spared
        elif key.group_kind == CRD:
            why = "Argo CD never deletes a CRD with its Application."
        elif option == "false" or (old and old.is_kept_by_helm):
            why = f"`{'Delete=false' if option == 'false' else 'helm.sh/resource-policy: keep'}` keeps it."
        else:
            why = ""
        note = why or ("Its Application is deleted." if rendered is not None else _NOT_RENDERED)
        result.effects.append(Effect(key, "keep" if why else "delete", notes=[note], old=old.obj if old else None))
        if not why and (option == "confirm" or (live or {}).get(key, {}).get("requiresDeletionConfirmation")):
            waiting.append(str(key))
    for each in result.effects if waiting else ():
        each.postpone("manual", f"Argo CD waits until someone confirms the deletion of {listed(waiting)}.")
    warn_of_ignored_option(result, "Delete", application, argo)


def deleted_namespaces(app: AppEffects) -> Iterator[Effect]:
    return (
        each for each in app.of("delete") if each.key.group_kind == NAMESPACE and not each.is_refused and not each.via
    )


def evict(tenant: AppEffects, resources: list[Object], cause: AppEffects, namespace: Effect) -> list[ObjectKey]:
    """Records that an Application's resources go with their Namespace, whatever else was in store for them."""
    sooner = {each.key for each in tenant.of("delete") if each.moment <= namespace.moment}
    keys = [key for key in map(ObjectKey.of_entry, resources) if key not in sooner]
    tenant.effects = [each for each in tenant.effects if each.key not in keys or each.action == "create"]
    which = "this" if tenant is cause else "another"
    note = f"It goes with the Namespace `{namespace.key.name}`, which {which} app deletes."
    tenant.effects += (
        Effect(key, "delete", namespace.when, [note], via=cause.name.name, after_seconds=namespace.after_seconds)
        for key in keys
    )
    return keys


def recreate(
    tenant: AppEffects,
    application: Object,
    keys: list[ObjectKey],
    namespace: Effect,
    has_new_revision: bool,
    argo: ArgoSettings,
) -> None:
    """Records that an automatic sync makes the evicted objects again, if it can make their Namespace."""
    heals = dig(application, "spec", "syncPolicy", "automated", "selfHeal") is True
    makes_namespace = (
        sync_option(application, "CreateNamespace") == "true"
        and text_at(application, "spec", "destination", "namespace") == namespace.key.name
    )
    if makes_namespace and syncs_automatically(application, argo) and (heals or has_new_revision):
        note = "The next sync makes it again, without its data."
        made = {each.key for each in tenant.of("create")}
        tenant.effects += (
            Effect(key, "create", namespace.when, [note], after_seconds=namespace.after_seconds)
            for key in (namespace.key, *keys)
            if key not in made
        )
