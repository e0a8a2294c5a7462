"""The home page: the fleet's size and health, what needs attention, and common questions to start from."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from inventory.findings.collection import finding_rows
from inventory.lists import counts, stuck
from inventory.pages.addresses import api_url
from inventory.pages.deploys import problem_counts
from inventory.query.filters import Criteria
from inventory.query.fleet import Fleet
from inventory.query.selection import Selection, select
from inventory.query.stuck_selection import StuckSelection
from inventory.requests import fleet_of

_KINDS_SHOWN = 8
_STUCK_SHOWN = 5
_CHOICES = 200
_BUILT_IN_GROUPS = ("", "apps", "batch", "policy", "autoscaling")


class StarterQuestion(NamedTuple):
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


def _starter_questions(fleet: Fleet, selection: Selection, kinds: list[dict[str, str]]) -> list[StarterQuestion]:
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
        StarterQuestion("Which apps deploy the kind", "?", applications, {}, "kind", kind_names),
        StarterQuestion(
            "Which apps put a ClusterRole in", "?", applications, {"kind": "ClusterRole"}, "cluster", clusters
        ),
        StarterQuestion(
            "Which Deployments belong to apps labelled", "?", resources, {"kind": "Deployment"}, "label", labels
        ),
        StarterQuestion("What do the apps of the ApplicationSet", "manage?", resources, {}, "appset", appsets),
        StarterQuestion(
            "How many of each kind are in", "?", resources, {"view": "grouped", "by": "kind"}, "cluster", clusters
        ),
        StarterQuestion(
            "How many of each kind are in all clusters together?", "", resources, {"view": "grouped", "by": "kind"}
        ),
        StarterQuestion(
            "What is degraded on clusters labelled",
            "?",
            applications,
            {"app_health": "Degraded"},
            "cluster_label",
            cluster_labels,
        ),
        StarterQuestion("Which apps run the image", "?", applications, {}, "image", _most_common(selection, "image")),
        StarterQuestion(
            "Which version of the chart",
            "is where?",
            reverse("versions"),
            {},
            "chart",
            _most_common(selection, "chart"),
        ),
        StarterQuestion(
            "Which clusters lack the apps of", "?", reverse("clusters"), {"missing": "true"}, "appset", appsets
        ),
    ]


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    fleet = fleet_of(request)
    selection = select(fleet)
    kinds = list(counts.resource_counts.ask(fleet, {"by": ["kind"]}).all_rows())
    found = StuckSelection(fleet, Criteria())
    attention = stuck.causes_of(found)
    context = {
        "stuck": attention.fetch(0, _STUCK_SHOWN),
        "all_stuck": len(found.slots),
        "problems": problem_counts(found),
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
        "starts": _starter_questions(fleet, selection, kinds),
        "warnings": attention.warnings,
        "api": api_url("applications/counts/", {"by": ["app_health,app_sync"]}),
    }
    return render(request, "overview.html", context)


@require_safe
def finding_summary(request: HttpRequest) -> HttpResponse:
    """Renders the counts of findings. The page loads them separately, since the checks may have to run first."""
    codes = Counter((row["severity"], row["code"]) for row in finding_rows(fleet_of(request)))
    return render(request, "findings/_summary.html", {"codes": [(*key, count) for key, count in codes.items()]})
