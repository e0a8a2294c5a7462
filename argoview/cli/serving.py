"""The long-running commands: `serve`, `watch` and `demo`."""

import os
import shutil
import signal
import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from django.conf import settings
from django.db import Error as DatabaseError

from argoview import database, heartbeat
from argoview.cli.console import fail, say
from argoview.cli.loading import (
    HOW_TO_NAME_AN_INSTANCE,
    ArgoCd,
    Context,
    CurrentContext,
    Kubeconfig,
    Namespace,
    chosen_instances,
)
from decisions.service.rendering import why_not_rendering
from inventory.query.access import OPERATOR
from inventory.query.fleet import Fleet
from inventory.questions.outcomes import outcomes
from inventory.sources.config import current_config
from inventory.sources.loopback import is_loopback
from inventory.system.lifetime import exit_on_signal

if TYPE_CHECKING:
    from argoview.server.worker import Listeners

Bind = Annotated[str, typer.Option(metavar="ADDR", help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port to listen on.")]
_DEMO_MARK = "ARGOVIEW_DEMO_HOME"


def _listen(bind: str, port: int, metrics_port: int | None = None) -> "Listeners":
    """Binds first, so that a port in use is an error before any work starts."""
    from argoview.server.worker import Listeners, listen

    def bound(number: int) -> socket.socket:
        try:
            return listen({"localhost": "127.0.0.1", "*": "0.0.0.0"}.get(bind, bind.strip("[]")), number)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            fail(f"cannot listen on {bind}, port {number}: {cause.partition(' (while')[0]}")

    if is_loopback(bind):
        settings.ALLOWED_HOSTS.append(bind)
    listeners = Listeners(bound(port), bound(metrics_port) if metrics_port else None)
    database.migrate()
    say(f"argoview is at http://{f'[{bind}]' if ':' in bind else bind}:{listeners.public.getsockname()[1]}/")
    return listeners


def _name_bad_questions() -> None:
    """Asks each saved question once, since a list finds some mistakes only as it answers."""
    # The server waits for a database that is down, and the questions' page names the bad ones too.
    with suppress(DatabaseError):
        for outcome in outcomes(Fleet(OPERATOR)):
            if outcome.state == "bad":
                say(f"argoview: {settings.ARGOVIEW_CONFIG}: the saved question {outcome.name} is bad: {outcome.error}")


def serve(
    bind: Bind = "127.0.0.1",
    port: Port = 8000,
    metrics_port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, metavar="N", help="Also serve /metrics on this port, to whoever reaches it."),
    ] = None,
    kubeconfig: Kubeconfig = "",
    context: Context = "",
    namespace: Namespace = "",
    current_context: CurrentContext = False,
    argocd: ArgoCd = "",
    expose_without_sign_in: Annotated[
        bool,
        typer.Option(
            "--expose-without-sign-in", help="Allow another address than loopback: whoever reaches it sees all."
        ),
    ] = False,
) -> None:
    """Migrate, serve the pages and the API, and sync unless REDIS_URL leaves that to workers."""
    from argoview.background.scheduler import Scheduler
    from argoview.server import startup
    from inventory.sync.full import register_instance, request_sync

    if settings.ARGOVIEW_AUTH == "local" and not is_loopback(bind) and not expose_without_sign_in:
        fail(
            f"{bind} is not a loopback address, and ARGOVIEW_AUTH=local has no sign-in; "
            "set it to oidc or proxy, or accept the risk with --expose-without-sign-in"
        )
    if settings.REDIS_URL and (kubeconfig or context or namespace or current_context or argocd):
        fail("with REDIS_URL the workers sync, and they read instances only from the file in ARGOVIEW_CONFIG")
    instances = chosen_instances(kubeconfig, context, namespace, current_context, argocd)
    listening = _listen(bind, port, metrics_port)
    # With Redis the plans are made by the workers, whose machines may differ.
    if current_config().rendered_repositories and not settings.REDIS_URL and (refusal := why_not_rendering()):
        say(f"argoview: {refusal}")
    if not instances() and not settings.ARGOVIEW_CONFIG:
        say("No instance is configured, so only what is stored is served; --argocd or --current-context names one.")
    for instance in instances():
        register_instance(instance)
        request_sync(instance.name)
    startup.run(listening, None if settings.REDIS_URL else Scheduler(instances), prepare=_name_bad_questions)


def watch(
    kubeconfig: Kubeconfig = "",
    context: Context = "",
    namespace: Namespace = "",
    current_context: CurrentContext = False,
    argocd: ArgoCd = "",
) -> None:
    """Keep watching every instance. Also run the full syncs and plans, unless REDIS_URL leaves them to Celery."""
    instances = chosen_instances(kubeconfig, context, namespace, current_context, argocd)
    if not instances() and not settings.ARGOVIEW_CONFIG:
        fail(f"no instance to watch; {HOW_TO_NAME_AN_INSTANCE}")

    from argoview.background.scheduler import Scheduler
    from argoview.server.background import run_background
    from argoview.server.capacity import raise_open_file_limit

    raise_open_file_limit()
    database.migrate()
    signal.signal(signal.SIGTERM, exit_on_signal)
    run_background(Scheduler(instances, heartbeat.beat))


def demo(port: Port = 8000) -> None:
    """Serve a sample fleet from a folder of its own. It needs no cluster and leaves your data alone."""
    if os.environ.get(_DEMO_MARK) != str(settings.ARGOVIEW_HOME):
        from argoview.demo.questions import save_questions
        from argoview.demo.repository import create_repository

        # Settings are read once, so the demo starts again with its own.
        folder = tempfile.mkdtemp(prefix="argoview-demo-")
        own = dict.fromkeys(("DATABASE_URL", "REDIS_URL", "ARGOVIEW_CONFIG"), "") | create_repository(Path(folder))
        own["ARGOVIEW_CONFIG"] = str(save_questions(Path(folder)))
        command = [sys.executable, "-P", "-m", "argoview", "demo", "--port", str(port)]
        os.execve(sys.executable, command, {**os.environ, **own, "ARGOVIEW_HOME": folder, _DEMO_MARK: folder})

    from argoview.background.scheduler import Scheduler
    from argoview.demo import demo_apis, keep_fresh, load_demo
    from argoview.server import startup
    from decisions.service.argocd_api import using_api

    try:
        with using_api(*demo_apis()):
            startup.run(_listen("127.0.0.1", port), Scheduler(list, keep_fresh), prepare=load_demo)
    finally:
        shutil.rmtree(settings.ARGOVIEW_HOME, ignore_errors=True)
