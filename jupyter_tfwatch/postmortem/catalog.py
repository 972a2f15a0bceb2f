"""Find the runs in a store, settle whether each still lives, and remember what was found."""

import dataclasses
import os
import time
from collections.abc import Callable

from jupyter_tfwatch._version import __version__
from jupyter_tfwatch.diagnose.model import Summary
from jupyter_tfwatch.probes import identity
from jupyter_tfwatch.record import codec, entries, errors, paths
from jupyter_tfwatch.record.reader import RecordError
from jupyter_tfwatch.record.schema import Closing, Exit, Failure, Header, Job, Process
from jupyter_tfwatch.record.value import Value
from jupyter_tfwatch.store import index, marks, provenance, retention

_WATCHER_PATIENCE_S = 2.0


class Run(Value):
    id: str
    changed_ns: int  # of its folder, which changes whenever a witness adds a file
    kind: str
    started: float
    process: str
    cwd: str
    notebook: str | None = None
    kernel_id: str | None = None
    parent_run: str | None = None
    unloaded: bool = False
    host: str = ""
    group: str = ""
    rank: int | None = None
    summary: Summary | None = None  # None while it lives
    gone: str = ""  # when its notebook was deleted or replaced

    @property
    def pid(self) -> int:
        return int(self.process.split("/")[-2])

    @property
    def work(self) -> str:
        """Equal for runs of the same notebook or script."""
        name = self.notebook or self.cwd
        return f"{name} (gone since {self.gone})" if self.gone else name


def wait_for_watcher(directory: str, header: Header) -> None:
    """The process has ended; its watcher may still be writing down how."""
    deadline = time.monotonic() + _WATCHER_PATIENCE_S
    while time.monotonic() < deadline and identity.is_visible(header.process):
        if os.path.exists(os.path.join(directory, paths.EXIT)):
            return
        watcher = entries.read_entry(directory, paths.WATCHER, Process)
        is_starting = watcher is None and time.time() - header.started < _WATCHER_PATIENCE_S
        if not (is_starting or (watcher and identity.is_running(watcher))):
            return
        time.sleep(0.01)


def _plain_summary(directory: str, header: Header) -> Summary:
    end = entries.read_entry(directory, paths.EXIT, Exit)
    return Summary(header.id, end.t if end else header.started, False, code=0)


class Catalog:
    """The index is only a cache: it is rebuilt whenever it is missing, stale or damaged."""

    def __init__(self, store: str, summarise: Callable[[str], Summary]) -> None:
        self._store, self._summarise = store, summarise
        self._known: dict[str, Run] | None = None
        self.unreadable: list[str] = []

    def runs(self) -> list[Run]:
        """Oldest first. Raises OSError where the store cannot be read."""
        known = self._load() if self._known is None else self._known
        self.unreadable = []
        found = [self._run(each, known.get(each)) for each in paths.run_ids(self._store)]
        runs = sorted(filter(None, found), key=lambda run: run.started)
        self._known = {run.id: run for run in runs if run.summary}
        if self._known != known:
            index.save(self._store, __version__, self._known.values())
        # A kernel that loaded tfwatch is also seen by the server: its own record says more.
        inside = {run.process for run in runs if run.kind == "kernel" and not run.unloaded}
        renamed = marks.read_all(self._store, marks.NOTEBOOK)
        gone = marks.read_all(self._store, marks.GONE)
        return [
            dataclasses.replace(
                run, notebook=renamed.get(run.id, run.notebook), gone=gone.get(run.id, "")
            )
            if run.id in renamed or run.id in gone
            else run
            for run in runs
            if run.kind != "outside" or run.process not in inside
        ]

    def _run(self, run_id: str, known: Run | None) -> Run | None:
        directory = paths.run_dir(self._store, run_id)
        try:
            if known and known.changed_ns == os.stat(directory).st_mtime_ns:
                return known
            run = self._examine(run_id, directory)
        except (OSError, RecordError) as error:
            if os.path.exists(os.path.join(directory, paths.HEADER)):  # or else, deleted just now
                errors.note(error)
            return None
        # A deletion takes the header first. Without it, what was read may have been incomplete.
        return run if os.path.exists(os.path.join(directory, paths.HEADER)) else None

    def _examine(self, run_id: str, directory: str) -> Run | None:
        header = entries.read_entry(directory, paths.HEADER, Header)
        if header is None:
            has_header = os.path.exists(os.path.join(directory, paths.HEADER))
            if has_header and provenance.is_record(directory):
                self.unreadable.append(run_id)
            return None
        header = dataclasses.replace(header, id=run_id)  # the folder may be a renamed copy
        closing = entries.read_entry(directory, paths.CLOSING, Closing)
        unloaded = bool(closing and closing.reason == "unload")
        live = identity.run_is_live(directory, header)
        failure = entries.read_entry(directory, paths.FAILURE, Failure)
        if not live and not unloaded and (failure is None or failure.fatal):
            wait_for_watcher(directory, header)
        changed_ns, summary = os.stat(directory).st_mtime_ns, None
        if not live:
            plain = retention.ended_plainly(directory)
            summary = _plain_summary(directory, header) if plain else self._summarise(directory)
        # Without a witness the end is an inference from silence, and must be made anew each time.
        final = unloaded or identity.is_visible(header.process) or entries.has_witness(directory)
        # Two changes within one tick of the file system's clock would look like one.
        final = final and time.time_ns() - changed_ns > 2e9
        process = header.process
        is_script = header.kind == "script"  # which may have set TF_CONFIG itself
        job = entries.read_latest(directory, paths.EVENTS, Job) if is_script else None
        job = job or header.job or Job()
        return Run(
            run_id,
            changed_ns if final else 0,
            header.kind,
            header.started,
            f"{process.boot_id or process.host}/{process.pid}/{process.start_ticks}",
            header.cwd,
            header.notebook,
            header.kernel_id,
            header.parent_run,
            unloaded,
            process.host,
            job.group,
            job.rank,
            summary,
        )

    def _load(self) -> dict[str, Run]:
        try:
            runs = [codec.from_plain(Run, each) for each in index.load(self._store, __version__)]
        except TypeError:
            return {}
        return {run.id: run for run in runs}
