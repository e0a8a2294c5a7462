"""Makes a plan's reply from its record, with only what one viewer may see."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import get_args

from decisions.appset.change import ACTIONS
from decisions.impact.plan.reply import AppRecord, InstanceRecord, Notices, PlanRecord, PlanReply, ResourceAction
from decisions.impact.reply import UnknownRow
from inventory.warnings import Caveat
from inventory.wording import listed

_HIDDEN: UnknownRow = {"appset": "", "reason": "the change also reaches Applications or settings that you may not see"}


def _says_something(app: AppRecord) -> bool:
    return bool(app["errors"] or app["unknown"] or app["warnings"] or app["changes"] or app["resources"])


def _merged(texts: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Says once what holds for many Applications: 200 of them may fail for one reason."""
    apps: dict[str, list[str]] = defaultdict(list)
    for app, text in texts:
        apps[text].append(app)
    return (f"{listed(sorted(set(names)))}: {text}" for text, names in apps.items())


def plan_reply(
    record: PlanRecord,
    sees_app: Callable[[AppRecord], bool] = lambda app: True,
    sees_instance: Callable[[InstanceRecord], bool] = lambda instance: True,
) -> PlanReply:
    apps, instances = list(filter(sees_app, record["apps"])), list(filter(sees_instance, record["instances"]))
    hides_apps = sum(map(_says_something, apps)) < sum(map(_says_something, record["apps"]))
    hides_notices = any(
        each["errors"] or each["unknown"] or each["warnings"] for each in record["instances"] if not sees_instance(each)
    )
    general: list[Notices] = [record, *instances]
    warnings: list[Caveat] = [each for notices in general for each in notices["warnings"]]
    for code in dict.fromkeys(each["code"] for app in apps for each in app["warnings"]):
        texts = ((app["app"], each["message"]) for app in apps for each in app["warnings"] if each["code"] == code)
        warnings += ({"code": code, "message": text} for text in _merged(texts))
    unknown: list[UnknownRow] = [each for notices in general for each in notices["unknown"]]
    unknown += (
        {"appset": "", "reason": text}
        for text in _merged((app["app"], each["reason"]) for app in apps for each in app["unknown"])
    )
    actions, shown_names = get_args(ResourceAction), {app["app"] for app in apps}
    return {
        "decisions": [each for instance in instances for each in instance["decisions"]],
        "violations": [each for instance in instances for each in instance["violations"]],
        "changes": sorted(
            (each for app in apps for each in app["changes"]),
            key=lambda each: (ACTIONS.index(each["action"]), not each["precious"], each["instance"], each["app"]),
        ),
        "resources": sorted(
            (each for app in apps for each in app["resources"]),
            key=lambda each: (
                actions.index(each["action"]),
                not each["data"],
                (each["instance"], each["cluster"], each["app"], each["kind"], each["namespace"], each["name"]),
            ),
        ),
        "collateral": [
            each if each["via"] in shown_names else {**each, "via": ""} for app in apps for each in app["collateral"]
        ],
        "errors": [
            *(each for notices in general for each in notices["errors"]),
            *_merged((app["app"], each) for app in apps for each in app["errors"]),
        ],
        "unknown": [*unknown, _HIDDEN] if hides_apps or hides_notices else unknown,
        "warnings": list({(each["code"], each["message"]): each for each in warnings}.values()),
        "findings": [each for instance in instances for each in instance["findings"]],
        "reached": len(apps),
        "unchanged": sum(not (app["errors"] or app["unknown"] or app["changes"] or app["resources"]) for app in apps),
    }
