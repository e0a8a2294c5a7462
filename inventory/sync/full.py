"""A full sync: list every kind of one instance and make the database agree."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from typing import Any, cast

from django.db import Error as DatabaseError
from django.db.models import F
from django.utils import timezone

from inventory.argocd.api_report import API_REPORT
from inventory.concealing import use_names
from inventory.history.retention import expire_history
from inventory.index.instance_rows import instance_rows
from inventory.index.instances import WRITE_FAILURES, Contents, load_instance, sync_due_at
from inventory.kube.objects import (
    APP_PROJECT,
    APPLICATION,
    APPLICATION_SET,
    CONFIG_MAP,
    SECRET,
    ApiResource,
    GroupKind,
    MalformedObject,
    Object,
    ObjectName,
    object_name,
)
from inventory.models import Instance, InstanceState
from inventory.sources.config import InstanceConfig
from inventory.sources.source import ArgoCdSource, Connect, NotOffered, Refused, Source, Unreachable
from inventory.sync import store
from inventory.sync.api_sync import STREAM, read_health, store_report
from inventory.sync.confirming import LISTED_KINDS, ListCheck, with_own_cluster
from inventory.sync.health import lacks_health, merge_for
from inventory.sync.kinds import KINDS, Kind, Scope, provided_kinds
from inventory.sync.listing import (
    Listing,
    fallback_namespaces,
    is_guessing,
    membership,
    namespaces_with_apps,
    rbac_rule,
    wants_all_namespaces,
)
from inventory.sync.lock import instance_lock
from inventory.sync.records import to_record, version_number
from inventory.sync.report import Progress, malformed_summary, no_progress

log = logging.getLogger(__name__)

RETRY_SECONDS = 10
_EXPIRED_LIST_TRIES = 3


@dataclass
class SyncResult:
    state: InstanceState = "ok"
    error: str = ""
    applications: int = 0
    tally: store.Tally = field(default_factory=store.Tally)


def _settings_of(config: InstanceConfig) -> dict[str, Any]:
    # Argo CD's API says which namespace it is in.
    keys = (
        "url",
        "params",
        "interval",
        "watched_interval",
        "argocd_version",
        "secret_names",
        *(["namespace"] if config.reads_kubernetes else []),
    )
    return {"imported": False} | {key: getattr(config, key) for key in keys}


def register_instance(config: InstanceConfig) -> Instance:
    """Returns the instance's row, and creates it if needed, so answers can warn before its first sync ends."""
    defaults = {**_settings_of(config), "error": "its first sync has not finished"}
    return Instance.objects.get_or_create(name=config.name, defaults=defaults)[0]


KnownInstances = list[tuple[InstanceConfig, Instance]]


def known_instances(configs: Iterable[InstanceConfig]) -> KnownInstances:
    """Gives each configured instance its row, in one query unless some are new."""
    stored = {row.name: row for row in instance_rows()}
    return [(config, stored.get(config.name) or register_instance(config)) for config in configs]


def has_other_settings(config: InstanceConfig, row: Instance) -> bool:
    return any(getattr(row, key) != value for key, value in _settings_of(config).items())


def is_due(config: InstanceConfig, row: Instance) -> bool:
    now = timezone.now()
    if row.attempted_at is None or row.attempted_at > now or config.name in WRITE_FAILURES:
        return True
    if has_other_settings(config, row):
        return True
    if row.state == "failed":
        return (now - row.attempted_at).total_seconds() >= min(config.interval, RETRY_SECONDS)
    return row.syncs_asked > row.syncs_answered or now >= sync_due_at(row, row.attempted_at)


def request_sync(name: str) -> None:
    """Asks for a full sync that begins after this call. A failed instance is tried again soon in any case."""
    Instance.objects.filter(name=name, state__in=["ok", "partial"]).update(syncs_asked=F("syncs_asked") + 1)


def note_write_failure(name: str, error: Exception) -> None:
    """Shows the instance as failed in this server, until one of its full syncs works."""
    if isinstance(error, DatabaseError):
        WRITE_FAILURES[name] = str(error).partition("\n")[0]


def sync_instance(config: InstanceConfig, connect: Connect, progress: Progress = no_progress) -> SyncResult:
    """Sync now; if another process is syncing this instance, wait for it first."""
    with instance_lock(config.name, wait=True):
        return _FullSync(config, connect, progress).run()


def sync_if_due(config: InstanceConfig, connect: Connect) -> SyncResult | None:
    with instance_lock(config.name, wait=False) as taken:
        if not taken:
            return None
        row = Instance.objects.annotate(watched_at=F("watchprogress__current_at")).filter(name=config.name).first()
        if row and not is_due(config, row):
            return None
        sync = _FullSync(config, connect, no_progress)
        result = sync.run()
    if result.error and result.error != sync.previous_error:
        log.warning("%s is %s: %s", config.name, result.state, result.error)
    elif result.tally.written or result.tally.removed or result.error != sync.previous_error:
        log.info("%s: %d written, %d removed", config.name, result.tally.written, result.tally.removed)
    return result


class _FullSync:
    """One run of a full sync. It is also the `KindContext` that kind providers get."""

    _source: Source

    def __init__(self, config: InstanceConfig, connect: Connect, progress: Progress) -> None:
        self.namespace = config.namespace
        self._config, self._connect, self._progress = config, connect, progress
        self._row = register_instance(config)
        self.previous_error = self._row.error
        self._result = SyncResult()
        self._problems: list[str] = []
        self._malformed: list[str] = []
        self._unreadable: dict[str, str] = {}
        self._discovered: dict[str, dict[str, ApiResource] | None] = {}
        self._listings: list[Listing] = []
        self._lacks_a_right = False
        self._api: ArgoCdSource | None = None  # where it is the only source
        self._without_health: dict[ObjectName, int] = {}  # with the listed versions

    def _update(self, **fields: Any) -> None:
        Instance.objects.filter(pk=self._row.pk).update(**fields)

    def _contents(self) -> Contents:
        return load_instance(self._row.pk).contents

    def stored(self, kind: GroupKind) -> Mapping[ObjectName, Object]:
        return self._contents().of(kind)

    def discover(self, api_version: str) -> Mapping[str, ApiResource] | None:
        if api_version not in self._discovered:
            try:
                self._discovered[api_version] = self._source.discover(api_version)
            except Refused:
                self._discovered[api_version] = None
        return self._discovered[api_version]

    def run(self) -> SyncResult:
        started, result = time.monotonic(), self._result
        use_names(self._row, self._config.secret_names)
        self._update(**_settings_of(self._config))
        try:
            self._source = self._connect(self._config)
            with closing(self._source):
                self._read_everything()
        except Unreachable as error:
            return self._failed(str(error))
        except Exception as error:
            # If the database failed, this write fails too, and the instance turns stale instead.
            self._failed(f"the sync stopped on an error ({type(error).__name__}); the log has the cause")
            raise
        result.error = "\n".join([*self._problems, *malformed_summary(self._malformed)])
        learned: dict[str, Any] = {
            "unreadable": self._unreadable,
            "listings": [asdict(listing) for listing in self._listings],
            "api_server": self._source.address,
            "api_resources": {
                version: {plural: each.kind for plural, each in served.items()}
                for version, served in self._discovered.items()
                if served is not None
            },
        }
        if result.state == "failed" or not self._listings:
            return self._failed(result.error, **learned)
        result.state = "partial" if result.error else "ok"
        now, seconds = timezone.now(), time.monotonic() - started
        learned |= {"syncs_answered": self._row.syncs_asked, "is_watchable": self._is_watchable()}
        self._update(
            state=result.state, error=result.error, synced_at=now, attempted_at=now, sync_seconds=seconds, **learned
        )
        expire_history(self._row.pk)
        return result

    def _is_watchable(self) -> bool:
        """Whether watches would show every change to what this sync found, but for discovery.

        None shows a right that is granted, what Argo CD's stream drops, a namespace that a guess would now include, or
        the deletion of an empty one.
        """
        is_whole = self._result.state == "ok" and not self._unreadable and None not in self._discovered.values()
        is_guessed = any(each.guessing for each in self._listings)
        return (
            is_whole and not (self._lacks_a_right or self._config.api or is_guessed) and bool(self.stored(CONFIG_MAP))
        )

    def _failed(self, error: str, **fields: Any) -> SyncResult:
        self._result.state, self._result.error = "failed", error
        failures = self._row.failure_count + 1
        self._update(state="failed", error=error, attempted_at=timezone.now(), failure_count=failures, **fields)
        return self._result

    def _read_everything(self) -> None:
        if self._config.api is None:
            store_report(self._row.pk, None)
            self._read_kinds()
        elif self._config.reads_kubernetes:
            self._read_kinds()
            with closing(cast(ArgoCdSource, self._connect(self._config.api_alone()))) as api:
                self._add_from_api(api)
        else:
            api = cast(ArgoCdSource, self._source)
            self.namespace, report = api.describe()
            self._update(namespace=self.namespace)
            store_report(self._row.pk, report, is_only_source=True)
            self._api = api
            self._read_kinds()
            self._add_from_api(api)

    def _read_kinds(self) -> None:
        had_apps = namespaces_with_apps(self._row.pk)
        for kind in KINDS.values():
            self._sync_kind(kind)
        if self._contents().argo.is_run_by_operator and namespaces_with_apps(self._row.pk) - had_apps - {
            self.namespace
        }:
            self._sync_kind(KINDS[APPLICATION_SET])  # which of them belong is told by where the apps are
        if not self._result.applications and not self._problems and not self.stored(CONFIG_MAP):
            self._check_namespace()
        further = provided_kinds(self)
        for kind in further:
            self._sync_kind(kind)
        if not self._problems and (self._api or None not in self._discovered.values()):
            store.drop_kinds_except(self._row.pk, [*KINDS, API_REPORT, *(kind.group_kind for kind in further)])

    def _add_from_api(self, api: ArgoCdSource) -> None:
        """Reads what the lists lack. If that fails, they still count."""
        self._listings.append(STREAM)
        try:
            if self._config.reads_kubernetes:
                store_report(self._row.pk, api.describe()[1])
            if self._without_health:
                read_health(api, self._row.pk, self._without_health)
        except (Unreachable, Refused) as error:
            self._problems.append(f"the health of resources may be old or missing: {error}")

    def _check_namespace(self) -> None:
        """Fails if Argo CD's namespace does not exist. Its empty lists would look like "nothing is deployed"."""
        if self._source.lacks_namespace(self.namespace):
            raise Unreachable(f"the namespace `{self.namespace}` does not exist; name Argo CD's own")

    def _as_served(self, kind: Kind) -> Kind | None:
        """Gives an optional kind in the version that the server has, or None if it is not installed.

        RBAC refuses a list before the server looks whether the kind exists, so only discovery can tell.
        """
        if not kind.optional or not self._config.lists_in_kubernetes(kind.api_version):
            return kind
        for each in (replace(kind, version=version) for version in (kind.version, *kind.other_versions)):
            served = self.discover(each.api_version)
            if served is None or kind.plural in served:
                return each
        return None

    def _sync_kind(self, wanted: Kind) -> None:
        view = load_instance(self._row.pk)
        stored_wins = store.listed_after(view.row.revision)
        kind_store = store.Store(self._row.pk, wanted, self._result.tally, merge_for(self._config, wanted))
        kind = self._as_served(wanted)
        if kind is None:
            kind_store.prune((), 0, stored_wins)
            return
        argo = view.contents.argo
        settings_unread = is_guessing(kind, argo, str(CONFIG_MAP) in self._unreadable)
        all_namespaces = wants_all_namespaces(kind, argo, settings_unread)

        def read(namespace: str, is_all: bool) -> None:
            listing = Listing.of(kind, namespace, settings_unread)
            belongs = membership(self._row.pk, kind, argo, listing.guessing)
            self._read(listing, kind, kind_store, stored_wins, belongs, lambda each: is_all or each == namespace)

        try:
            try:
                read("" if all_namespaces else self.namespace, is_all=True)
            except Refused as refusal:
                has_namespaces = self._config.lists_in_kubernetes(kind.api_version) and kind.scope is not Scope.CLUSTER
                if refusal.status != 403 or not all_namespaces or not has_namespaces:
                    raise
                self._lacks_a_right = True
                namespaces, is_enough = fallback_namespaces(kind, argo, view.contents.all_own(APP_PROJECT))
                for each in namespaces:
                    read(each, is_all=False)
                if not is_enough:
                    raise
                if kind.scope is Scope.ALL_IF_ALLOWED or not settings_unread:
                    kind_store.prune((), 0, stored_wins, lambda namespace: namespace not in namespaces)
        except Refused as refusal:
            self._note_refusal(kind, refusal, "" if all_namespaces else self.namespace)
            return
        if str(kind.group_kind) not in self._row.baseline_kinds:
            self._row.baseline_kinds.append(str(kind.group_kind))
            self._update(baseline_kinds=self._row.baseline_kinds)

    def _note_refusal(self, kind: Kind, refusal: Refused, namespace: str) -> None:
        if isinstance(refusal, NotOffered):
            self._unreadable[str(kind.group_kind)] = refusal.reason
            return
        if not self._config.lists_in_kubernetes(kind.api_version):
            raise Unreachable(f"{self._source.address} does not list {kind.plural} ({refusal})")
        if refusal.status == 403:
            reason = f"listing {kind.plural} is forbidden; {rbac_rule(kind, namespace)}"
            if (
                kind.namespaces_param
                and not namespace
                and not self._contents().argo.knows_namespaces(kind.namespaces_param)
            ):
                reason += f". Or name the namespaces that Argo CD serves, as `{kind.namespaces_param}` in `params`"
        elif refusal.status == 404 and kind.group_kind == APPLICATION:
            reason = f"{self._source.address} has no Application CRD, so Argo CD is not installed there"
        else:
            reason = f"listing {kind.plural} failed ({refusal})"
        self._unreadable[str(kind.group_kind)] = reason
        if kind.needed:
            self._problems.append(reason)
        if kind.group_kind == APPLICATION and refusal.status != 403:
            self._result.state = "failed"

    def _read(
        self,
        listing: Listing,
        kind: Kind,
        kind_store: store.Store,
        stored_wins: store.Precedence,
        belongs: Callable[[Object], bool],
        covers: Callable[[str], bool],
    ) -> None:
        """Stores a whole list, and only then deletes the objects that it did not contain."""
        check = None
        if self._api and kind.group_kind in LISTED_KINDS:
            check = ListCheck(self._api, self._row.pk, kind, self._contents().argo)
        for tries_left in reversed(range(_EXPIRED_LIST_TRIES)):
            try:
                seen = self._store_pages(listing, kind, kind_store, stored_wins, belongs, check)
                break
            except Refused as refusal:
                if refusal.status != 410 or not tries_left:
                    raise
        if check:
            if not seen and str(kind.group_kind) not in self._row.baseline_kinds:
                check.confirm_none()
            kind_store.remove(check.gone(seen), version_number(listing.version), stored_wins)
            self._note_doubt(kind.group_kind, check.shortfall())
        else:
            kind_store.prune(seen, version_number(listing.version), stored_wins, covers)
        if self._api is None:
            self._listings.append(listing)
        if kind.group_kind == APPLICATION:
            self._result.applications += len(seen)

    def _note_doubt(self, kind: GroupKind, doubt: str) -> None:
        if doubt:
            self._unreadable[str(kind)] = doubt.partition("\n")[0]
            self._problems.append(doubt)

    def _store_pages(
        self,
        listing: Listing,
        kind: Kind,
        kind_store: store.Store,
        stored_wins: store.Precedence,
        belongs: Callable[[Object], bool],
        check: ListCheck | None,
    ) -> set[ObjectName]:
        seen: set[ObjectName] = set()
        for page in self._source.pages(listing.objects(kind)):
            records = []
            while page.items:
                obj = listing.complete(page.items.pop())
                if self._api:
                    obj = kind.in_namespace(obj, self.namespace)  # a file under `objects` may name none
                if self._api and kind.group_kind == CONFIG_MAP:
                    obj, doubt = with_own_cluster(self._api, obj, self._contents().argo)
                    self._note_doubt(SECRET, doubt)
                if not belongs(obj):
                    continue
                seen.add(object_name(obj))
                try:
                    records.append(to_record(kind, obj))
                except MalformedObject as error:
                    self._malformed.append(f"{kind.group_kind.kind} {object_name(obj)}: {error}")
                    if kind.group_kind != APPLICATION:
                        self._unreadable[str(kind.group_kind)] = f"one of the {kind.plural} is malformed"
            if check:
                records = check.believed(records, version_number(page.version))
            if self._config.api and kind.group_kind == APPLICATION:
                self._without_health.update((each.name, each.version) for each in records if lacks_health(each))
            for batch in store.batched(records):
                kind_store.put(batch, stored_wins)
            listing.version = page.version
            self._progress(f"{self._config.name}: {kind.plural}", len(seen), len(seen) + page.remaining)
        return seen
