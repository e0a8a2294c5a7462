"""Tries each listed repository that the viewer's Applications use, and names those that are not listed."""

import json
import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait

from cachetools.func import ttl_cache

from decisions.base.errors import ArgoError, Unknown
from decisions.service.rendering import ServerSources
from decisions.service.rights import readable_urls
from decisions.service.setup import SetupCheck
from inventory.argocd.repositories import address_key, longest_prefix, without_credentials
from inventory.query.fleet import Fleet
from inventory.query.selection import Selection
from inventory.sources.config import current_config
from inventory.wording import counted, sentence

WAIT_SECONDS = 10
_REMEMBERED_SECONDS = 15
_AT_ONCE = threading.Semaphore(8)
_MOST_LINES = 20


@ttl_cache(maxsize=4096, ttl=_REMEMBERED_SECONDS)
def _trial(listed: str, url: str, chart: str, target: str) -> Future[str]:
    """Comes to hold why the repository cannot be read, or "". Its thread does not keep a command from ending."""
    problem: Future[str] = Future()

    def read() -> None:
        with _AT_ONCE:
            try:
                ServerSources([listed]).try_to_read(url, chart, target)
                problem.set_result("")
            except (Unknown, ArgoError) as error:
                problem.set_result(without_credentials(str(error)))

    threading.Thread(target=read, daemon=True).start()
    return problem


def _listing(url: str, chart: str, listed: list[str]) -> str | None:
    if chart or url.startswith("oci://"):
        return longest_prefix(url, listed)
    return next((each for each in listed if address_key(each) == address_key(url)), None)


def _outcome(url: str, trial: Future[str]) -> SetupCheck:
    if not trial.done():
        return SetupCheck("repository", "missing", f"{url} did not answer within {WAIT_SECONDS} s.")
    if not trial.result():
        return SetupCheck("repository", "works", f"{url} can be read.")
    entry = json.dumps({"url": url, "username": "USER", "passwordFile": "FILE"})
    if url.startswith("ssh://") or "@" in url.partition("/")[0]:
        entry = json.dumps({"url": url, "sshKeyFile": "FILE"})
    fix = f"# If it is private, in the instances file:\ncredentials:\n  - {entry}"
    return SetupCheck("repository", "missing", sentence(f"{url} cannot be read: {trial.result()}"), fix)


def repository_checks(fleet: Fleet, apps: Selection) -> Iterator[SetupCheck]:
    config, readable = current_config(), readable_urls(fleet)
    sources = zip(*map(apps.values, ("repo", "chart", "target")), strict=True)
    wanted, unlisted = {each: (each, "", "") for each in readable if each in config.rendered_repositories}, []
    for url, (chart, target) in sorted({url: (chart, target) for url, chart, target in sources if url}.items()):
        if (listed := _listing(url, chart, list(config.repositories))) is None:
            unlisted.append(url)
        elif listed in readable:
            wanted[listed] = (url, chart, target) if chart or url.startswith("oci://") else (listed, "", "")
    trials = {without_credentials(listed): _trial(listed, *source) for listed, source in wanted.items()}
    wait(trials.values(), WAIT_SECONDS)
    yield from (_outcome(url, trial) for url, trial in sorted(trials.items()))
    if unlisted:
        message = (
            f"Applications use {counted(len(unlisted), 'repository')} that the instances file does not list. "
            "The server reads none of those, for git generators, plans, rollouts or a deploy's diff."
        )
        entries = "".join(f"\n  - url: {json.dumps(each)}" for each in unlisted[:_MOST_LINES])
        yield SetupCheck("repositories", "off", message, f"repositories:{entries}")
