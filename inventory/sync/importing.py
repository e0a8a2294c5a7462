"""Import objects from files. All input is read before anything is stored, so bad input changes nothing."""

import pickle
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import IO, Any

import orjson
from django.utils import timezone

from inventory.argocd.clusters import LISTED
from inventory.argocd.listed_clusters import match_listed
from inventory.argocd.partial import require_whole
from inventory.argocd.settings import OWN_CONFIG_MAPS, PARAMS_CONFIG_MAP
from inventory.concealing import concealer_of, use_names
from inventory.formats.documents import InputError
from inventory.history.retention import expire_history
from inventory.index.instances import load_instance
from inventory.kube import objects
from inventory.kube.objects import (
    ApiResource,
    GroupKind,
    MalformedObject,
    Object,
    ObjectName,
    group_kind,
    object_name,
    text_at,
)
from inventory.kube.trim import to_json
from inventory.models import Application, Instance
from inventory.secrets.concealer import Concealer
from inventory.sources.recognition import Located, Skipped
from inventory.sources.unrendered import describe
from inventory.sync import store
from inventory.sync.coverage import Coverage
from inventory.sync.kinds import KINDS, Kind, Scope, did_you_mean, is_slip_for, kind_of, provided_kinds
from inventory.sync.left_out import LeftOut
from inventory.sync.lock import instance_lock
from inventory.sync.poorer_copies import completed, is_live
from inventory.sync.records import Record, trimmed_record, uid_of, version_of
from inventory.sync.report import Progress, malformed_summary, no_progress
from inventory.wording import counted, some_of

_CRD = GroupKind("apiextensions.k8s.io", "CustomResourceDefinition")
_UNFINISHED = "an import is under way or did not finish, so its data is partly old; import again if none is running"


@dataclass
class ImportResult:
    namespace: str = ""
    read: Counter[str] = field(default_factory=Counter)  # by kind
    skipped: Counter[str] = field(default_factory=Counter)  # by kind
    malformed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tally: store.Tally = field(default_factory=store.Tally)


class _Spool:
    """Keeps trimmed objects in an anonymous temporary file, so that memory does not grow with the input."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def add(self, value: Any) -> int:
        position = self._file.seek(0, 2)
        pickle.dump(value, self._file)
        return position

    def get(self, position: int) -> Any:
        self._file.seek(position)
        return pickle.load(self._file)


def import_objects(
    found: Iterable[Located],
    instance: str,
    namespace: str = "",
    prune: bool = False,
    progress: Progress = no_progress,
    skipped: Skipped | None = None,
    argocd_version: str = "",
    secret_names: Sequence[str] | None = None,
) -> ImportResult:
    """Imports objects into an instance.

    The reader fills `skipped`, so it is used only after `found` is exhausted. Without `secret_names` the instance keeps
    those that it has.
    """
    skipped = skipped or Skipped()
    settings = Instance.objects.filter(name=instance).first() or Instance()
    settings.secret_names = list(settings.secret_names if secret_names is None else secret_names)
    with ExitStack() as stack:
        run = _Import(_Spool(stack.enter_context(tempfile.TemporaryFile())), prune, progress, concealer_of(settings))
        for count, located in enumerate(found, start=1):
            run.take(located)
            if count % 100 == 0:
                progress("reading", count, 0)
        if prune and (unread := skipped.incomplete or describe(each for each in skipped.unrendered if each.may_hold)):
            raise InputError(f"{unread[0]}, so --prune cannot tell what is missing")
        run.result.malformed += skipped.incomplete
        run.result.notes += describe(skipped.unrendered)
        stack.enter_context(instance_lock(instance, wait=True))
        result = run.store(instance, namespace, skipped.lists)
        if argocd_version:
            Instance.objects.filter(name=instance).update(argocd_version=argocd_version)
        return result


class _Import:
    """One run of an import. It is also the `KindContext` that kind providers get."""

    _row: Instance
    _left_out: LeftOut

    def __init__(self, spool: _Spool, prune: bool, progress: Progress, concealer: Concealer) -> None:
        self.namespace = ""
        self._spool, self._prune, self._progress, self._concealer = spool, prune, progress, concealer
        self.result = ImportResult()
        # For each kind: the name, version, digest, place in the input and position in the spool of each object.
        self._records: dict[GroupKind, list[tuple[ObjectName, int, str, str, int]]] = defaultdict(list)
        self._malformed: dict[GroupKind, dict[ObjectName, str]] = defaultdict(dict)
        self._maybe_decisions: dict[GroupKind, list[int]] = defaultdict(list)
        self._from_crds: dict[str, dict[str, ApiResource]] = defaultdict(dict)
        self._from_objects: dict[str, dict[str, ApiResource]] = defaultdict(dict)
        self._coverage = Coverage()
        self._covered: set[GroupKind] = set()  # read in full, with or without objects
        self._kinds_read: set[GroupKind] = set()
        self._kept: dict[str, list[str]] = defaultdict(list)  # the parts that poorer copies lacked -> the objects
        # Candidates for Argo CD's namespace, most reliable first: from ConfigMaps, app status, projects and secrets.
        self._namespace_hints: list[set[str]] = [set(), set(), set()]

    def take(self, located: Located) -> None:
        obj, key = located.obj, group_kind(located.obj)
        kind = kind_of(obj)
        self._coverage.note(located)
        if not f"{obj['apiVersion']}{key.kind}".isprintable():
            self.result.malformed.append(f"{located.place}: `apiVersion` or `kind` holds an unprintable character")
            return
        if key == _CRD:
            self._learn_from_crd(located)
        if kind and kind.selects(obj) and (kind.wanted_in_files is None or kind.wanted_in_files(obj)):
            self._keep(kind, located)
        elif kind is None and (meant := next((KINDS[each] for each in KINDS if is_slip_for(key, each)), None)):
            self._leave_out(meant, located, did_you_mean(obj, meant))
        elif kind is None and key.group and key != _CRD:
            # Only the stored ConfigMaps can tell later whether a generator reads this kind.
            resource = ApiResource(key.kind, True)
            self._from_objects[obj["apiVersion"]][objects.guess_plural(key.kind)] = resource
            metadata = {each: value for each, value in objects.map_at(obj, "metadata").items() if each != "annotations"}
            lean = {each: obj[each] for each in ("apiVersion", "kind", "status") if each in obj} | {
                "metadata": metadata
            }
            lean |= {each: [] for each, value in obj.items() if isinstance(value, list) and each not in lean}
            self._maybe_decisions[key].append(self._spool.add(located._replace(obj=self._concealer.object(lean))))
        else:
            self.result.skipped[key.kind] += 1

    def _learn_from_crd(self, located: Located) -> None:
        crd = located.obj
        plural, kind = (text_at(crd, "spec", "names", key) for key in ("plural", "kind"))
        for version in objects.list_at(crd, "spec", "versions"):
            api_version = f"{text_at(crd, 'spec', 'group')}/{text_at(version, 'name')}"
            if not f"{api_version}{plural}{kind}".isprintable():
                cause = "its group, version, plural or kind holds an unprintable character"
                self.result.malformed.append(f"{located.place}: {_CRD.kind} {object_name(crd)}: {cause}")
                return
            self._from_crds[api_version][plural] = ApiResource(kind, text_at(crd, "spec", "scope") != "Cluster")

    def _note_namespace_hint(self, obj: Object, key: GroupKind) -> None:
        namespace, name = object_name(obj)
        if not (namespace + text_at(obj, "status", "controllerNamespace")).isprintable():
            raise MalformedObject("its namespace or `status.controllerNamespace` holds an unprintable character")
        if key == objects.CONFIG_MAP and name in OWN_CONFIG_MAPS:
            self._namespace_hints[0].add(namespace)
        elif key == objects.APPLICATION:
            self._namespace_hints[1].add(text_at(obj, "status", "controllerNamespace"))
        elif key in (objects.APP_PROJECT, objects.SECRET):
            self._namespace_hints[2].add(namespace)

    def _keep(self, kind: Kind, located: Located) -> None:
        obj = kind.in_namespace(located.obj, "")
        try:
            self._note_namespace_hint(located.obj, kind.group_kind)
            trimmed = kind.trim(obj)
            require_whole(obj, trimmed)
            record = trimmed_record(trimmed, uid_of(obj), version_of(obj)).concealed(self._concealer)
        except MalformedObject as error:
            self._leave_out(kind, located, str(error))
        else:
            entry = (record.name, record.version, record.digest, located.place, self._spool.add(record))
            self._records[kind.group_kind].append(entry)

    def _leave_out(self, kind: Kind, located: Located, cause: str) -> None:
        name = object_name(located.obj)
        self.result.malformed.append(f"{located.place}: {kind.group_kind.kind} {name}: {cause}")
        self._malformed[kind.group_kind][name] = self.result.malformed[-1]

    def _own_namespace(self, stored: str) -> str:
        shown = next((found for hints in self._namespace_hints if (found := hints - {""})), set())
        if len(shown) > 1 and stored not in shown:
            raise InputError(f"the input shows Argo CD in {' and '.join(sorted(shown))}; choose one with --namespace")
        return shown.pop() if len(shown) == 1 else stored

    def stored(self, kind: GroupKind) -> Mapping[ObjectName, Object]:
        return load_instance(self._row.pk).contents.of(kind)

    def discover(self, api_version: str) -> Mapping[str, ApiResource] | None:
        earlier = {
            plural: ApiResource(kind, True) for plural, kind in self._row.api_resources.get(api_version, {}).items()
        }
        known = earlier | self._from_crds.get(api_version, {})
        kinds = {each.kind for each in known.values()}
        guessed = self._from_objects.get(api_version, {})
        return (known | {plural: each for plural, each in guessed.items() if each.kind not in kinds}) or None

    def store(self, name: str, namespace: str, lists: Iterable[tuple[GroupKind, str]]) -> ImportResult:
        result, row = self.result, Instance.objects.filter(name=name).first()
        self.namespace = result.namespace = namespace or self._own_namespace(row.namespace if row else "argocd")
        if others := self._namespace_hints[1] - {"", self.namespace}:
            result.notes.append(
                f"some Applications are of the Argo CD in {' and '.join(sorted(others))}, but get the clusters and "
                f"rights of the one in {self.namespace}; import each into an --instance of its own"
            )
        self._covered = self._coverage.kinds(self.namespace, lists)
        if row or self._records or self._covered & KINDS.keys():
            self._row = row or Instance.objects.create(name=name, imported=True, error=_UNFINISHED)
            if self._row.stand_in_key != self._concealer.key:
                raise InputError(f"the instance {name} was made anew while the input was read; import it again")
            use_names(self._row, self._concealer.names.patterns)
            self._store_everything()
        result.skipped.update({key.kind: len(positions) for key, positions in self._maybe_decisions.items()})
        return result

    def _store_everything(self) -> None:
        row, result = self._row, self.result
        instance = Instance.objects.filter(pk=row.pk)
        self._left_out = LeftOut(row.left_out)
        if row.imported:
            instance.update(namespace=self.namespace, state="partial", error=_UNFINISHED)
        else:
            result.notes.append(f"{row.name} is synced from a cluster, and its next sync replaces what was imported")
        for kind in KINDS.values():
            self._store_kind(kind)
        for kind in provided_kinds(self):
            for position in self._maybe_decisions.pop(kind.group_kind, []):
                self._keep(kind, self._spool.get(position))
            self._store_kind(kind)
        for parts, names in self._kept.items():
            result.notes.append(
                f"kept the live copy's {parts} for {some_of(names, most=3)}, since a copy from git, an export or a "
                "tidied one may lack that; the output of `kubectl get` replaces an object in full"
            )
        if row.imported:
            error = "\n".join(malformed_summary([*row.left_out.values(), *result.malformed]))
            for api_version, served in self._from_crds.items():
                row.api_resources.setdefault(api_version, {}).update({key: each.kind for key, each in served.items()})
            # One ConfigMap must not make yesterday's Applications look fresh.
            has_apps = Application.objects.filter(instance=row).exists()
            is_renewed = objects.APPLICATION in self._kinds_read or not has_apps or row.synced_at is None
            instance.update(
                state="partial" if error else "ok",
                error=error,
                left_out=row.left_out,
                synced_at=timezone.now() if is_renewed else row.synced_at,
                baseline_kinds=sorted({*row.baseline_kinds, *map(str, self._kinds_read)}),
                unreadable=self._left_out.unreadable(),
                api_resources=row.api_resources,
            )
        expire_history(row.pk)

    def _with_default_namespace(self, kind: Kind, name: ObjectName) -> ObjectName:
        return name if name.namespace or kind.scope is Scope.CLUSTER else name._replace(namespace=self.namespace)

    def _is_foreign(self, kind: Kind, name: ObjectName) -> bool:
        return kind.scope is Scope.OWN and name.namespace != self.namespace

    def _positions(self, kind: Kind) -> dict[ObjectName, list[int]]:
        """Returns where each object's copies are in the spool, in order. An older version is left out."""
        chosen: dict[ObjectName, tuple[int, str, str]] = {}
        positions: dict[ObjectName, list[int]] = {}
        for written_name, version, digest, place, position in self._records.get(kind.group_kind, []):
            name = self._with_default_namespace(kind, written_name)
            if self._is_foreign(kind, name):
                self.result.skipped[f"{kind.group_kind.kind} outside {self.namespace}"] += 1
                continue
            copies = [*filter(None, [chosen.get(name)]), (version, digest, place)]
            if version and copies[0][0] > version:
                copies.reverse()
            else:
                positions.setdefault(name, []).append(position)
            chosen[name] = copies[-1]
            if copies[0][1] != copies[-1][1]:
                note = (
                    f"{kind.group_kind.kind} {name} is in the input twice; {copies[-1][2]} counts, not {copies[0][2]}"
                )
                self.result.notes.append(note)
        return positions

    def _spooled(self, name: ObjectName, position: int) -> Record:
        record: Record = self._spool.get(position)
        if name == record.name:
            return record
        column = "body" if "body" in record.columns else "manifest"
        obj = orjson.loads(record.columns[column])
        obj["metadata"]["namespace"] = name.namespace
        return record._replace(name=name, columns={**record.columns, column: to_json(obj)})

    def _merged(self, kind: Kind, positions: dict[ObjectName, list[int]]) -> Iterator[Record]:
        for name, (first, *others) in positions.items():
            record = self._spooled(name, first)
            for position in others:
                record = self._completed(kind, self._spooled(name, position), record)
            yield record

    def _completed(self, kind: Kind, new: Record, old: Record | None) -> Record:
        record, kept = completed(new, old) if old else (new, [])
        if kept:
            self._kept[", ".join(kept)].append(f"{kind.group_kind.kind} {new.name}")
        return record

    def _store_kind(self, kind: Kind) -> None:
        key, positions = kind.group_kind, self._positions(kind)
        named = ((self._with_default_namespace(kind, name), why) for name, why in self._malformed[key].items())
        malformed = {name: why for name, why in named if not self._is_foreign(kind, name)}
        is_read = bool(positions) or (key in self._covered and not malformed)
        self._left_out.update(key, positions.keys(), malformed, self._prune and is_read)
        if not is_read:
            return
        self._kinds_read.add(key)
        kind_store = store.Store(self._row.pk, kind, self.result.tally)
        if positions and self._row.imported and not kind_store.names():
            self._start_history_anew(key)
        records: Iterable[Record] = self._merged(kind, positions)
        if key == objects.SECRET:
            records = self._one_secret_a_cluster(kind, list(records))
        given: set[ObjectName] = set()
        self.result.read[key.kind] = 0
        for batch in store.batched(records):
            stored = kind_store.records({each.name for each in batch if not (is_live(each) and each.has_status)})
            whole = [self._completed(kind, each, stored.get(each.name)) for each in batch]
            kind_store.put(whole, store.imported)
            kind_store.raise_versions(whole)
            given.update(each.name for each in batch)
            self.result.read[key.kind] = len(given)
            self._progress(f"storing {kind.plural}", len(given), len(positions))
        # A redacted Secret cannot be matched with the stored entry of a cluster list, which would look missing.
        if self._prune and not (key == objects.SECRET and self._left_out.has_redacted):
            kind_store.prune({*given, *malformed, *self._never_pruned(kind, given)}, 0, store.imported)
        elif key == objects.APPLICATION and (absent := kind_store.names() - given - malformed.keys()):
            self.result.notes.append(
                f"the input lacks {counted(len(absent), 'stored Application')} "
                f"({some_of(sorted(each.name for each in absent), most=3)}); --prune removes what an input lacks"
            )

    def _start_history_anew(self, kind: GroupKind) -> None:
        """Keeps a kind's first objects out of history, even if an earlier import said that there were none."""
        others = [each for each in self._row.baseline_kinds if each != str(kind)]
        Instance.objects.filter(pk=self._row.pk).update(baseline_kinds=others)

    def _one_secret_a_cluster(self, kind: Kind, records: list[Record]) -> list[Record]:
        """Matches the entries of `argocd cluster list` with Secrets, and drops the stored entries that give way."""
        given = [each.obj for each in records]
        if any(LISTED in each for each in given):
            self._left_out.forget_redacted()
        stored = {name: obj for name, obj in self.stored(objects.SECRET).items() if name.namespace == self.namespace}
        matched = match_listed(given, stored)
        # The cluster only gets its Secret's name, so history must not show it as removed and added.
        quiet = store.Store(self._row.pk, replace(kind, happening=None))
        for name, successor in matched.superseded.items():
            if successor and successor not in stored:
                entry = {**stored[name], "metadata": {**stored[name]["metadata"], "name": successor.name}}
                quiet.put([trimmed_record(entry, "", 0)], store.imported)
        quiet.remove(list(matched.superseded), 0, store.imported)
        real = {record.name: record for record, obj in zip(records, given, strict=True) if LISTED not in obj}
        return [real.get(name) or trimmed_record(obj, "", 0) for name, obj in matched.secrets.items()]

    def _never_pruned(self, kind: Kind, given: Collection[ObjectName]) -> list[ObjectName]:
        """Protects argocd-cmd-params-cm from `--prune`.

        `argocd admin export` leaves it out, and without its settings a what-if could report a deletion as harmless.
        """
        name = ObjectName(self.namespace, PARAMS_CONFIG_MAP)
        if kind.group_kind != objects.CONFIG_MAP or name in given or name not in self.stored(kind.group_kind):
            return []
        self.result.notes.append(
            f"{PARAMS_CONFIG_MAP} is kept, since exports never have it; import an empty one to reset it"
        )
        return [name]
