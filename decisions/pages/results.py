"""What the preview, what-if and explanation pages share: their request, their refusals and the result's context."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django_htmx.middleware import HtmxDetails

from decisions.impact.reply import (
    Reply,
    applications_of,
    collateral_of,
    fixed_applications_of,
    real_changes_of,
    violations_of,
)
from decisions.impact.summary import app_rows, data_at_stake, summarize, used_overrides, value_text
from decisions.languages.templates.go.encoding import to_yaml
from inventory.formats.documents import InputError
from inventory.query.filters import BadQuery

REFUSALS = (BadQuery, InputError, PermissionDenied)
_ROWS_SHOWN = 200


class HtmxRequest(HttpRequest):
    """A request that has passed django-htmx's middleware."""

    htmx: HtmxDetails


def reply_context(reply: Reply) -> dict[str, Any]:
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
                "precious": data_at_stake(change),
                "diff": [(each["field"], value_text(each["old"]), value_text(each["new"])) for each in change["diff"]],
            }
            for change in changes[:_ROWS_SHOWN]
        ],
        "collateral": [{**each, "precious": data_at_stake(each)} for each in collateral_of(reply)[:_ROWS_SHOWN]],
        "change_count": len(changes),
        "violations": violations_of(reply)[:_ROWS_SHOWN],
    }
