"""Import objects from files. All input is read before anything is stored, so bad input changes nothing."""

import pickle
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import IO, Any

import orjson
from django.utils import timezone

from inventory.argocd.settings import OWN_CONFIG_MAPS, PARAMS_CONFIG_MAP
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
from inventory.sources.files import Located
from inventory.sync import store
from inventory.sync.kinds import KINDS, Kind, Scope, kind_of, provided_kinds
from inventory.sync.lock import instance_lock
from inventory.sync.records import Record, to_record
from inventory.sync.report import Progress, malformed_summary, no_progress, storable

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
    incomplete: Sequence[str] = (),
    argocd_version: str = "",
) -> ImportResult:
    """Imports objects into an instance.

    `incomplete` has the places of objects whose kind is unknown. The reader fills it, so it is used only after `found`
    is exhausted.
    """
    with ExitStack() as stack:
        run = _Import(_Spool(stack.enter_context(tempfile.TemporaryFile())), prune, progress)
        for count, located in enumerate(found, start=1):
            run.take(located)
            if count % 100 == 0:
                progress("reading", count, 0)
        if prune and incomplete:
            raise InputError(f"{incomplete[0]}, so --prune cannot tell what is missing")
        run.result.malformed += incomplete
        stack.enter_context(instance_lock(instance, wait=True))
        result = run.store(instance, namespace)
        if argocd_version:
            Instance.objects.filter(name=instance).update(argocd_version=argocd_version)
        return result


class _Import:
    """One run of an import. It is also the `KindContext` that kind providers get."""

    _row: Instance

    def __init__(self, spool: _Spool, prune: bool, progress: Progress) -> None:
        self.namespace = ""
        self._spool, self._prune, self._progress = spool, prune, progress
        self.result = ImportResult()
        # For each kind: the name, version, digest, place in the input and position in the spool of each object.
        self._records: dict[GroupKind, list[tuple[ObjectName, int, str, str, int]]] = defaultdict(list)
        self._malformed: dict[GroupKind, dict[ObjectName, str]] = defaultdict(dict)
        self._maybe_decisions: dict[GroupKind, list[int]] = defaultdict(list)
        self._from_crds: dict[str, dict[str, ApiResource]] = defaultdict(dict)
        self._from_objects: dict[str, dict[str, ApiResource]] = defaultdict(dict)
        # Candidates for Argo CD's namespace, most reliable first: from ConfigMaps, app status, projects and secrets.
        self._namespace_hints: list[set[str]] = [set(), set(), set()]

    def take(self, located: Located) -> None:
        obj, key = located.obj, group_kind(located.obj)
        kind = kind_of(obj)
        if key == _CRD:
            self._learn_from_crd(obj)
        if kind and kind.selects(obj) and (kind.wanted_in_files is None or kind.wanted_in_files(obj)):
            self._note_namespace_hint(obj, key)
            self._keep(kind, located)
        elif kind is None and key.group and key != _CRD:
            # Only the stored ConfigMaps can tell later whether a generator reads this kind.
            resource = ApiResource(key.kind, True)
            self._from_objects[obj["apiVersion"]][objects.guess_plural(key.kind)] = resource
            metadata = {each: value for each, value in objects.map_at(obj, "metadata").items() if each != "annotations"}
            lean = {each: obj[each] for each in ("apiVersion", "kind", "status") if each in obj} | {
                "metadata": metadata
            }
            lean |= {each: [] for each, value in obj.items() if isinstance(value, list) and each not in lean}
            self._maybe_decisions[key].append(self._spool.add(located._replace(obj=lean)))
        else:
            self.result.skipped[key.kind] += 1

    def _learn_from_crd(self, crd: Object) -> None:
        plural, kind = (text_at(crd, "spec", "names", key) for key in ("plural", "kind"))
        for version in objects.list_at(crd, "spec", "versions"):
            api_version = f"{text_at(crd, 'spec', 'group')}/{text_at(version, 'name')}"
            self._from_crds[api_version][plural] = ApiResource(kind, text_at(crd, "spec", "scope") != "Cluster")

    def _note_namespace_hint(self, obj: Object, key: GroupKind) -> None:
        namespace, name = object_name(obj)
        if key == objects.CONFIG_MAP and name in OWN_CONFIG_MAPS:
            self._namespace_hints[0].add(namespace)
        elif key == objects.APPLICATION:
            self._namespace_hints[1].add(text_at(obj, "status", "controllerNamespace"))
        elif key in (objects.APP_PROJECT, objects.SECRET):
            self._namespace_hints[2].add(namespace)

    def _keep(self, kind: Kind, located: Located) -> None:
        try:
            record = to_record(kind, kind.in_namespace(located.obj, ""))
        except MalformedObject as error:
            name = object_name(located.obj)
            self.result.malformed.append(f"{located.place}: {kind.group_kind.kind} {name}: {error}")
            self._malformed[kind.group_kind][name] = self.result.malformed[-1]
        else:
            entry = (record.name, record.version, record.digest, located.place, self._spool.add(record))
            self._records[kind.group_kind].append(entry)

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

    def store(self, name: str, namespace: str) -> ImportResult:
        result, row = self.result, Instance.objects.filter(name=name).first()
        self.namespace = result.namespace = namespace or self._own_namespace(row.namespace if row else "argocd")
        if others := self._namespace_hints[1] - {"", self.namespace}:
            result.notes.append(
                f"some Applications are of the Argo CD in {' and '.join(sorted(others))}, but get the clusters and "
                f"rights of the one in {self.namespace}; import each into an --instance of its own"
            )
        if row or self._records:
            self._row = row or Instance.objects.create(name=name, imported=True, error=_UNFINISHED)
            self._store_everything()
        result.skipped.update({key.kind: len(positions) for key, positions in self._maybe_decisions.items()})
        return result

    def _store_everything(self) -> None:
        row, result = self._row, self.result
        instance = Instance.objects.filter(pk=row.pk)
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
        if row.imported:
            error = "\n".join(malformed_summary([*row.left_out.values(), *result.malformed]))
            for api_version, served in self._from_crds.items():
                row.api_resources.setdefault(api_version, {}).update({key: each.kind for key, each in served.items()})
            # One ConfigMap must not make yesterday's Applications look fresh.
            has_apps = Application.objects.filter(instance=row).exists()
            is_renewed = objects.APPLICATION.kind in result.read or not has_apps or row.synced_at is None
            instance.update(
                state="partial" if error else "ok",
                error=error,
                left_out=row.left_out,
                synced_at=timezone.now() if is_renewed else row.synced_at,
                baseline_kinds=sorted({*row.baseline_kinds, *map(str, self._records)}),
                api_resources=row.api_resources,
            )
        expire_history(row.pk)

    def _with_default_namespace(self, kind: Kind, name: ObjectName) -> ObjectName:
        return name if name.namespace or kind.scope is Scope.CLUSTER else name._replace(namespace=self.namespace)

    def _positions(self, kind: Kind) -> dict[ObjectName, int]:
        """Returns each object's position in the spool. Of duplicates, the newer version wins, else the later one."""
        chosen: dict[ObjectName, tuple[int, str, str, int]] = {}
        for written_name, version, digest, place, position in self._records.get(kind.group_kind, []):
            name = self._with_default_namespace(kind, written_name)
            if kind.scope is Scope.OWN and name.namespace != self.namespace:
                self.result.skipped[f"{kind.group_kind.kind} outside {self.namespace}"] += 1
                continue
            copies = [*filter(None, [chosen.get(name)]), (version, digest, place, position)]
            if version and copies[0][0] > version:
                copies.reverse()
            chosen[name] = copies[-1]
            if copies[0][1] != copies[-1][1]:
                note = (
                    f"{kind.group_kind.kind} {name} is in the input twice; {copies[-1][2]} counts, not {copies[0][2]}"
                )
                self.result.notes.append(note)
        return {name: entry[3] for name, entry in chosen.items()}

    def _spooled(self, positions: dict[ObjectName, int]) -> Iterator[Record]:
        for name, position in positions.items():
            record: Record = self._spool.get(position)
            if name != record.name:
                column = "body" if "body" in record.columns else "manifest"
                obj = orjson.loads(record.columns[column])
                obj["metadata"]["namespace"] = name.namespace
                record = record._replace(name=name, columns={**record.columns, column: to_json(obj)})
            yield record

    def _store_kind(self, kind: Kind) -> None:
        positions = self._positions(kind)
        malformed = {
            self._with_default_namespace(kind, name): why for name, why in self._malformed[kind.group_kind].items()
        }
        self._remember_left_out(kind, positions.keys(), malformed)
        if not positions:
            return
        kind_store = store.Store(self._row.pk, kind, self.result.tally)
        for batch in store.batched(self._spooled(positions)):
            kind_store.put(batch, store.imported, keep_status=True)
            self.result.read[kind.group_kind.kind] += len(batch)
            self._progress(f"storing {kind.plural}", self.result.read[kind.group_kind.kind], len(positions))
        if self._prune:
            kind_store.prune({*positions, *malformed, *self._never_pruned(kind, positions)}, 0, store.imported)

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

    def _remember_left_out(self, kind: Kind, given: Collection[ObjectName], malformed: dict[ObjectName, str]) -> None:
        """Records the malformed objects, which keep the instance `partial`.

        One is forgotten when a valid copy is imported, or when an import with `--prune` no longer has it.
        """
        prefix, left_out = f"{kind.group_kind}/", self._row.left_out
        mended = {f"{prefix}{name}" for name in given} if left_out else set()
        for key in list(left_out):
            if key in mended or (self._prune and given and key.startswith(prefix)):
                del left_out[key]
        left_out.update({storable(f"{prefix}{name}"): storable(why) for name, why in malformed.items() if name.name})
