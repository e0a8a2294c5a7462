"""The template tag that shows a warning, with a link to what it is about."""

from django import template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from inventory.pages.addresses import with_query
from inventory.query import caveats
from inventory.query.filters import Params, filter_name
from inventory.query.fleet_filters import APP_FILTERS, FLEET_FILTERS, HISTORY_ONLY
from inventory.query.instance_states import POLICY_NOT_UNDERSTOOD
from inventory.templatetags.display import ticks
from inventory.warnings import INSTANCE_NOT_OK, Caveat, without_hint

register = template.Library()

_PAGES = {
    INSTANCE_NOT_OK.code: ("setup", "See what mends it"),
    caveats.NO_RIGHTS.code: ("access", "See my access"),
    POLICY_NOT_UNDERSTOOD.code: ("access", "See my access"),
    caveats.CLUSTERS_HIDDEN.code: ("access", "See my access"),
}


def _apps_url(written: str, asked: Params) -> str:
    """Keeps those of the page's filters under which the warning counted its Applications."""
    name, _, value = written.partition("=")
    counted_under = (APP_FILTERS - caveats.MAY_BE_UNREPORTED if name == "compared" else set(FLEET_FILTERS)) - {name}
    kept = {key: values for key, values in asked.items() if filter_name(key) in counted_under - HISTORY_ONLY}
    return with_query(reverse("applications"), {**kept, name: [value]})


@register.simple_tag(takes_context=True)
def warning_text(context: template.Context, warning: Caveat) -> SafeString:
    text = ticks(without_hint(warning))
    if "filter" in warning:
        url, title = _apps_url(warning["filter"], getattr(context.get("page"), "asked", {})), "Show which"
    elif warning["code"] in _PAGES:
        route, title = _PAGES[warning["code"]]
        url = reverse(route)
    else:
        return text
    request = context.get("request")
    is_here = request is None or url == request.get_full_path()  # a plan's HTML file has no server to link to
    return text if is_here else format_html('{} <a href="{}">{}</a>', text, url, title)
