"""A deleted Namespace takes all that any Application has in it. An automatic sync may make that again, empty."""

from collections.abc import Callable
from dataclasses import replace

from decisions.base.snapshot import Tenant
from decisions.plan.judge.effects import AppEffects, Effect
from decisions.plan.judge.objects import ObjectKey
from decisions.plan.model import LiveFleet, Reason
from inventory.argocd.settings import ArgoSettings
from inventory.argocd.sync_policy import sync_option, syncs_automatically
from inventory.kube.objects import NAMESPACE, Object, dig, text_at

NAMESPACE_DELETED = Reason("namespace-deleted", "It goes with the Namespace `{}`, which {} app deletes.")
MADE_AGAIN = Reason("made-again", "The next sync makes it again, without its data.")


def _evict(tenant: AppEffects, resources: list[Object], cause: AppEffects, namespace: Effect) -> list[ObjectKey]:
    """Records that an Application's resources go with their Namespace, whatever else was in store for them."""
    if not resources:
        return []
    inside = (each for each in tenant.of("delete") if each.key.namespace == namespace.key.name)
    sooner = {each.key for each in inside if each.moment <= namespace.moment}
    keys = [key for key in map(ObjectKey.of_entry, resources) if key not in sooner]
    gone = set(keys)
    tenant.effects = [each for each in tenant.effects if each.key not in gone or each.action == "create"]
    notes = (NAMESPACE_DELETED.note.format(namespace.key.name, "this" if tenant is cause else "another"),)
    evicted = Effect(namespace.key, "delete", NAMESPACE_DELETED, notes, namespace.when, evicted_by=cause.name.name)
    tenant.effects += (replace(evicted, key=key, after_seconds=namespace.after_seconds) for key in keys)
    return keys


def _makes_again(application: Object, namespace: str, has_new_revision: bool, argo: ArgoSettings) -> bool:
    return (
        sync_option(application, "CreateNamespace") == "true"
        and text_at(application, "spec", "destination", "namespace") == namespace
        and syncs_automatically(application, argo)
        and (has_new_revision or dig(application, "spec", "syncPolicy", "automated", "selfHeal") is True)
    )


def empty_namespaces(
    apps: list[AppEffects], live: LiveFleet, argo: ArgoSettings, has_new_revision: Callable[[Object], bool]
) -> None:
    """Adds what goes with each deleted Namespace, under the app that manages it. That can add to `apps`."""
    deleted = [
        (app, each)
        for app in apps
        for each in app.of("delete")
        if each.key.kind == NAMESPACE.kind and not each.key.group and not each.is_refused and app.name in live.summaries
    ]
    by_name = {(app.instance, app.name, app.cluster): app for app in reversed(apps)}
    resources = live.resources({cause.name for cause, _ in deleted})
    for cause, namespace in deleted:
        name = namespace.key.name
        own = [each for each in resources.get(cause.name, []) if each["namespace"] == name]
        for tenant in (Tenant(cause.instance, cause.name, cause.project, True, own), *live.tenants(cause.name, name)):
            key = (tenant.instance, tenant.name, cause.cluster)
            if key not in by_name:
                by_name[key] = AppEffects(tenant.instance, tenant.name, tenant.project, cause.cluster, cause.server)
                apps.append(by_name[key])
            app = by_name[key]
            evicted = _evict(app, tenant.resources, cause, namespace)
            if not evicted or not tenant.is_local or (app.change and app.change.action == "delete"):
                continue
            application = app.change.application if app.change else live.get([tenant.name]).get(tenant.name)
            if application and _makes_again(application, name, has_new_revision(application), argo):
                made = {each.key for each in app.of("create")}
                app.effects += (
                    Effect(each, "create", MADE_AGAIN, when=namespace.when, after_seconds=namespace.after_seconds)
                    for each in (namespace.key, *evicted)
                    if each not in made
                )
