"""The demo's syncs: a history for every app, a rollout that is half done, a bad deploy, and syncs that are stuck."""

import hashlib
import zlib
from collections.abc import Mapping
from datetime import timedelta

from django.utils import timezone

from argoview.demo.builders import set_state
from inventory.argocd.syncs import time_text
from inventory.kube.objects import Object

BAD_DEPLOY = "a deploy goes wrong"
MISTYPED_LABEL = "a label is mistyped"
EDITED_BY_HAND, RESCALED = "search-prod-us-east", "recommender-prod-"  # an app, and the start of several
_NOW = timezone.now()
_AUTOMATED = {"automated": True}


def ago(**age: float) -> str:
    return time_text(_NOW - timedelta(**age))


def made_up_commit(text: str) -> str:
    return hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()


def _operation(app: Object, revision: str, minutes_ago: float, phase: str, message: str, by: Object) -> None:
    app["status"]["operationState"] = {
        "phase": phase,
        "message": message,
        "startedAt": ago(minutes=minutes_ago),
        "finishedAt": ago(minutes=minutes_ago - 0.2),
        "operation": {"initiatedBy": by},
        "syncResult": {"revision": revision},
    }
    app["status"]["sync"]["revision"] = revision


def _deploy(app: Object, revision: str, minutes_ago: float, by: Object = _AUTOMATED) -> None:
    _operation(app, revision, minutes_ago, "Succeeded", "successfully synced (all tasks run)", by)
    state, history = app["status"]["operationState"], app["status"].setdefault("history", [])
    times = {"deployStartedAt": state["startedAt"], "deployedAt": state["finishedAt"]}
    source = app["spec"]["source"] | ({"targetRevision": revision} if "chart" in app["spec"]["source"] else {})
    history.append({"id": len(history), "revision": revision, "source": source, "initiatedBy": by, **times})


def add_history(app: Object, earlier_version: str = "") -> None:
    """Gives an app the syncs that led to its revision. Apps of one source were synced within a minute."""
    source, revision = app["spec"]["source"], app["status"]["sync"]["revision"]
    what = source.get("chart") or source["repoURL"]
    last = (8 + zlib.crc32(what.encode()) % 20) * 1440 + zlib.crc32(app["metadata"]["name"].encode()) % 60 / 60
    if "chart" not in source:
        _deploy(app, made_up_commit(f"{what} before"), last + 9 * 1440)
    elif earlier_version and earlier_version != revision:
        _deploy(app, earlier_version, last)
        last -= 7 * 1440
    _deploy(app, revision, last)
    if app["status"]["health"]["status"] != "Healthy":
        app["status"]["health"]["lastTransitionTime"] = ago(hours=5 + last % 20)


def _half_done_rollout(apps: Mapping[str, Object]) -> None:
    """The canary cluster wants the new ingress-nginx, but its hook fails, so the old one still runs."""
    app = apps["ingress-nginx-prod-eu-west"]
    wanted, running = app["spec"]["source"]["targetRevision"], app["status"]["history"][0]["revision"]
    del app["status"]["history"][1:]
    app["status"]["summary"]["images"] = [each.replace(wanted, running) for each in app["status"]["summary"]["images"]]
    message = "one or more synchronization tasks completed unsuccessfully, reason: Job has reached its backoff limit"
    _operation(app, wanted, 1500, "Failed", f"{message} (retried 5 times).", _AUTOMATED)


def _bad_deploy(apps: Mapping[str, Object]) -> None:
    """One commit reaches every cluster of checkout, and breaks one."""
    for position, (name, app) in enumerate(each for each in apps.items() if each[0].startswith("checkout-")):
        _deploy(app, made_up_commit("checkout 3.15.0"), 41 - position / 10)
        old = app["status"]["summary"]["images"][0]
        app["status"]["summary"]["images"] = [old.replace("3.14.2", "3.15.0")]
        if name == "checkout-prod-us-east":
            set_state(app, health="Degraded")
            app["status"]["summary"]["images"].append(old)
            app["status"]["health"] |= {"lastTransitionTime": ago(minutes=39.5)}
            app["status"]["resources"][0]["health"]["message"] = "RolloutAborted: the metric error-rate failed"
            # The self-heal comes between the deploy and its effect, and does not take the blame.
            _operation(
                app,
                made_up_commit("checkout 3.15.0"),
                40,
                "Succeeded",
                "successfully synced (all tasks run)",
                _AUTOMATED,
            )
            app["status"]["operationState"]["operation"]["sync"] = {
                "resources": [{"kind": "Service", "name": "checkout"}]
            }


def _flapping(app: Object, happened: frozenset[str]) -> None:
    """A deploy of three hours ago made it Degraded for a while. It has recovered by itself."""
    if MISTYPED_LABEL in happened:
        _deploy(app, made_up_commit("ledger: a smaller pool"), 200)
        has_recovered = BAD_DEPLOY in happened
        set_state(app, health="Healthy" if has_recovered else "Degraded")
        app["status"]["health"]["lastTransitionTime"] = ago(minutes=170 if has_recovered else 195)


def unreachable_cluster(apps: Mapping[str, Object], server: str) -> None:
    message = (
        f'Failed to load live state: failed to get cluster info for "{server}": error synchronizing cache state : '
        f'failed to get server version: Get "{server}/version?timeout=32s": dial tcp 10.40.0.1:443: i/o timeout'
    )
    for app in apps.values():
        if app["spec"]["destination"]["server"] == server:
            app["status"]["sync"]["status"] = "Unknown"
            app["status"]["conditions"] = [
                {"type": "ComparisonError", "message": message, "lastTransitionTime": ago(hours=26)}
            ]


def never_synced(app: Object) -> Object:
    del app["spec"]["syncPolicy"]["automated"]
    health = {"status": "Missing", "lastTransitionTime": ago(hours=20)}
    app["status"] |= {"health": health, "summary": {}, "sync": app["status"]["sync"] | {"status": "OutOfSync"}}
    for each in app["status"]["resources"]:
        each |= {"status": "OutOfSync", "health": {"status": "Missing"}}
    return app


def with_values(app: Object, chart: str, versions: tuple[str, str]) -> Object:
    """Gives an app a chart behind its values repository, and a deploy that changes both."""
    values = {"repoURL": app["spec"].pop("source")["repoURL"], "targetRevision": "main", "ref": "values"}
    for number, (version, minutes) in enumerate(zip(versions, (12 * 1440, 1440), strict=True)):
        sources = [values, {"repoURL": "https://charts.example.com", "chart": chart, "targetRevision": version}]
        revisions = [made_up_commit(f"values of {version}"), version]
        record = {"id": number, "sources": sources, "revisions": revisions, "deployedAt": ago(minutes=minutes)}
        app["status"].setdefault("history", []).append(record | {"initiatedBy": _AUTOMATED})
        app["spec"]["sources"], app["status"]["sync"] = sources, {"status": "Synced", "revisions": revisions}
    return app


def add_incidents(apps: Mapping[str, Object], happened: frozenset[str]) -> None:
    _half_done_rollout(apps)
    for name in (name for name in apps if name == EDITED_BY_HAND or name.startswith(RESCALED)):
        set_state(apps[name], sync="OutOfSync")
        apps[name]["spec"]["syncPolicy"]["automated"]["selfHeal"] = name != EDITED_BY_HAND
    _flapping(apps["ledger-prod-us-east"], happened)
    waiting = "waiting for pruning confirmation of /ConfigMap/catalog-flags-v1"
    _operation(apps["catalog-prod-us-west"], made_up_commit("drop the flags"), 3 * 1440, "Running", waiting, _AUTOMATED)
    if BAD_DEPLOY in happened:
        _bad_deploy(apps)
