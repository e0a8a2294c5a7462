"""Gets answers for the reading commands: from a server's API if one is named, otherwise from the database."""

import os
import random
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import orjson

from argoview.cli.console import fail, say
from inventory.formats.tables import Block, Row, in_chunks
from inventory.kube.objects import text_at
from inventory.secrets.free_text import redacted
from inventory.warnings import Caveat

if TYPE_CHECKING:
    from inventory.query.filters import Params
    from inventory.query.fleet import Fleet

_TIMEOUTS = (10, 300)
_MOST_SECONDS_BUSY = 120


class Rows(NamedTuple):
    columns: Sequence[str]
    total: int
    warnings: list[Caveat]
    blocks: Iterable[Block]

    @property
    def rows(self) -> Iterator[Row]:
        return chain.from_iterable(self.blocks)


def local_fleet() -> "Fleet":
    from argoview.database import migrate
    from inventory.query.access import OPERATOR
    from inventory.query.fleet import Fleet

    migrate()
    return Fleet(OPERATOR)


def _request_patiently(shown: str, *arguments: Any, **options: Any) -> Any:
    """Asks again while the server says that it is busy, for a bounded time. No request changes anything."""
    import requests

    deadline, has_said = time.monotonic() + _MOST_SECONDS_BUSY, False
    while True:
        response = requests.request(*arguments, **options)
        wait = response.headers.get("Retry-After", "")
        if response.status_code not in (429, 503) or not (wait.isascii() and wait.isdigit() and len(wait) < 10):
            return response
        # Clients that were refused together should not come back together.
        seconds = max(int(wait), 1) * random.uniform(1, 1.25)
        if time.monotonic() + seconds > deadline:
            return response
        response.close()
        if not has_said:
            has_said = True
            say(f"argoview: {shown} is busy; trying again for up to {_MOST_SECONDS_BUSY} s")
        time.sleep(seconds)


def call(server: str, path: str, params: "Params | None" = None, body: Any = None, failure_code: int = 1) -> Any:
    """Calls the API and returns the successful response, unread. With a body it is a POST.

    A 400 exits with 2, and any other failure with `failure_code`.
    """
    import requests

    shown, token = redacted(server), os.environ.get("ARGOVIEW_TOKEN", "").strip()
    if not server.startswith(("http://", "https://")):
        fail(f"--server must start with https:// or http://, not {shown}")
    if not (token.isascii() and token.isprintable()):
        fail("ARGOVIEW_TOKEN holds characters that no token has")
    try:
        response = _request_patiently(
            shown,
            "GET" if body is None else "POST",
            f"{server.rstrip('/')}/api/v1/{path}",
            params=dict(params or {}),
            json=body,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=_TIMEOUTS,
            stream=True,
            allow_redirects=False,
        )
    except requests.exceptions.SSLError:
        fail(f"{shown} has a certificate that is not trusted; REQUESTS_CA_BUNDLE names a CA", failure_code)
    except requests.RequestException as error:
        fail(f"{shown} cannot be reached ({type(error).__name__})", failure_code)
    is_json = "json" in response.headers.get("Content-Type", "")
    if response.status_code != 200 or not is_json:
        _explain_refusal(response, shown, is_json, failure_code)
    return response


def json_reply(
    server: str, path: str, failure_code: int, keys: Collection[str], params: "Params | None" = None, body: Any = None
) -> Any:
    """Calls the API, and exits unless the reply is whole and has these keys."""
    import requests

    response = call(server, path, params, body, failure_code)
    try:
        reply = orjson.loads(response.content)
    except (requests.RequestException, orjson.JSONDecodeError):
        fail("the server's reply broke off", failure_code)
    if not isinstance(reply, dict) or not reply.keys() >= set(keys):
        fail("the server's reply is not argoview's", failure_code)
    return reply


def versioned_reply(server: str, path: str, params: "Params | None" = None, body: Any = None) -> Any:
    """Asks for a plan or its inputs. Without a readable reply it exits as unknown, so that a gate stays shut."""
    from decisions.plan.gate import UNKNOWN
    from decisions.plan.reply import own_versions

    reply, own = json_reply(server, path, UNKNOWN, (), params, body), own_versions()
    if reply.get("format_version") != own["format_version"]:
        theirs = text_at(reply, "argoview_version") or "older than 0.2.0"
        fail(
            f"this CLI is argoview {own['argoview_version']} and the server is {theirs}, and their plans differ in "
            "format; upgrade the older of the two",
            UNKNOWN,
        )
    return reply


def _explain_refusal(response: Any, shown: str, is_json: bool, failure_code: int) -> NoReturn:
    try:
        detail = text_at(response.json(), "detail")
    except ValueError:
        detail = "that is not argoview's API"
    if response.status_code == 400 and is_json:
        fail(detail)
    hint = "; set ARGOVIEW_TOKEN to a token from `argoview token create`" if response.status_code == 401 else ""
    fail(f"{shown} answered {response.status_code}: {detail.rstrip('.')}{hint}", failure_code)


def ask(server: str, path: str, params: "Params", failure_code: int = 1) -> Rows:
    """Returns all rows of a list, from one consistent state of the fleet."""
    if not server:
        from inventory.query.answer import QUESTIONS

        QUESTIONS[path].filters.criteria(params)
        answer = QUESTIONS[path].ask(local_fleet(), params)
        return Rows(answer.columns, answer.count, answer.warnings, answer.blocks())
    lines = _json_lines(call(server, path, {**params, "format": ["jsonl"]}, failure_code=failure_code))
    head = next(lines, None)
    if not isinstance(head, dict) or "columns" not in head:
        fail("the server's reply is not argoview's", 1)
    return Rows(head["columns"], head["count"], head["warnings"], _checked_against_count(head["count"], lines))


def _json_lines(response: Any) -> Iterator[Any]:
    import requests

    try:
        yield from map(orjson.loads, filter(None, response.iter_lines(65536, delimiter=b"\n")))
    except (requests.RequestException, orjson.JSONDecodeError):
        return


def _checked_against_count(count: int, rows: Iterator[Row]) -> Iterator[Block]:
    received = 0
    for block in in_chunks(rows):
        received += len(block)
        yield block
    if received != count:
        fail(f"the reply broke off after {received:,} of {count:,} rows", 1)
