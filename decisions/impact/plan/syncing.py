"""Judges one Application's next sync as the application controller would: what it applies and prunes, and when."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from decisions.appset.compare import Difference
from decisions.impact.plan.effects import AppEffects, Effect
from decisions.impact.plan.objects import Desired, ObjectKey
from decisions.impact.reply import When
from decisions.render.diff import object_differences
from inventory.argocd import versions
from inventory.argocd.clusters import RegisteredCluster
from inventory.argocd.projects import ProjectRules
from inventory.argocd.settings import ArgoSettings
from inventory.argocd.sync_policy import prunes_automatically, sync_option, syncs_automatically
from inventory.argocd.sync_windows import window_verdict
from inventory.kube.objects import CRD, Object, dig
from inventory.secrets.concealer import Concealer
from inventory.warnings import WarningCode
from inventory.wording import listed

SYNC_BLOCKED = WarningCode("sync-blocked")
UNSTABLE_OUTPUT = WarningCode("unstable-output")

Objects = Mapping[ObjectKey, Desired]


def option_in_effect(key: str, desired: Desired | None, application: Object, argo: ArgoSettings) -> str:
    """Reads `Prune=` or `Delete=`: the object's own, else the Application's. One that may be ignored does not count."""
    value = desired.option(key) if desired else ""
    if not value and argo.has(versions.APP_WIDE_DELETE_OPTIONS):
        value = sync_option(application, key)
    return "" if value == "confirm" and argo.has(versions.CONFIRMS_DELETIONS) is False else value


def warn_of_ignored_option(result: AppEffects, key: str, application: Object, argo: ArgoSettings) -> None:
    value = sync_option(application, key)
    if value in ("false", "confirm") and argo.version is None and result.of("delete"):
        doubt = versions.APP_WIDE_DELETE_OPTIONS.doubt
        result.warn(versions.VERSION_NOT_KNOWN, f"the worse is assumed. The app's own `{key}={value}` counts {doubt}.")


@dataclass
class Sync:
    application: Object  # as it will be
    before: Objects | None  # None if the old source cannot be rendered
    after: Objects
    live: Mapping[ObjectKey, Object]  # its entries of `status.resources`, if they can be trusted
    argo: ArgoSettings
    rules: ProjectRules | None  # None if the project is not known
    cluster: RegisteredCluster | None
    registered: list[RegisteredCluster]
    invalid: list[str]  # why Argo CD would neither compare nor sync it
    now: datetime
    concealer: Concealer

    def judge(self, result: AppEffects) -> None:
        applied, dropped = list(self._applied(result)), list(self._dropped())
        effects = [*applied, *dropped]
        # Hooks do not count in the comparison, so they alone start no sync. Nor does a prune that is not automatic.
        starts = any(not each.is_hook for each in applied) or any(
            each.action == "delete" and each.when == "automatic" for each in dropped
        )
        if starts:
            effects += self._hooks_run_again({each.key for each in applied})
        for each in applied if not starts else ():
            each.postpone("manual", "A change to a hook alone starts no sync.")
        result.effects += effects
        if any(each.action != "keep" for each in effects):
            self._schedule(result, effects)
        warn_of_ignored_option(result, "Prune", self.application, self.argo)

    def _applied(self, result: AppEffects) -> Iterator[Effect]:
        unstable = []
        for key, new in self.after.items():
            old, is_hook = (self.before or {}).get(key), bool(new.hook_phases)
            if is_hook and not new.runs_in_sync:
                continue
            notes = [f"It is a hook of {listed(new.hook_phases)}."] if is_hook else []
            if old is None and (key not in self.live or is_hook):
                added = [Difference("", None, new.obj)]
                yield Effect(key, "create", notes=notes, new=new.obj, differences=added, is_hook=is_hook)
            elif old is None:
                if self.before is None or not self.live[key]["requiresPruning"]:
                    yield Effect(
                        key,
                        "update",
                        notes=["It is live, but the old source gives nothing to compare with."],
                        new=new.obj,
                    )
            elif differences := object_differences(old.obj, new.obj, self.concealer, old.unstable | new.unstable):
                effect = Effect(
                    key, "update", notes=notes, old=old.obj, new=new.obj, differences=differences, is_hook=is_hook
                )
                yield from self._replaced(effect) if self._is_recreated(new) else [effect]
            if new.unstable:
                unstable.append(str(key))
        if unstable:
            result.warn(UNSTABLE_OUTPUT, f"parts of {listed(unstable)} differ in every render, and are not compared.")

    def _is_recreated(self, desired: Desired) -> bool:
        return all("true" in (desired.option(key), sync_option(self.application, key)) for key in ("Force", "Replace"))

    def _replaced(self, update: Effect) -> list[Effect]:
        note = "`Force=true,Replace=true` deletes it and makes it anew."
        return [
            Effect(update.key, "delete", notes=[note], old=update.old),
            Effect(update.key, "create", notes=[note], new=update.new, differences=update.differences),
        ]

    def _hooks_run_again(self, changed: set[ObjectKey]) -> Iterator[Effect]:
        """Every sync deletes a hook that is still there, and makes it anew."""
        for key, desired in self.after.items():
            if desired.runs_in_sync and key in self.live and "beforehookcreation" in desired.hook_policies:
                note = "It is a hook, which every sync deletes and makes anew."
                yield Effect(key, "delete", notes=[note], old=desired.obj, is_hook=True)
                if key not in changed:
                    yield Effect(key, "create", notes=[note], new=desired.obj, is_hook=True)

    def _dropped(self) -> Iterator[Effect]:
        prunes = prunes_automatically(self.application, self.argo)
        before = self.before or {}
        leaving = {key for key, entry in self.live.items() if self.before is None and not entry["requiresPruning"]}
        pending = {
            key
            for key, entry in self.live.items()
            if prunes and entry["requiresPruning"] and not entry["pruneDisabled"]
        }
        for key in sorted((before.keys() | leaving | pending) - self.after.keys()):
            old, entry = before.get(key), self.live.get(key, {})
            if (old and old.hook_phases) or entry.get("hook"):
                if entry and key not in pending - before.keys():
                    yield Effect(key, "keep", notes=["It is a hook, and hooks are never pruned."], is_hook=True)
                continue
            option = option_in_effect("Prune", old, self.application, self.argo)
            effect = Effect(key, "delete", old=old.obj if old else None)
            if key.group_kind == CRD:
                effect.action, effect.notes = (
                    "keep",
                    ["Argo CD does not track CRDs, so it leaves this one and stops listing it."],
                )
            elif option == "false":
                effect.action, effect.notes = "keep", ["`Prune=false` keeps it, and the app stays OutOfSync."]
            elif not old and key in pending:
                effect.notes.append("It already awaits pruning, and goes with this sync.")
            elif old and old.is_kept_by_helm:
                effect.notes.append("`helm.sh/resource-policy: keep` does not stop a prune.")
            if not prunes and syncs_automatically(self.application, self.argo):
                effect.postpone("manual", "Automatic sync does not prune here, so it stays until someone prunes.")
            if effect.action == "delete" or old or key in leaving:
                yield effect

    def _needs_confirmation(self, effect: Effect) -> bool:
        old = (self.before or {}).get(effect.key)
        if old is None and self.live.get(effect.key, {}).get("requiresDeletionConfirmation"):
            return True
        return effect.key not in self.after and option_in_effect("Prune", old, self.application, self.argo) == "confirm"

    def _schedule(self, result: AppEffects, effects: list[Effect]) -> None:
        if refusal := self._refusal(effects):
            result.warn(SYNC_BLOCKED, f"Argo CD refuses the sync, so it applies and prunes nothing: {refusal}.")
            for each in effects:
                each.postpone("blocked", f"Argo CD refuses the sync: {refusal}.")
                each.is_refused = True
            return
        self._wait_for_confirmation(effects)
        for when, note in self._delays():
            for each in effects:
                each.postpone(when, note)

    def _refusal(self, effects: list[Effect]) -> str:
        if self.invalid:
            return self.invalid[0]
        if nameless := [key.kind for key, each in self.after.items() if not each.has_name]:
            return (
                f"a {nameless[0]} has no name; one such as `n` or `123` needs quotes, or YAML does not read it as text"
            )
        for key in (*self.after, *(each.key for each in effects if each.action == "delete")):
            if reason := self._forbidden(key):
                return reason
        is_emptied = all(each.hook_phases for each in self.after.values())
        if (
            is_emptied
            and prunes_automatically(self.application, self.argo)
            and not dig(self.application, "spec", "syncPolicy", "automated", "allowEmpty")
        ):
            return "it would delete every resource, and `allowEmpty` is not set"
        return ""

    def _forbidden(self, key: ObjectKey) -> str:
        desired = self.after.get(key)
        if self.rules is None or (desired and desired.hook_phases and not desired.runs_in_sync):
            return ""
        reason = self.rules.refuses_kind(key.group_kind, key.name, bool(key.namespace))
        if not reason and key.namespace and self.cluster:
            reason = self.rules.refuses_destination(self.cluster, key.namespace, self.registered)
        return reason

    def _delays(self) -> Iterator[tuple[When, str]]:
        if not syncs_automatically(self.application, self.argo):
            yield "manual", "The app has no automatic sync."
        window = window_verdict(self.rules.spec if self.rules else {}, self.application, self.now)
        if window.permits != "any":
            yield "manual" if window.permits == "manual" else "blocked", f"For now, {window.reason}."

    def _waves(self, effects: list[Effect]) -> list[float]:
        """Gives each effect's wave. Prunes take their waves in reverse, or come after all others with `PruneLast`."""
        objects = {each.key: self.after.get(each.key) or (self.before or {}).get(each.key) for each in effects}
        waves = {key: each.wave if each else 0 for key, each in objects.items()}
        pruned = {
            key: each for key, each in objects.items() if key not in self.after and not (each and each.hook_phases)
        }
        ascending = sorted({waves[key] for key in pruned})
        last = max([0, *filter(math.isfinite, (*waves.values(), *(each.wave for each in self.after.values())))]) + 1
        for key, old in pruned.items():
            is_last = "true" in (sync_option(self.application, "PruneLast"), old and old.option("PruneLast"))
            waves[key] = last if is_last else ascending[-1 - ascending.index(waves[key])]
        return [waves[each.key] for each in effects]

    def _wait_for_confirmation(self, effects: list[Effect]) -> None:
        """The waves before the first prune that needs a confirmation run without it."""
        timed = list(zip(effects, self._waves(effects), strict=True))
        waiting = {
            str(each.key): wave
            for each, wave in timed
            if each.action == "delete" and each.when == "automatic" and self._needs_confirmation(each)
        }
        first, note = (
            min(waiting.values(), default=0),
            f"The sync waits until someone confirms the prune of {listed(waiting)}.",
        )
        for each, wave in timed if waiting else ():
            if wave >= first:
                each.postpone("manual", note)
