"""Reads and writes the `ask` of a saved question, which is a list's route with its query."""

import difflib
from urllib.parse import parse_qs, urlencode

from inventory.query.answer import QUESTIONS, Question
from inventory.query.errors import BadQuery
from inventory.query.filters import Params

OWN_ROUTE = "questions/"
# They shape a reply and leave its count alone. An address that was copied from the API may have them.
_OF_THE_REPLY = ("limit", "offset", "format")
# The lists whose page has another path, or shows them in one of its views.
_PAGES: dict[str, tuple[str, Params]] = {
    "applications/counts/": ("applications/", {}),
    "decisions/": ("decisions/clusters/", {}),
    "deploys/": ("deploys/", {"view": ["each"]}),
    "deploys/revisions/": ("deploys/", {}),
    "drift/resources/": ("drift/", {"view": ["each"]}),
    "history/counts/": ("history/", {"by": [], "ordering": []}),
    "resources/counts/": ("resources/", {"view": ["grouped"]}),
    "stuck/": ("stuck/", {"view": ["each"]}),
    "stuck/causes/": ("stuck/", {}),
}


def read_ask(ask: str) -> tuple[Question, dict[str, list[str]]]:
    """Returns the list that is asked and its parameters. Raises BadQuery if there is no such list."""
    route, _, query = ask.partition("?")
    route = route.strip("/").removeprefix("api/v1/") + "/"
    if route == OWN_ROUTE:
        raise BadQuery(f"a saved question cannot ask `{OWN_ROUTE}`")
    if route not in QUESTIONS:
        known = sorted(QUESTIONS.keys() - {OWN_ROUTE})
        close = difflib.get_close_matches(route[:64], known, n=1)
        hint = f"did you mean `{close[0]}`?" if close else f"the lists are: {', '.join(known)}"
        raise BadQuery(f"there is no list `{route[:64]}`; {hint}")
    params = parse_qs(query, keep_blank_values=True)
    return QUESTIONS[route], {name: values for name, values in params.items() if name not in _OF_THE_REPLY}


def write_ask(question: Question, params: Params) -> str:
    query = urlencode(params, doseq=True, safe=":,/=")
    return f"{question.path}?{query}" if query else question.path


def page_of(ask: str) -> str:
    """Gives the page that shows the rows of a valid `ask`, relative to argoview's address."""
    question, params = read_ask(ask)
    path, changes = _PAGES.get(question.path, (question.path, {}))
    query = urlencode({**params, **changes}, doseq=True, safe=":,/=")
    return f"{path}?{query}" if query else path
