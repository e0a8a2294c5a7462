"""The commands that load and remove data: `sync`, `import`, `forget` and `migrate`."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from django.conf import settings
from django.db import connection

from argoview import database
from argoview.cli.console import fail, progress, say
from inventory.argocd.versions import VERSION_RULE, ArgoVersion
from inventory.index import cache_file
from inventory.models import Instance
from inventory.sources.config import (
    ADDRESS_RULE,
    INSTANCE_NAME,
    INSTANCE_NAME_RULE,
    NAMESPACE_NAME,
    ApiConfig,
    InstanceConfig,
    current_config,
    is_api_address,
)
from inventory.sources.files import read_objects
from inventory.sources.recognition import Skipped
from inventory.sync.importing import import_objects
from inventory.sync.lock import instance_lock
from inventory.wording import counted

if TYPE_CHECKING:
    from inventory.sync.store import Tally

Kubeconfig = Annotated[str, typer.Option(metavar="FILE", help="Sync one instance through this kubeconfig.")]
Context = Annotated[str, typer.Option(metavar="NAME", help="Sync one instance through this kubectl context.")]
Namespace = Annotated[str, typer.Option("--namespace", "-n", metavar="NS", help="Argo CD's own namespace.")]
CurrentContext = Annotated[bool, typer.Option("--current-context", help="Sync through kubectl's current context.")]
ArgoCd = Annotated[
    str,
    typer.Option("--argocd", metavar="URL", help="Sync through Argo CD's API, with the token in ARGOCD_AUTH_TOKEN."),
]
HOW_TO_NAME_AN_INSTANCE = "give --argocd, --current-context or --kubeconfig, or name a file in ARGOVIEW_CONFIG"
_SYNCED_AT_ONCE = 8


def _check_namespace(namespace: str) -> None:
    if namespace and not NAMESPACE_NAME.fullmatch(namespace):
        fail(f"--namespace: `{namespace}` is not the name of a namespace")


def _instance_name(text: str) -> str:
    # Cloud providers' context names are long, and differ at the end.
    return re.sub(r"[^A-Za-z0-9._-]+", "-", text)[-63:].lstrip("._-") or "default"


def api_at(argocd: str, beside_kubernetes: bool = False) -> ApiConfig:
    if not is_api_address(argocd):
        fail(f"--argocd must be {ADDRESS_RULE}")
    return ApiConfig(argocd.rstrip("/"), beside_kubernetes=beside_kubernetes)


def name_of_api(api: ApiConfig) -> str:
    """Lines of `.argoview-accept` hold this name, so the rule must stay."""
    return _instance_name(api.address.partition("://")[2])


def chosen_instances(
    kubeconfig: str, context: str, namespace: str, current_context: bool, argocd: str = ""
) -> Callable[[], Sequence[InstanceConfig]]:
    """Returns a function that gives the instances to sync.

    If a flag is given, that is one instance, named after its kubectl context or else Argo CD's address. Otherwise it
    reads the instances file.
    """
    current_config()
    if not (kubeconfig or context or namespace or current_context or argocd):
        return lambda: current_config().instances
    _check_namespace(namespace)
    names_a_cluster = bool(kubeconfig or context or current_context)
    api = api_at(argocd, names_a_cluster) if argocd else None
    common = InstanceConfig("", namespace=namespace or "argocd", api=api)

    def one_instance(**own: Any) -> Callable[[], Sequence[InstanceConfig]]:
        return lambda: [replace(common, **own, secret_names=list(current_config().secret_names))]

    if api and not names_a_cluster:
        return one_instance(name=name_of_api(api))

    from inventory.sources.credentials import CredentialError, context_name

    kubeconfig = kubeconfig or os.environ.get("KUBECONFIG") or str(Path.home() / ".kube" / "config")
    try:
        context = context_name(kubeconfig, context)
    except CredentialError as error:
        fail(str(error))
    return one_instance(name=_instance_name(context), kubeconfig=kubeconfig, context=context)


def _format_tally(tally: "Tally") -> str:
    outdated = f", {tally.outdated:,} older than what is stored" if tally.outdated else ""
    return f"{tally.written:,} written, {tally.unchanged:,} unchanged, {tally.removed:,} removed{outdated}"


def sync(
    kubeconfig: Kubeconfig = "",
    context: Context = "",
    namespace: Namespace = "",
    current_context: CurrentContext = False,
    argocd: ArgoCd = "",
) -> None:
    """Sync every instance once. Exits with 1 if one failed."""
    instances = chosen_instances(kubeconfig, context, namespace, current_context, argocd)()
    if not instances:
        fail(f"no instance to sync; {HOW_TO_NAME_AN_INSTANCE}")

    from decisions.service.drift_reading import read_drift
    from inventory.sources.connect import connect
    from inventory.sync.full import SyncResult, sync_instance

    def run(instance: InstanceConfig) -> SyncResult:
        try:
            result = sync_instance(instance, connect, report)
            read_drift(instance)
            return result
        finally:
            connection.close()

    database.migrate()
    with progress() as report, ThreadPoolExecutor(_SYNCED_AT_ONCE) as pool:
        results = list(pool.map(run, instances))
    for instance, result in zip(instances, results, strict=True):
        lines = [f"{counted(result.applications, 'Application')}; objects: {_format_tally(result.tally)}"]
        lines = [*([] if result.state == "failed" else lines), *result.error.splitlines()]
        say(f"{instance.name}: {result.state}: " + "\n  ".join(lines))
    raise typer.Exit(int(any(result.state == "failed" for result in results)))


def _format_counts(counts: Counter[str]) -> str:
    return ", ".join(f"{number:,} {kind}" for kind, number in counts.most_common())


def import_files(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders, or - for standard input.")],
    instance: Annotated[str, typer.Option(metavar="NAME", help="The instance to load into.")] = "default",
    namespace: Namespace = "",
    prune: Annotated[
        bool, typer.Option("--prune", help="Also remove missing objects of the kinds in the input.")
    ] = False,
    argocd_version: Annotated[
        str, typer.Option(metavar="VERSION", help="Argo CD's version, where its ConfigMaps have no label for it.")
    ] = "",
) -> None:
    """Load the output of `kubectl get`, `argocd app list -o json` or `argocd admin export`."""
    if not INSTANCE_NAME.fullmatch(instance):
        fail(f"--instance must be {INSTANCE_NAME_RULE}")
    _check_namespace(namespace)
    if argocd_version and not ArgoVersion.parse(argocd_version):
        fail(f"--argocd-version must be {VERSION_RULE}")
    database.migrate()
    skipped = Skipped()
    with progress() as report:
        secret_names = current_config().secret_names if settings.ARGOVIEW_CONFIG else None
        result = import_objects(
            read_objects(paths, skipped), instance, namespace, prune, report, skipped, argocd_version, secret_names
        )
    for line in result.malformed:
        say(f"warning: left out as malformed: {line}")
    for line in result.notes:
        say(f"warning: {line}")
    say(
        f"{instance}: imported {_format_counts(result.read)} ({_format_tally(result.tally)})"
        if result.read
        else "Nothing to import."
    )
    if result.skipped:
        say(f"skipped {counted(result.skipped.total(), 'other object')}: {_format_counts(result.skipped)}")
    if skipped.documents or skipped.files:
        say(f"skipped {counted(skipped.documents, 'document')} and {counted(skipped.files, 'file')} with no object")


def forget(name: Annotated[str, typer.Argument(help="The instance.")]) -> None:
    """Remove an instance with all its data and history."""
    database.migrate()
    if any(instance.name == name for instance in current_config().instances):
        fail(f"`{name}` is still in {settings.ARGOVIEW_CONFIG}; take it out there first")
    if not INSTANCE_NAME.fullmatch(name) or not Instance.objects.filter(name=name).exists():
        fail(f"there is no instance `{name}`; `argoview instances` lists them")
    with instance_lock(name, wait=True):
        Instance.objects.filter(name=name).delete()
    cache_file.remove_all()
    say(f"{name}: removed")


def migrate() -> None:
    """Bring the database up to date. Every other command that uses it does so too."""
    database.migrate()
