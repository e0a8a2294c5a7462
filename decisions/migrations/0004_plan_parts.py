"""Rewrites each stored plan as a list of parts, each with the rights that it takes to see it."""

from typing import Any

import orjson
from django.db import migrations

_ROW = {"after_seconds": 0, "reason": "", "evidence": "git", "via": "", "risk": "", "renamed_to": "", "accepted": ""}
_CHANGE = {
    "when": "automatic",
    "after_seconds": 0,
    "exists": True,
    "awaits_confirmation": False,
    "may_prune": False,
    "may_lose_data": False,
    "accepted": "",
}
# These warnings made a gate end with "unknown".
_DOUBTS = {"instance-not-ok": "gates", "no-instance": "gates", "data-not-judged": "data-loss"}


def _notices(record: dict[str, Any]) -> dict[str, Any]:
    def doubt(cause: str, stops: str, code: str = "", appset: str = "") -> dict[str, str]:
        return {"cause": cause, "remedy": "", "stops": stops, "code": code, "appset": appset, "accepted": ""}

    warnings = record["warnings"]
    return {
        "errors": record["errors"],
        "warnings": [each for each in warnings if each["code"] not in _DOUBTS],
        "doubts": [
            *(doubt(each["reason"], "always", appset=each["appset"]) for each in record["unknown"]),
            *(
                doubt(each["message"], _DOUBTS[each["code"]], each["code"])
                for each in warnings
                if each["code"] in _DOUBTS
            ),
        ],
    }


def _right(of: str, instance: str, namespace: str = "", name: str = "", project: str = "") -> dict[str, str]:
    return {"of": of, "instance": instance, "namespace": namespace, "name": name, "project": project}


def _plan(record: dict[str, Any]) -> dict[str, Any]:
    parts = [_notices(record)]
    for each in record["instances"]:
        kept = {key: each[key] for key in ("findings", "decisions", "violations")}
        parts.append({**_notices(each), **kept, "needs": [_right("everything", each["instance"])]})
    for app in record["apps"]:
        parts.append(
            {
                **_notices(app),
                "app": [app["instance"], app["app"]],
                "needs": [_right("app", app["instance"], app["app_namespace"], app["app"], app["project"])],
                "changes": [{**_CHANGE, "instance": app["instance"], **each} for each in app["changes"]],
                "resources": [{**_ROW, **each} for each in app["resources"]],
                "collateral": app["collateral"],
            }
        )
    instances = list(filter(None, dict.fromkeys(each["instance"] for each in (*record["instances"], *record["apps"]))))
    return {"kind": "plan", "instances": instances, "has_several_instances": len(instances) > 1, "parts": parts}


def rewrite(apps: Any, schema_editor: Any) -> None:
    plans = apps.get_model("decisions", "PlanRun").objects.exclude(record="")
    for key in list(plans.values_list("pk", flat=True)):
        plans.filter(pk=key).update(record=orjson.dumps(_plan(orjson.loads(plans.get(pk=key).record))).decode())


class Migration(migrations.Migration):
    dependencies = [
        ("decisions", "0003_erase_old_rows"),
    ]

    operations = [
        migrations.RunPython(rewrite),
    ]
