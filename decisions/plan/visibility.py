"""Narrows a plan to what one viewer may see."""

from collections.abc import Mapping

from decisions.base.visibility import Visibility
from decisions.plan.generate.renames import naming_only
from decisions.plan.model import Part, Plan, Right
from decisions.plan.reply import has_effect
from decisions.plan.report import HIDDEN


def _has(access: Visibility | None, right: Right) -> bool:
    if access is None or access.everything:
        return access is not None
    metadata, spec = {key: right[key] for key in ("namespace", "name")}, {"project": right["project"]}
    if right["of"] == "app":
        return access.application({"metadata": metadata, "spec": spec})
    return right["of"] == "appset" and access.appset({"metadata": metadata, "spec": {"template": {"spec": spec}}})


def _matters(part: Part) -> bool:
    """Whether leaving it out could make a change look safer than it is."""
    # A hidden ApplicationSet can have a warning although the change does nothing to it.
    has_warning = part.get("warnings") and all(each["of"] != "appset" for each in part["needs"])
    return bool(has_warning) or has_effect(part) or any(map(part.get, ("collateral", "violations")))


def _naming_only(apps: set[str], part: Part) -> Part:
    """The part of an Application names another only as its `via`, and in a rename."""

    def shown(name: str) -> str:
        return name if name in apps else ""

    result = part.copy()
    result["collateral"] = [{**each, "via": shown(each["via"])} for each in part.get("collateral", ())]
    result["changes"] = [
        {
            **each,
            "via": shown(each["via"]),
            "renamed_to": shown(each["renamed_to"]),
            "note": naming_only(apps, each["note"]),
        }
        for each in part.get("changes", ())
    ]
    return result


def visible(plan: Plan, accesses: Mapping[str, Visibility]) -> Plan:
    """`accesses` are the viewer's rights in each instance that there is."""

    def may_see(part: Part) -> bool:
        return all(_has(accesses.get(each["instance"]), each) for each in part.get("needs", ()))

    shown: list[Part] = []
    hidden: list[Part] = []
    for part in plan["parts"]:
        if "instead" in part and not may_see(part):
            part = part["instead"]
        (shown if may_see(part) else hidden).append(part)
    if hidden:
        apps = {each["app"][1] for each in shown if "app" in each}
        shown = [_naming_only(apps, each) for each in shown]
    if any(map(_matters, hidden)):
        shown.append({"doubts": [HIDDEN]})
    return {**plan, "instances": [each for each in plan["instances"] if each in accesses], "parts": shown}
