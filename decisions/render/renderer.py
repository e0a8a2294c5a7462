"""Renders many Applications: equal inputs once, in parallel, and cached by content."""

import os
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import orjson

from decisions.base.errors import ArgoError, Unknown
from decisions.git.tree import Repositories
from decisions.render.assembly import Assembler
from decisions.render.builds import Build, Supplies
from decisions.render.cache import DiskCache, digest
from decisions.render.concealing import secrets_in_files
from decisions.render.downloads import Downloads
from decisions.render.fetching import FetchPolicy
from decisions.render.footprints import Footprints
from decisions.render.guesses import Guesses
from decisions.render.installed import InstalledPrograms
from decisions.render.jobs import Outcome, Rendered, RenderJob
from decisions.render.planning import builds_of
from decisions.render.reads import FilesRead
from inventory.argocd.settings import ArgoSettings
from inventory.kube.objects import Object
from inventory.secrets.concealer import Concealer
from inventory.system.lifetime import scratch_folder

T = TypeVar("T")
_FORMAT = 2  # of cached renders: raise it when the same inputs come to give other objects


class _Keys(NamedTuple):
    """Where a build's objects are cached. Those with stand-ins serve only whoever makes the same stand-ins."""

    shared: str
    own: str

    @classmethod
    def of(cls, build: Build, concealer: Concealer) -> "_Keys":
        shared = digest(_FORMAT, build.key, concealer.names.patterns)
        return cls(shared, digest(shared, concealer.key))


class SourceRenderer:
    """Renders as the repo server does. Use it from one thread, which is also the only one that reads the trees."""

    def __init__(
        self, cache: Path, policy: FetchPolicy, programs: Path | None = None, peers: Sequence[Path] = ()
    ) -> None:
        """`programs` is the folder that `argoview tools install` fills. `peers` are caches that share its bounds."""
        self._workers, self._peers = os.cpu_count() or 1, peers
        self._renders, self._downloads = DiskCache(cache / "renders"), DiskCache(cache / "downloads")
        self._supplies = Supplies(
            Downloads(policy, self._downloads), policy.repositories(cache), InstalledPrograms(programs)
        )
        self._footprints, self._assembler = Footprints(), Assembler()
        self._held = ExitStack()
        self._scratch = self._held.enter_context(scratch_folder())
        self._built: dict[str, Outcome] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()
        self._renders.trim(each / "renders" for each in self._peers)
        self._downloads.trim(each / "downloads" for each in self._peers)

    def reads(self, application: Object, repositories: Repositories, argo: ArgoSettings) -> list[FilesRead]:
        """Lists the files that the Application may read. It starts no program, and fetches nothing itself."""
        return self._footprints.reads(application, repositories, argo)

    def render_all(
        self, jobs: Sequence[RenderJob], progress: Callable[[int, int], None] = lambda done, total: None
    ) -> list[tuple[Outcome, Guesses]]:
        """Gives each job's objects, or why there are none, and the guesses behind that. None holds a secret."""
        guesses = [Guesses()] * len(jobs)
        outcomes: dict[int, Outcome] = {}
        keys: dict[int, list[list[str]]] = {}
        running: dict[Future[Outcome], str] = {}
        waiting: dict[str, list[int]] = {}

        def finish(index: int, outcome: Outcome) -> None:
            outcomes[index] = outcome
            progress(len(outcomes), len(jobs))

        def assemble_if_built(index: int) -> None:
            if index not in outcomes and not any(key in waiting for source in keys[index] for key in source):
                built = [[self._built[key] for key in source] for source in keys[index]]
                finish(index, _attempt(partial(self._assembler.assemble, jobs[index], built)))

        def collect(until: int) -> None:
            while len(running) > until:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    key = running.pop(future)
                    self._built[key] = future.result()
                    for index in waiting.pop(key):
                        assemble_if_built(index)

        with ThreadPoolExecutor(self._workers) as pool:
            for index, job in enumerate(jobs):
                sources = _attempt(partial(builds_of, job, self._supplies))
                if isinstance(sources, ArgoError | Unknown):
                    sources.reason = job.concealer.message(sources.reason)
                    finish(index, sources)
                    continue
                keys[index] = [[_Keys.of(build, job.concealer).own for build in builds] for builds in sources]
                for build, key in zip(chain(*sources), chain(*keys[index]), strict=True):
                    guesses[index] |= build.guesses
                    is_new = key not in self._built and key not in waiting
                    if is_new and (future := self._start(build, job.concealer, pool)):
                        running[future], waiting[key] = key, []
                    if key in waiting:
                        waiting[key].append(index)
                assemble_if_built(index)
                collect(until=2 * self._workers)  # so that only a few builds are on disk at a time
            collect(until=0)
        return [(outcomes[index], each) for index, each in enumerate(guesses)]

    def _start(self, build: Build, concealer: Concealer, pool: ThreadPoolExecutor) -> Future[Outcome] | None:
        """Starts a build, unless its outcome is known at once."""
        keys = _Keys.of(build, concealer)
        if (stored := next(filter(None, map(self._renders.get, keys)), None)) is not None:
            objects, unstable = orjson.loads(stored)
            self._built[keys.own] = Rendered(objects, {at: frozenset(map(tuple, paths)) for at, paths in unstable})
            return None
        folder = self._scratch / keys.own
        run = _attempt(partial(_prepared, build, folder))
        if isinstance(run, ArgoError | Unknown):
            self._built[keys.own] = run
            return None

        def run_and_store() -> Rendered:
            try:
                built = run()
            except (ArgoError, Unknown) as problem:
                problem.reason = concealer.message(problem.reason, secrets_in_files(folder, concealer))
                raise
            finally:
                shutil.rmtree(folder, ignore_errors=True)
            rendered = Rendered(concealer.objects(built.objects, built.secrets), built.unstable)
            unstable = [(at, list(paths)) for at, paths in rendered.unstable.items()]
            with suppress(orjson.JSONEncodeError):
                key = keys.own if built.secrets or rendered.objects != built.objects else keys.shared
                self._renders.put(key, orjson.dumps([rendered.objects, unstable]))
            return rendered

        return pool.submit(_attempt, run_and_store)


def _prepared(build: Build, folder: Path) -> Callable[[], Rendered]:
    folder.mkdir()
    return build.prepare(folder)


def _attempt(work: Callable[[], T]) -> T | ArgoError | Unknown:
    """Gives the result, or why there is none. Odd input or a full disk is Unknown, so that the other jobs go on."""
    try:
        return work()
    except (ArgoError, Unknown) as problem:
        return problem.with_traceback(None)
    except OSError as error:
        return Unknown(f"its files cannot be written for rendering: {error.strerror}")
    except (ValueError, TypeError, RecursionError) as error:
        return Unknown(f"its input cannot be handled: {type(error).__name__}")
