"""Template tags that link a name: to its own page if the viewer may open that, otherwise to a list filtered by it."""

import re
from collections.abc import Mapping
from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString

from inventory.argocd.finding import Subject
from inventory.argocd.repositories import commit_url
from inventory.pages.addresses import filtered, with_query
from inventory.pages.listpage import ListPage
from inventory.pages.subjects import subject_url
from inventory.query.fleet import Fleet
from inventory.query.spelling import filter_value
from inventory.requests import fleet_of

register = template.Library()

_WHOLE_OBJECT = re.compile(r"^apiVersion: .*\nkind: .*\nmetadata:", re.MULTILINE)

NOTHING = SafeString('<span class="muted">–</span>')
_LONG_RUN = re.compile(r"[^- ]{17}")
_NAME_PIECE = re.compile(r".{1,16}(?:(?<=[-./:@_=])|(?<=[a-z])(?=[A-Z])|$)|.{16}", re.DOTALL)


@register.filter
def breakable(name: str) -> SafeString:
    """Lets a long name wrap, between its words where it has any, so that a table need not cut it."""
    if not _LONG_RUN.search(name):
        return escape(name)
    return SafeString("<wbr>".join(map(escape, _NAME_PIECE.findall(name))))


def _link(url: str, text: str) -> SafeString:
    return format_html('<a href="{}">{}</a>', url, breakable(text)) if text else NOTHING


def _fleet(context: template.Context) -> Fleet:
    return fleet_of(context["request"])


@register.filter
def short_revision(revision: str) -> str:
    return revision[:7] if re.fullmatch(r"[0-9a-f]{40,64}", revision) else revision


@register.simple_tag
def list_url(page: str, **filters: Any) -> str:
    return filtered(page, **filters)


@register.simple_tag(takes_context=True)
def label_url(context: template.Context, to: str, selector_filter: str, key: str, value: str) -> str:
    """Returns the list of what has a label. On that list itself, it adds to the filters."""
    page, selector = context.get("page"), f"{key}={value}"
    if page and page.path == reverse(to):
        return str(
            page.url(**{selector_filter: list(dict.fromkeys([*page.params.get(selector_filter, []), selector]))})
        )
    return filtered(to, **{selector_filter: selector})


@register.simple_tag
def narrow(page: ListPage, name: str, value: str) -> SafeString:
    """Links a value to this list, filtered by that value."""
    return _link(page.url(**{name: filter_value(name, value)}), value)


@register.simple_tag
def drill_url(page: ListPage, to: str, **filters: Any) -> str:
    """Returns the URL of another list, with this list's filters and the given ones."""
    kept = {name: values for name, values in page.asked.items() if name not in ("ordering", "missing", "cluster_q")}
    return with_query(reverse(to), kept | {name: [filter_value(name, value)] for name, value in filters.items()})


@register.simple_tag
def app_link(instance: str, namespace: str, name: str) -> SafeString:
    return _link(reverse("application", args=[instance, namespace, name]), name)


@register.simple_tag(takes_context=True)
def past_app_link(context: template.Context, instance: str, namespace: str, name: str) -> SafeString:
    """Links an app to its page or, if it no longer exists, to its history."""
    if _fleet(context).app(instance, namespace, name):
        return app_link(instance, namespace, name)
    return _link(filtered("history", instance=instance, app=f"{namespace}/{name}"), name)


@register.simple_tag(takes_context=True)
def deploy_link(context: template.Context, row: Mapping[str, Any]) -> SafeString:
    """Links a deploy to what it changed, if it is in the history of an app that still exists."""
    app = row["instance"], row["app_namespace"], row["app"]
    if row["id"] is None or not row["previous_revision"] or not _fleet(context).app(*app):
        return SafeString("")
    return format_html("<small>{}</small>", _link(reverse("deploy", args=[*app, row["id"]]), f"Deploy {row['id']}"))


@register.simple_tag(takes_context=True)
def cluster_link(context: template.Context, instance: str, name: str, server: str = "") -> SafeString:
    named = _fleet(context).places_by_name.get((instance, name), [])
    if not named:
        return _link(filtered("applications", instance=instance, cluster=name), name)
    which = {"server": [server]} if server and len(named) > 1 else {}
    return _link(with_query(reverse("cluster", args=[instance, name]), which), name)


@register.simple_tag(takes_context=True)
def project_link(context: template.Context, instance: str, name: str) -> SafeString:
    if _fleet(context).project(instance, name):
        return _link(reverse("project", args=[instance, name]), name)
    return _link(filtered("applications", instance=instance, project=name), name)


@register.simple_tag(takes_context=True)
def appset_link(context: template.Context, instance: str, namespace: str, name: str) -> SafeString:
    if _fleet(context).appset(instance, namespace, name):
        return _link(reverse("applicationset", args=[instance, namespace, name]), name)
    return _link(filtered("applications", instance=instance, appset=name), name)


@register.simple_tag(takes_context=True)
def object_link(context: template.Context, instance: str, kind: str, namespace: str, name: str) -> SafeString:
    """Links an object by its name, unless this is its own page."""
    url = subject_url(_fleet(context), instance, Subject(kind, namespace, name))
    request = context["request"]
    here = request.headers.get("HX-Current-URL") or request.path  # a panel is fetched from its page
    return breakable(name) if here.partition("?")[0].endswith(url) else _link(url, name)


@register.simple_tag(takes_context=True)
def subject_link(context: template.Context, instance: str, subject: str) -> SafeString:
    """Links an object that a finding names, given as `Kind/namespace/name` or `Kind/name`."""
    named = Subject.parse(subject)
    return format_html("{} {}", named.kind, object_link(context, instance, *named))


@register.simple_tag(takes_context=True)
def can_be_tried(context: template.Context, finding: Mapping[str, Any]) -> bool:
    """Whether a finding's fix is whole objects, and the viewer may ask what applying them would do."""
    access = _fleet(context).access.get(finding["instance"])
    return bool(access and _WHOLE_OBJECT.search(finding["fix"]) and access.sees_all_clusters)


@register.simple_tag
def revision_link(repository: str, revision: str) -> SafeString:
    """Shows a revision, as a link to its commit where the forge is known."""
    if not revision:
        return NOTHING
    text = format_html('<code title="{}">{}</code>', revision, short_revision(revision))
    url = commit_url(repository, revision)
    return (
        format_html('<a class="commit" href="{}" target="_blank" rel="noopener noreferrer">{}</a>', url, text)
        if url
        else text
    )


def _sort_link(page: ListPage, key: str, title: str, is_number: bool = False) -> SafeString:
    direction = {key: "ascending", f"-{key}": "descending"}.get(page.ordering, "")
    descends_next = direction == "ascending" or (not direction and is_number)
    url = page.url(ordering=f"-{key}" if descends_next else key)
    return format_html('<a class="{}" href="{}">{}</a>', direction, url, title)


@register.simple_tag
def sort_header(
    page: ListPage, key: str, title: str, css: str = "", also: str = "", also_title: str = ""
) -> SafeString:
    """`also` is the key of a second value that the column's cells have below the first."""
    links = _sort_link(page, key, title, "num" in css)
    if also:
        links = format_html("{} · {}", links, _sort_link(page, also, also_title))
    is_sorted = page.ordering and page.ordering.removeprefix("-") in (key, also)
    direction = "none" if not is_sorted else "descending" if page.ordering.startswith("-") else "ascending"
    return format_html('<th scope="col" class="{}" aria-sort="{}">{}</th>', css, direction, links)
