"""The home page: the fleet's size and health, what needs attention, and the usual questions as one-click starts."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from inventory.findings.registry import finding_rows
from inventory.lists import counts
from inventory.pages.addresses import api_url
from inventory.query.caveats import caveats
from inventory.query.fleet import Fleet
from inventory.query.selection import Selection, select
from inventory.requests import fleet_of

_KINDS_SHOWN = 8
_CHOICES = 200
_BUILT_IN_GROUPS = ("", "apps", "batch", "policy", "autoscaling")


class Start(NamedTuple):
    """A question with one blank, filled in with something from this fleet."""

    before: str
    after: str
    action: str
    fixed: dict[str, str]
    blank: str = ""
    choices: list[str] = []


def _most_common(selection: Selection, name: str) -> list[str]:
    """The values that the most apps have."""
    dimension = selection.frame[name]
    tally = np.bincount(dimension.codes(selection.rows_of(dimension.part)))
    codes = np.argsort(-tally, kind="stable")[: min(_CHOICES, np.count_nonzero(tally))]
    words = (dimension.vocabulary.words[code] for code in codes.tolist())
    return ["=".join(word) if isinstance(word, tuple) else word for word in words if word]


def _starts(fleet: Fleet, selection: Selection, kinds: list[dict[str, str]]) -> list[Start]:
    resources, applications = reverse("resources"), reverse("applications")
    custom_first = sorted(kinds, key=lambda row: row["group"] in _BUILT_IN_GROUPS or row["group"].endswith(".k8s.io"))
    kind_names = list(dict.fromkeys(row["kind"] for row in custom_first))[:_CHOICES]
    clusters, appsets = _most_common(selection, "cluster"), _most_common(selection, "appset")
    labels = sorted(_most_common(selection, "label"), key=lambda each: not each.startswith("team="))
    pairs = Counter(
        f"{key}={value}" for place in fleet.places for key, value in place.label_sets[0].items() if "/" not in key
    )
    cluster_labels = sorted(pairs, key=lambda each: (not each.startswith("env=prod"), -pairs[each]))[:_CHOICES]
    return [
        Start("Which apps deploy the kind", "?", applications, {}, "kind", kind_names),
        Start("Which apps put a ClusterRole in", "?", applications, {"kind": "ClusterRole"}, "cluster", clusters),
        Start("Which Deployments belong to apps labelled", "?", resources, {"kind": "Deployment"}, "label", labels),
        Start("What do the apps of the ApplicationSet", "manage?", resources, {}, "appset", appsets),
        Start("How many of each kind are in", "?", resources, {"view": "grouped", "by": "kind"}, "cluster", clusters),
        Start("How many of each kind are in all clusters together?", "", resources, {"view": "grouped", "by": "kind"}),
        Start(
            "What is degraded on clusters labelled",
            "?",
            applications,
            {"app_health": "Degraded"},
            "cluster_label",
            cluster_labels,
        ),
        Start("Which apps run the image", "?", applications, {}, "image", _most_common(selection, "image")),
        Start(
            "Which version of the chart",
            "is where?",
            resources,
            {"view": "heatmap", "by": "revision,cluster"},
            "chart",
            _most_common(selection, "chart"),
        ),
        Start("Which clusters lack the apps of", "?", reverse("clusters"), {"missing": "true"}, "appset", appsets),
    ]


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    fleet = fleet_of(request)
    selection = select(fleet)
    kinds = list(counts.resource_counts.ask(fleet, {"by": ["kind"]}).all_rows())
    context = {
        "has_instances": bool(fleet.instances),
        "totals": [
            ("Applications", selection.app_count, reverse("applications")),
            ("Resources", selection.total, reverse("resources")),
            ("Clusters", len(fleet.places), reverse("clusters")),
            ("ApplicationSets", sum(1 for _ in fleet.appsets()), reverse("applicationsets")),
            ("Kinds", len(kinds), f"{reverse('resources')}?view=grouped&by=kind"),
        ],
        "statuses": [
            (title, name, dict(Counter(selection.values(name)).most_common()))
            for title, name in (("Health", "app_health"), ("Sync", "app_sync"))
        ],
        "kinds": kinds[:_KINDS_SHOWN],
        "all_kinds": len(kinds),
        "starts": _starts(fleet, selection, kinds),
        "warnings": caveats(selection),
        "api": api_url("applications/counts/", {"by": ["app_health,app_sync"]}),
    }
    return render(request, "overview.html", context)


@require_safe
def finding_summary(request: HttpRequest) -> HttpResponse:
    """Fetched after the page, since the checks may have to run first."""
    codes = Counter((row["severity"], row["code"]) for row in finding_rows(fleet_of(request)))
    return render(request, "findings/_summary.html", {"codes": [(*key, count) for key, count in codes.items()]})
