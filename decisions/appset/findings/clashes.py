"""Application names that several ApplicationSets generate."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from decisions.appset.findings.base import TemplateFinding
from inventory.argocd.finding import Finding, Subject, finding_code
from inventory.kube.objects import APPLICATION_SET, ObjectName
from inventory.wording import listed

APP_NAME_CLASH = finding_code("app-name-clash", "warning")


def shared_names(generated: Mapping[ObjectName, Iterable[str]]) -> dict[tuple[ObjectName, ...], list[str]]:
    """Maps each group of ApplicationSets to the names that they all generate, in one namespace."""
    makers: dict[tuple[str, str], list[ObjectName]] = defaultdict(list)
    for appset in sorted(generated):
        for app in generated[appset]:
            makers[appset.namespace, app].append(appset)
    shared: dict[tuple[ObjectName, ...], list[str]] = defaultdict(list)
    for (_, app), appsets in makers.items():
        if len(appsets) > 1:
            shared[tuple(appsets)].append(app)
    return shared


def clash_finding(appsets: Sequence[ObjectName], has_hidden: bool, apps: Iterable[str]) -> TemplateFinding:
    """Words a clash, as a finding about the first ApplicationSet. Give only what the viewer may see."""
    who = listed(each.name for each in appsets) + (" and one that you may not see" if has_hidden else "")
    names = listed(sorted(apps))
    finding = Finding(
        APP_NAME_CLASH,
        Subject(APPLICATION_SET.kind, *appsets[0]),
        f"The ApplicationSets {who} make the same Application name{f', {names}' if names else ''}. Whichever comes "
        "first owns the Application. Any other reports an error, and deletes none of its own Applications meanwhile.",
        "Give each template's `metadata.name` a prefix of its own. Renaming an Application deletes the old one, so "
        "rename in the ApplicationSet that does not own it.",
    )
    return TemplateFinding(finding, ("spec", "template", "metadata", "name"))
