"""Tests a stored ApplicationSet against the present: does argoview generate the Applications that exist?

A prediction counts only where it does. Whatever the cause of a mismatch is (a kind that was not read, a field that a
tool dropped, another Argo CD version), the same model would also mispredict a change.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from decisions.appset.evaluate import Evaluation
from decisions.appset.generators.registry import asks_service, token_views_of
from decisions.appset.older_versions import has_nested_selector
from decisions.base.errors import ArgoError
from decisions.base.snapshot import LiveApplications, Snapshot
from decisions.base.visibility import Visibility
from inventory.argocd.versions import NESTED_SELECTORS
from inventory.kube.objects import APPLICATION, APPLICATION_SET, Object, ObjectName, dig, list_at
from inventory.wording import counted, listed

IMPORT_WITH_KUBECTL = "Import `kubectl get applications,applicationsets -A -o json`, which keeps owners and status."
_IMPORT_AGAIN = "Import the Applications, ApplicationSets, cluster secrets and ConfigMaps again, all from one moment."
_CHECK_SETTINGS = (
    "If this lasts, see whether the ApplicationSet controller runs, and give its flags under `params` and Argo CD's "
    "`version` in the instances file."
)
_CHECK_SERVICE = (
    "Argo CD asks its services only every 30 minutes by default, so refresh the ApplicationSet. If this lasts, give "
    "`generatorServices` a token that sees the same as Argo CD's."
)


class Prediction(NamedTuple):
    """The part of an evaluation that is compared with the live Applications. It is small enough to cache."""

    valid: frozenset[str]
    invalid: dict[str, ArgoError]
    error: ArgoError | None  # the one that stops the whole ApplicationSet
    halted: bool
    deletes: bool
    has_nested_selector: bool
    asks_service: bool
    depends_on_token: bool

    @classmethod
    def of(cls, evaluation: Evaluation) -> "Prediction":
        return cls(
            frozenset(evaluation.valid),
            evaluation.invalid,
            next(iter(evaluation.generation.errors), None),
            evaluation.halted,
            evaluation.policy.deletes,
            has_nested_selector(evaluation.appset),
            asks_service({"spec": evaluation.appset.spec}),
            bool(token_views_of({"spec": evaluation.appset.spec})),
        )


class Discrepancy(NamedTuple):
    cause: str
    remedy: str


@dataclass
class Comparison:
    discrepancies: list[Discrepancy] = field(default_factory=list)
    # They exist against the model, so it can neither predict nor rule out their deletion.
    unexplained: set[str] = field(default_factory=set)
    # They are generated and exist without an owner. The controller adopts such an app at once, so it counts as owned.
    ownerless: set[str] = field(default_factory=set)


def _error_condition(appset: Object) -> str:
    """The controller's `ErrorOccurred`: "True", "False", or empty if the status is not known."""
    conditions = list_at(appset, "status", "conditions")
    return next((each.get("status", "") for each in conditions if each.get("type") == "ErrorOccurred"), "")


@dataclass
class Reproduction:
    snapshot: Snapshot
    live: LiveApplications
    access: Visibility

    @cached_property
    def owned(self) -> dict[ObjectName, set[str]]:
        """The names of each ApplicationSet's Applications, also of one that is not stored."""
        owned: dict[tuple[str, str], set[str]] = defaultdict(set)
        for (namespace, name), summary in self.live.summaries.items():
            if summary.appset:
                owned[namespace, summary.appset].add(name)
        return {ObjectName(*appset): names for appset, names in owned.items()}

    def compare(self, name: ObjectName, prediction: Prediction, is_current: bool = True) -> Comparison:
        """`is_current` is false if the prediction was made from a changed repository, and so is not of the present."""
        appset, summaries = self.snapshot.of(APPLICATION_SET)[name], self.live.summaries
        result, owned = Comparison(), self.owned.get(name, set())
        result.ownerless = {
            app
            for app in prediction.valid - owned
            if (found := summaries.get(ObjectName(name.namespace, app))) and not found.appset
        }
        # An app that the policy keeps looks just like one that argoview's token does not see.
        if is_current and (prediction.deletes or prediction.depends_on_token) and not prediction.halted:
            extra = self._apps(name, owned - prediction.valid - prediction.invalid.keys())
            result.unexplained = {app for app, obj in extra.items() if not dig(obj, "metadata", "deletionTimestamp")}
        if result.unexplained:
            result.discrepancies.append(self._not_generated(name, prediction, result.unexplained))
        if is_current and prediction.depends_on_token and APPLICATION not in self.snapshot.never_read:
            result.discrepancies += self._not_created(name, prediction)
        if self.snapshot.imported:
            result.discrepancies += self._gaps_in_import(name, appset, prediction, result.ownerless)
        if is_current and (error := self._unconfirmed_error(appset, prediction, owned)):
            cause = "its controller reports no error, but from what argoview holds it fails"
            # The error can name any cluster, and any of its Applications.
            may_quote = self.access.all_clusters and all(map(self.access.application, self._apps(name, owned).values()))
            result.discrepancies.append(
                Discrepancy(f"{cause}: {error}" if may_quote else cause, self._remedy(prediction))
            )
        return result

    def _remedy(self, prediction: Prediction) -> str:
        if prediction.asks_service:
            return f"{_CHECK_SERVICE} Then import again." if self.snapshot.imported else _CHECK_SERVICE
        return _IMPORT_AGAIN if self.snapshot.imported else _CHECK_SETTINGS

    def _apps(self, appset: ObjectName, names: Collection[str]) -> dict[str, Object]:
        if not names:
            return {}
        return {
            key.name: app for key, app in self.live.get(ObjectName(appset.namespace, each) for each in names).items()
        }

    def _named(self, appset: ObjectName, names: Collection[str]) -> str:
        shown = sorted(name for name, app in self._apps(appset, names).items() if self.access.application(app))
        hidden = ["Applications that you may not see"] if len(shown) < len(names) else []
        return " and ".join([listed(shown), *hidden] if shown else hidden)

    def _not_generated(self, appset: ObjectName, prediction: Prediction, apps: Collection[str]) -> Discrepancy:
        cause = (
            f"it owns {self._named(appset, apps)}, which it does not generate from what argoview holds: either Argo CD "
            "is about to delete that, or it knows something that argoview does not"
        )
        if prediction.has_nested_selector and self.snapshot.argo.version is None:
            return Discrepancy(cause, f"The selector of a nested generator applies {NESTED_SELECTORS.doubt}.")
        return Discrepancy(cause, self._remedy(prediction))

    def _not_created(self, appset: ObjectName, prediction: Prediction) -> Iterator[Discrepancy]:
        absent = sorted(app for app in prediction.valid if ObjectName(appset.namespace, app) not in self.live.summaries)
        if absent:
            named = listed(absent) if self.access.everything else counted(len(absent), "Application")
            cause = (
                f"it generates {named}, which Argo CD has not made: either Argo CD is about to, or argoview's token "
                "sees more than Argo CD's"
            )
            yield Discrepancy(cause, self._remedy(prediction))

    def _gaps_in_import(
        self, name: ObjectName, appset: Object, prediction: Prediction, ownerless: set[str]
    ) -> Iterator[Discrepancy]:
        claimed = {ObjectName(name.namespace, each["name"]) for each in list_at(appset, "status", "resources")}
        if APPLICATION in self.snapshot.never_read:
            yield Discrepancy("no Application was ever imported, so it is not known which it has", IMPORT_WITH_KUBECTL)
        elif absent := sum(app not in self.live.summaries for app in claimed):
            cause = f"the import lacks {counted(absent, 'Application')} of those that its status lists"
            yield Discrepancy(cause, IMPORT_WITH_KUBECTL)
        elif ownerless:
            cause = f"it generates {self._named(name, ownerless)}, imported without an owner, so it may own others too"
            yield Discrepancy(cause, IMPORT_WITH_KUBECTL)
        elif name not in self.owned and (prediction.halted or not prediction.valid) and self.live.may_lack_owners:
            cause = "the Applications were imported without owners, so it is not known which are its own"
            yield Discrepancy(cause, IMPORT_WITH_KUBECTL)

    def _unconfirmed_error(self, appset: Object, prediction: Prediction, owned: set[str]) -> ArgoError | None:
        """Finds an error that only the model has. It would make any change look harmless, since errors freeze apps."""
        condition = _error_condition(appset)
        # Without a status, the Applications that it owns show that it has worked.
        if condition == "False" or (not condition and self.snapshot.imported and owned):
            return prediction.error or next((error for app, error in prediction.invalid.items() if app in owned), None)
        return None
