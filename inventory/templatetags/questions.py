"""Template tags for saved questions: the lines that save a list, and the link back to one."""

import hashlib

from django import template
from django.urls import is_valid_path, reverse

from inventory.formats.yaml_writer import as_yaml
from inventory.pages.listpage import ListPage
from inventory.questions.asks import OWN_ROUTE, write_ask

register = template.Library()

# The page at this list's own path shows other rows.
_PAGES_ELSEWHERE = {"decisions/": "decided"}


@register.simple_tag
def saved_question_lines(page: ListPage) -> str:
    """Returns the YAML that saves this list as a question; nothing for a list that cannot be saved."""
    if page.error or page.question.path == OWN_ROUTE:
        return ""
    ask = write_ask(page.question, {name: values for name, values in page.asked.items() if name != "ordering"})
    words = page.question.path.strip("/").split("/")
    # Every viewer sees the name, so it is not made of the filters' values.
    name = "-".join([*words, hashlib.sha256(ask.encode()).hexdigest()[:4]])
    entry = as_yaml([{"name": name, "title": f"Matching {' '.join(words)}", "ask": ask}])
    lines = [*entry.splitlines(), "  # expect: none  # any row is then a finding"]
    return "questions:\n" + "".join(f"  {line}\n" for line in lines)


@register.simple_tag
def rows_url(ask: str) -> str:
    """Returns the page with a question's rows or, for a list that has no page of its name, the API's reply."""
    route, mark, query = ask.partition("?")
    if route in _PAGES_ELSEWHERE:
        return reverse(_PAGES_ELSEWHERE[route]) + mark + query
    return reverse("overview" if is_valid_path(f"/{route}") else "api") + ask
