"""What the preview, what-if and explanation pages share: their request, their refusals and the result's context."""

from functools import partial
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django_htmx.middleware import HtmxDetails

from decisions.impact.reply import (
    ChangeRow,
    Reply,
    applications_of,
    collateral_of,
    fixed_applications_of,
    real_changes_of,
    violations_of,
)
from decisions.impact.summary import action_of, app_rows, data_at_stake, summarize, used_overrides, value_text
from decisions.languages.templates.go.encoding import to_yaml
from inventory.formats.documents import InputError
from inventory.kube.objects import CRD
from inventory.pages.addresses import filtered
from inventory.query.filters import BadQuery

REFUSALS = (BadQuery, InputError, PermissionDenied)
_ROWS_SHOWN = 200


class HtmxRequest(HttpRequest):
    """A request that has passed django-htmx's middleware."""

    htmx: HtmxDetails


def as_sentence(message: str) -> str:
    """Ends a message with a full stop. The engines leave it out, since a command prints them after `error:`."""
    return message if message.endswith((".", "?")) else f"{message}."


def _resource_links(change: ChangeRow, instance: str) -> dict[str, str]:
    """Links the counts of a change to just those resources. Where no filter picks them out, there is no link."""
    link = partial(filtered, "resources", instance=instance, app_namespace=change["app_namespace"], app=change["app"])
    if change["action"] == "delete":
        if change["resources"] and change["left_behind"]:
            return {"destroyed_url": link(kind__not=CRD.kind), "left_url": link(kind=CRD.kind)}
        return {"destroyed_url": link(), "left_url": link()}
    moved_from = next((each["old"] for each in change["diff"] if each["field"] == "spec.destination.namespace"), "")
    if not moved_from:
        return {"destroyed_url": link(requires_pruning="true", hook="false")}
    if any(field.startswith("spec.syncPolicy") for field in change["fields"]):
        return {}
    return {"destroyed_url": link(namespace=moved_from, hook="false")}


def reply_context(reply: Reply, instance: str) -> dict[str, Any]:
    """Builds the context of the result's template. Long lists are cut; the API has them whole."""
    applications = applications_of(reply) or fixed_applications_of(reply)
    generated = reply["generated"] if "generated" in reply else []  # noqa: SIM401 (`in` narrows the type)
    rows = app_rows(applications[:_ROWS_SHOWN])
    changes = real_changes_of(reply)
    return {
        "reply": reply,
        "verdict": summarize(reply),
        "apps": [
            {
                **row,
                **row["overrides"],
                "yaml": to_yaml(applications[at]),
                "parameters": sorted(generated[at]["parameters"].items()) if generated else [],
            }
            for at, row in enumerate(rows)
        ],
        "app_count": len(applications),
        "are_fixed": not applications_of(reply),
        "overrides": used_overrides(rows),
        "changes": [
            {
                **change,
                **_resource_links(change, instance),
                "action": action_of(change),
                "precious": data_at_stake(change),
                "diff": [(each["field"], value_text(each["old"]), value_text(each["new"])) for each in change["diff"]],
            }
            for change in changes[:_ROWS_SHOWN]
        ],
        "collateral": [{**each, "precious": data_at_stake(each)} for each in collateral_of(reply)[:_ROWS_SHOWN]],
        "errors": list(map(as_sentence, reply["errors"])),
        "unknown": [{**each, "reason": as_sentence(each["reason"])} for each in reply["unknown"]],
        "change_count": len(changes),
        "violations": violations_of(reply)[:_ROWS_SHOWN],
    }
