"""Template tags for saved questions: the lines that save a list, and the link back to one."""

import hashlib

from django import template
from django.conf import settings
from django.urls import reverse

from inventory.formats.yaml_writer import as_yaml
from inventory.pages.listpage import ListPage
from inventory.questions.asks import OWN_ROUTE, page_of, write_ask

register = template.Library()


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
    return reverse("overview") + page_of(ask)


@register.simple_tag
def has_instances_file() -> bool:
    return bool(settings.ARGOVIEW_CONFIG)
