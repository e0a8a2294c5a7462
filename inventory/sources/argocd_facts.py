"""Asks Argo CD's API about many Applications, one by one: in parallel, and within a rate limit."""

import re
import threading
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import TypeVar
from urllib.parse import quote, urlencode

import orjson

from inventory.argocd.live_facts import LiveFacts, facts_of
from inventory.argocd.manifests import Manifests, ManifestsRequest, no_manifests
from inventory.kube.objects import Object, ObjectName, list_at, map_at, text_at
from inventory.secrets.concealer import Concealer
from inventory.sources.argocd_client import REPLY_SECONDS, SILENCE_SECONDS, ArgoCdClient, ServerFailure
from inventory.sources.config import ApiConfig
from inventory.sources.source import GRANT_READ_ONLY, Refused, Unreachable

PARALLEL_REQUESTS, REQUESTS_PER_SECOND = 8, 400
PARALLEL_RENDERS = 4  # the repo server must go on serving the controller
_MAX_FAILURES_IN_A_ROW = PARALLEL_REQUESTS  # then Argo CD is taken to be down, and is not asked again
_SOURCE_FAILS = re.compile("error generating manifests|Manifest generation error|helm template|kustomize build")
_IS_PASSING = re.compile("DeadlineExceeded|Unavailable|ResourceExhausted|timeout after")
Asked = TypeVar("Asked")
Answer = TypeVar("Answer")


class _AppReader:
    def __init__(self, client: ArgoCdClient, concealer: Concealer) -> None:
        self._client, self._concealer = client, concealer
        self._lock, self._next_turn = threading.Lock(), 0.0
        self._failures: list[str] = []

    def _path(self, app: ObjectName, route: str, *query: tuple[str, object]) -> str:
        """Waits for this request's turn."""
        with self._lock:
            self._next_turn = turn = max(self._next_turn + 1 / REQUESTS_PER_SECOND, time.monotonic())
        time.sleep(max(turn - time.monotonic(), 0))
        parameters = urlencode([("appNamespace", app.namespace), *query])
        return f"/api/v1/applications/{quote(app.name, safe='')}/{route}?{parameters}"

    def managed_resources(self, app: ObjectName) -> list[Object]:
        documents = list(self._client.documents(self._path(app, "managed-resources"), REPLY_SECONDS))
        items = [map_at(each.value) for each in documents if each.enclosing is not None]
        is_empty = len(documents) == 1 and documents[0].value in ({}, {"items": None}, {"items": []})
        if not (is_empty or (items and all(text_at(each, "kind") and "liveState" in each for each in items))):
            raise ValueError
        return items

    def facts(self, app: ObjectName) -> LiveFacts:
        items = self.managed_resources(app)
        return facts_of(items, self._client.reply(self._path(app, "resource-tree")), self._concealer)

    def manifests(self, request: ManifestsRequest) -> Manifests:
        # Argo CD reads `revision` for an app with `source`, and the other two for one with `sources`.
        query: list[tuple[str, object]] = [("revision", request["revisions"][0])]
        for position, revision in enumerate(request["revisions"], 1):
            query += [("sourcePositions", position), ("revisions", revision)]
        path = self._path(ObjectName(request["namespace"], request["name"]), "manifests", *query)
        try:
            reply = self._client.reply(path, SILENCE_SECONDS)
        except ServerFailure as failure:
            # Its message is not passed on, since it has what the plugin printed.
            if _SOURCE_FAILS.search(str(failure)) and not _IS_PASSING.search(str(failure)):
                return no_manifests("Argo CD fails to render it", is_broken=True)
            return no_manifests("it answers with an error, as for a commit that it cannot fetch")
        objects = [orjson.loads(str(each)) for each in list_at(reply, "manifests")]
        if (reply and not objects) or not all(text_at(each, "kind") for each in objects):
            raise ValueError
        return {"objects": self._concealer.objects(objects), "problem": "", "is_broken": False}

    def attempt(self, ask: Callable[["_AppReader", Asked], Answer], asked: Asked) -> Answer | str:
        if len(failures := self._failures) >= _MAX_FAILURES_IN_A_ROW:
            return failures[-1]
        try:
            found = ask(self, asked)
        except Refused as refusal:
            advice = f"; {GRANT_READ_ONLY}" if refusal.status == 403 else ""
            return f"{self._client.address} answers with HTTP {refusal.status}{advice}"
        except Unreachable as error:
            self._failures.append(str(error))
            return str(error)
        except ValueError:
            return f"{self._client.address} does not give the resources as Argo CD's API does"
        self._failures = []
        return found


def _why_not_the_token(client: ArgoCdClient, digest: str) -> str:
    try:
        is_same = client.token_digest() == digest
    except Unreachable as error:
        return str(error)
    return "" if is_same else f"the token at hand is not the one that {client.address} was synced with; sync it again"


def _ask_each(
    client: ArgoCdClient,
    concealer: Concealer,
    ask: Callable[[_AppReader, Asked], Answer],
    asked: Iterable[Asked],
    at_once: int,
) -> list[Answer | str]:
    with ThreadPoolExecutor(at_once) as pool:
        return list(pool.map(partial(_AppReader(client, concealer).attempt, ask), asked))


def read_facts(
    config: ApiConfig, concealer: Concealer, apps: Collection[ObjectName], token_digest: str | None = None
) -> dict[ObjectName, LiveFacts | str]:
    """Gives each Application's facts, without their secrets, or else why they cannot be read.

    With `token_digest`, no other token is sent.
    """
    with closing(ArgoCdClient(config)) as client:
        if token_digest is not None and (problem := _why_not_the_token(client, token_digest)):
            return dict.fromkeys(apps, problem)
        return dict(zip(apps, _ask_each(client, concealer, _AppReader.facts, apps, PARALLEL_REQUESTS), strict=True))


def read_manifests(config: ApiConfig, concealer: Concealer, requests: Sequence[ManifestsRequest]) -> list[Manifests]:
    """Has the repo server render each request, which runs the code of those revisions there."""
    with closing(ArgoCdClient(config)) as client:
        found = _ask_each(client, concealer, _AppReader.manifests, requests, PARALLEL_RENDERS)
    return [no_manifests(each) if isinstance(each, str) else each for each in found]


def read_comparisons(
    config: ApiConfig, apps: Sequence[ObjectName], keep: Callable[[ObjectName, list[Object]], Answer]
) -> list[Answer | str]:
    """Hands `keep` each Application's `managed-resources`, with their secrets, and gives what it keeps of them."""
    with closing(ArgoCdClient(config)) as client:
        return _ask_each(client, Concealer(), lambda reader, app: keep(app, reader.managed_resources(app)), apps, 2)
