"""Chooses where a command reads its instances: from the database, from a server, or straight from one Argo CD."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

import typer

from argoview import database
from argoview.cli.console import fail, progress
from argoview.cli.loading import api_at, name_of_api
from argoview.cli.remote_presents import remote_presents
from decisions.plan import gate
from decisions.plan.model import Present
from decisions.service.argocd_api import using_api
from decisions.service.presents import stored_presents
from inventory.query.fleet import FleetOnDemand
from inventory.sources.config import DEFAULT_TOKEN, InstanceConfig, current_config

if TYPE_CHECKING:
    from inventory.sync.full import SyncResult

ReadArgoCd = Annotated[
    str,
    typer.Option(
        "--argocd", metavar="URL", help="Read this Argo CD, with the token in ARGOCD_AUTH_TOKEN, and store nothing."
    ),
]
RenderBranches = Annotated[
    bool,
    typer.Option("--render-branches", help="Let that Argo CD render plugins, which runs the branch's code there."),
]


@dataclass(frozen=True)
class UnstoredInstance:
    config: InstanceConfig

    def sync(self) -> "SyncResult":
        """Reads Argo CD again. A fleet that is made afterwards has the new state."""
        from inventory.sources.connect import connect  # only now, since its clients are slow to import
        from inventory.sync.full import sync_instance

        with progress() as report:
            return sync_instance(self.config, connect, report)


def _config_of(url: str, render_branches: bool) -> InstanceConfig:
    """An entry of the instances file with this address gives the name and the settings, but not the token."""
    api, file = api_at(url), current_config()
    config = InstanceConfig(name_of_api(api), secret_names=list(file.secret_names))
    for each in file.instances:
        if each.api and each.api.address == api.address:
            config, api = each, replace(each.api, token=DEFAULT_TOKEN, supplement=None, beside_kubernetes=False)
            break
    return replace(config, api=replace(api, renders_branches=api.renders_branches or render_branches))


@contextmanager
def use_argocd(url: str, render_branches: bool = False) -> Iterator[UnstoredInstance]:
    """Inside it, the stored fleet is this Argo CD alone, in memory. Exits as unknown unless all of it is read."""
    instance = UnstoredInstance(_config_of(url, render_branches))
    with database.in_memory(), using_api(instance.config):
        result = instance.sync()
        if result.state != "ok":
            what = "cannot be read" if result.state == "failed" else "can be read only in part"
            fail(f"Argo CD {what}: " + "\n  ".join(result.error.splitlines()), gate.UNKNOWN)
        yield instance


def refuse_server(context: typer.Context) -> None:
    """For a command that was given `--argocd`. ARGOVIEW_SERVER is only a default, so it gives way."""
    for each in (context, context.find_root()):
        source = each.get_parameter_source("server")
        if source and source.name == "COMMANDLINE" and each.params["server"]:
            fail("give --argocd or --server, not both")


def chosen_presents(
    context: typer.Context, server: str, instances: list[str], argocd: str, render_branches: bool = False
) -> list[Present]:
    """The named instances, or all of them. They can be read until the command ends."""
    if argocd:
        refuse_server(context)
        context.with_resource(use_argocd(argocd, render_branches))
    elif render_branches:
        fail("--render-branches needs --argocd; for a stored instance, set `renderBranches` in the instances file")
    elif server:
        return remote_presents(server, instances)
    else:
        database.migrate()
    return stored_presents(FleetOnDemand(), instances)
