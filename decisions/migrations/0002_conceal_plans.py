"""Takes from the stored plans all text that can be a secret.

Their charts had the real values, and could copy them to any field. So every row stays, but of its diff only numbers,
short words, names and images do.
"""

import re
from typing import Any

import orjson
from django.db import migrations

from inventory.secrets.concealer import Concealer

_NAMES_SOMETHING = re.compile(r"(?:.*\.)?(?:apiVersion|kind|name|namespace|image|targetRevision|chart)")
_LONGEST_WORD = 3
_TOOLS_ERROR = re.compile(r"\b(helm|kustomize|jsonnet) fails: .*", re.DOTALL)
_WARNING = {
    "code": "values-removed",
    "message": "An upgrade removed the values in this plan's diffs, since they could hold secrets. Plan it again.",
}


def _hidden(value: Any, field: str) -> Any:
    if isinstance(value, dict):
        return {key: _hidden(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_hidden(item, field) for item in value]
    if isinstance(value, str) and not (_NAMES_SOMETHING.fullmatch(field) or value.startswith("(hidden")):
        return value if len(value) <= _LONGEST_WORD else "(hidden)"
    return value


def _difference(old: Any, new: Any, field: str) -> dict[str, Any]:
    old, new = (_hidden(Concealer().object({field: each})[field], field) for each in (old, new))
    return {"field": field, "old": old, "new": "(hidden, changed)" if old == new == "(hidden)" else new}


def _cleaned(value: Any) -> Any:
    if isinstance(value, dict):
        is_difference = value.keys() == {"field", "old", "new"}
        return _difference(**value) if is_difference else {key: _cleaned(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_cleaned, value))
    if isinstance(value, str):
        text, secrets = Concealer().text(_TOOLS_ERROR.sub(r"\1 fails: (hidden)", value))
        return Concealer().message(text) if secrets else text
    return value


def conceal(apps: Any, schema_editor: Any) -> None:
    plans = apps.get_model("decisions", "PlanRun").objects
    for key in list(plans.values_list("pk", flat=True)):
        plan = plans.get(pk=key)
        plan.problem = _cleaned(plan.problem)
        if plan.record and (record := _cleaned(stored := orjson.loads(plan.record))) != stored:
            record["warnings"].append(_WARNING)
            plan.record = orjson.dumps(record).decode()
        plan.save()


class Migration(migrations.Migration):
    dependencies = [
        ("decisions", "0001_initial"),
    ]

    operations = [
        migrations.RunPython(conceal, migrations.RunPython.noop),
    ]
