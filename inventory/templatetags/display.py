"""Template filters and tags for numbers, statuses and charts. Charts are SVG, since the CSP forbids `style=`."""

import hashlib
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django import template
from django.conf import settings
from django.urls import NoReverseMatch, reverse
from django.utils import timezone
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString

from inventory import wording
from inventory.query.instance_states import instance_state
from inventory.requests import fleet_of
from inventory.templatetags.links import NOTHING
from inventory.wording import plural_of_kind

register = template.Library()

_TONES = {
    **dict.fromkeys(("Healthy", "healthy", "Synced", "ok", "added", "create", "Succeeded", "works"), "good"),
    **dict.fromkeys(
        ("Degraded", "failed", "error", "removed", "delete", "Failed", "Error", "Deleting", "missing"), "bad"
    ),
    **dict.fromkeys(("OutOfSync", "Missing", "partial", "stale", "warning", "keep", "waiting"), "warn"),
    **dict.fromkeys(("Progressing", "update", "Running", "Terminating", "syncing"), "busy"),
}
_PROBLEMS = {
    "confirmation": ("Needs confirmation", "warn"),
    "deleting": ("Deleting", "bad"),
    "comparison-error": ("Cannot compare", "bad"),
    "failing": ("Sync failing", "bad"),
    "degraded": ("Degraded", "bad"),
    "syncing": ("Syncing", "busy"),
    "missing": ("Missing", "warn"),
    "progressing": ("Progressing", "busy"),
    "health-unknown": ("Health unknown", "warn"),
    "not-reconciled": ("Not reconciled", "warn"),
    "out-of-sync": ("OutOfSync", "warn"),
    "suspended": ("Suspended", "plain"),
}
_TONE_ORDER = ("good", "busy", "warn", "bad", "plain")


@register.filter
def number(value: int) -> str:
    return f"{value:,}"


@register.filter
def short_number(value: int) -> str:
    """At most four characters, for a narrow cell."""
    if value < 10_000:
        return str(value)
    return f"{value / 1000:.0f}k" if value < 999_500 else f"{value / 1_000_000:.{int(value < 9_950_000)}f}M"


@register.filter
def tone(word: str) -> str:
    """Returns the CSS class that colours a status."""
    return _TONES.get(word, "plain")


@register.filter
def capitalized(text: object) -> str:
    return wording.capitalized(str(text))


@register.filter
def sentence(text: object) -> str:
    return wording.sentence(str(text))


@register.filter
def ticks(text: str) -> SafeString:
    """Escapes a message, and turns its `backticks` into `<code>`."""
    return SafeString(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(text)))


register.filter("plural", plural_of_kind)


@register.filter
def short_image(image: str) -> str:
    """Leaves out an image's registry and path, and the end of its digest."""
    return re.sub(r"(@sha256:[0-9a-f]{12})[0-9a-f]+", r"\1…", image.rpartition("/")[2])


@register.filter
def shortened(name: str, most: int) -> str:
    """Leaves out the middle, since long names differ at their start or, as URLs and ARNs do, at their end."""
    start = most // 3
    return name if len(name) <= most else f"{name[:start]}…{name[start + 1 - most :]}"


def _time(moment: datetime | str, wording: str) -> SafeString:
    """Renders a time as its distance from now, which takes the place of `{}` in the wording."""
    when = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    seconds = max(int((timezone.now() - when).total_seconds()), 0)
    size, unit = next(
        each for each in ((86400, "d"), (3600, "h"), (60, "min"), (1, "s")) if seconds >= each[0] or each[0] == 1
    )
    exact, text = f"{when:%Y-%m-%d %H:%M:%S} UTC", wording.format(f"{seconds // size} {unit}")
    return format_html('<time datetime="{}" title="{}">{}</time>', when.isoformat(), exact, text)


@register.filter
def age(moment: datetime | str | None) -> SafeString:
    return _time(moment, "{} ago") if moment else SafeString("never")


@register.simple_tag
def lasting(since: str, is_exact: bool) -> SafeString:
    """Says how long a state has lasted. One that was there at first sight may be older."""
    if not since:
        return SafeString("for an unknown time")
    return _time(since, "for {}" if is_exact else "for at least {}")


@register.simple_tag
def problem(name: str) -> SafeString:
    title, css = _PROBLEMS[name]
    return format_html('<span class="status {}">{}</span>', css, title)


@register.simple_tag
def status(word: str) -> SafeString:
    return format_html('<span class="status {}">{}</span>', tone(word), word) if word else NOTHING


@register.simple_tag
def icon(name: str) -> SafeString:
    # Not with `static()`, which for all of a page's icons takes a fifth of its rendering.
    address = f"{settings.STATIC_URL}icons.svg#{name}"
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}"/></svg>', address)


@register.simple_tag
def bar(value: int, peak: int) -> SafeString:
    share = max(100 * value / peak, 0.5) if value else 0
    return format_html(
        '<svg class="bar" aria-hidden="true"><rect width="{}%" height="100%" rx="2"/></svg>', f"{share:.1f}"
    )


@register.simple_tag
def status_bar(counts: Mapping[str, int]) -> SafeString:
    """Draws a stacked bar of statuses. A rare one is drawn a little wider, so that it still shows."""
    total = sum(counts.values())
    widths = {word: max(count / total, 0.015) for word, count in counts.items()}
    parts, left = [], 0.0
    for word in sorted(widths, key=lambda each: _TONE_ORDER.index(tone(each))):
        width = 100 * widths[word] / sum(widths.values())
        parts.append((tone(word), f"{left:.2f}", f"{width:.2f}"))
        left += width
    label = ", ".join(f"{count:,} {word or 'without a status'}" for word, count in counts.items()) or "no apps"
    rects = format_html_join("", '<rect class="{}" x="{}%" width="{}%" height="100%"/>', parts)
    return format_html('<svg class="bar shares" role="img"><title>{}</title>{}</svg>', label, rects)


@register.simple_tag(takes_context=True)
def nav_link(context: template.Context, route: str, title: str, *also: str) -> SafeString:
    """Renders a link of the left panel. `also` names further routes on which it is highlighted."""
    try:
        url = reverse(route)
    except NoReverseMatch:
        return SafeString("")
    match = context["request"].resolver_match
    current = SafeString(' aria-current="page"' if match and match.url_name in (route, *also) else "")
    return format_html('<a href="{}"{}>{}<span>{}</span></a>', url, current, icon(route), title)


def _mark(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]


@register.simple_tag(takes_context=True)
def fleet_state(context: template.Context) -> dict[str, Any]:
    """Returns the instances, those that are not ok first, and hashes that change with their data and their states."""
    fleet = fleet_of(context["request"])
    revisions = [(view.row.token, view.row.revision) for view in fleet.instances.values()]
    instances = [
        {"name": name, "state": instance_state(fleet, view), "current_at": view.current_at}
        for name, view in fleet.instances.items()
    ]
    instances.sort(key=lambda each: each["state"] == "ok")
    troubled = [(each["name"], each["state"]) for each in instances if each["state"] != "ok"]
    return {"instances": instances, "mark": _mark(revisions), "states_mark": _mark(troubled)}
