"""Give each kernel that the witness sees a run, and record how it ends. Every method blocks."""

import contextlib
import dataclasses
import os
import time
from dataclasses import dataclass
from typing import Any

from jupyter_tfwatch.diagnose.rules import scheduler
from jupyter_tfwatch.launch import header as headers
from jupyter_tfwatch.launch import outside
from jupyter_tfwatch.probes import exit as exit_probe
from jupyter_tfwatch.record import entries, paths, secrets, writer
from jupyter_tfwatch.record.schema import Cell, Closing, Exit, Header, Job
from jupyter_tfwatch.record.starts import Culling, Start
from jupyter_tfwatch.record.value import Value
from jupyter_tfwatch.server.startup import inspection
from jupyter_tfwatch.server.startup.inspection import Request
from jupyter_tfwatch.store import marks, retention

_RECENT_S = 60
_STILL_FOR_NS = 5e9
_LONGEST_MESSAGE = 500


class Sighting(Value):
    """A kernel as the server knew it at one moment."""

    t: float
    process: Any = None
    cwd: str = ""


@dataclass
class Launch:
    """One process of a kernel. The kernel's id survives a restart; this does not."""

    process: Any
    started: float
    cwd: str
    outside_run: str | None = None
    inside_run: str | None = None
    notebook: str | None = None
    noted: tuple[str, str] | None = None  # the run and notebook last written as a mark
    ended: bool = False
    expired_job: Job | None = None  # it was busy when the server stopped at this job's time limit

    @property
    def run_id(self) -> str | None:
        return self.inside_run or self.outside_run


class Unanswered(Value):
    """A young process that died before the server saw it answer."""

    request: Request
    announced: bool  # it had said "starting"


class FailedStart(Value):
    run_id: str
    end: Exit
    start: Start
    notebook: str | None
    needs_a_repeat: bool  # alone, it may as well have been a death or a request


class Ledger:
    def __init__(self, store: str) -> None:
        self._store = store
        self.launches: dict[str, Launch] = {}
        self.last_ended: dict[str, str] = {}  # kernel id -> run id
        self.closed: set[str] = set()  # runs to which this server will add no more evidence
        self.news = 0  # rises whenever one of its kernels may have had an incident
        self._headers: dict[str, Header] = {}
        self._inside: dict[str, list[Header]] = {}
        self._listed_ns = 0
        self._failing: set[str] = set()  # kernels whose last process never came up
        self._unsettled: dict[str, FailedStart] = {}
        self._silent: dict[str, str] = {}  # kernel id -> the incident that an answer would withdraw

    def follow(self, kernel_id: str, seen: Sighting) -> None:
        launch = self.launches.get(kernel_id)
        if launch and launch.process is not seen.process:
            self._record_requested_end(kernel_id, launch, seen.t)
        if seen.process is None:
            return
        if launch is None or launch.process is not seen.process:
            launch = self.launches[kernel_id] = Launch(seen.process, seen.t, seen.cwd)
        if not launch.ended:
            self._choose_watcher(kernel_id, launch, seen.cwd)

    def forget(self, kernel_id: str, t: float) -> None:
        try:
            if launch := self.launches.get(kernel_id):
                self._record_requested_end(kernel_id, launch, t)
        finally:
            self.launches.pop(kernel_id, None)
            self._failing.discard(kernel_id)
            self._inside.pop(kernel_id, None)
            self.last_ended.pop(kernel_id, None)

    def _choose_watcher(self, kernel_id: str, launch: Launch, cwd: str) -> None:
        """A kernel that has loaded tfwatch has a watcher of its own; any other gets ours."""
        launch.inside_run = self._inside_run(kernel_id, launch)
        if launch.inside_run and launch.outside_run:
            run_id, launch.outside_run = launch.outside_run, None
            retention.delete(self._store, run_id)  # its watcher ends with the folder
        elif not launch.run_id:
            launch.outside_run = paths.new_id()
            outside.watch_process(
                writer.create_run(self._store, launch.outside_run),
                launch.process.pid,
                "outside",
                kernel_id=kernel_id,
                command=tuple(map(str, launch.process.args)),
                cwd=cwd,
            )

    def _latest_own_run(self, kernel_id: str, launch: Launch) -> str | None:
        for header in reversed(self._inside.get(kernel_id, [])):
            # Under a wrapper, such as a Windows venv's python.exe, the kernel is its child.
            is_ours = launch.process.pid in (header.process.pid, header.parent_pid)
            if is_ours or header.started >= launch.started:
                return header.id
        return None

    def _inside_run(self, kernel_id: str, launch: Launch) -> str | None:
        run_id = self._latest_own_run(kernel_id, launch)
        if run_id is None:
            return None
        directory = paths.run_dir(self._store, run_id)
        return run_id if os.path.isdir(directory) and not self.is_unloaded(directory) else None

    def own_folder(self, kernel_id: str) -> str | None:
        """Of the last run that the kernel's latest process began, even if it has unloaded since."""
        launch = self.launches.get(kernel_id)
        run_id = self._latest_own_run(kernel_id, launch) if launch else None
        return paths.run_dir(self._store, run_id) if run_id else None

    def runs_inside(self, kernel_id: str) -> list[Header]:
        """The latest that the kernel began itself, oldest first."""
        return self._inside.get(kernel_id, [])

    @staticmethod
    def is_unloaded(directory: str) -> bool:
        closing = entries.read_entry(directory, paths.CLOSING, Closing)
        return closing is not None and closing.reason == "unload"

    def read_new_headers(self) -> None:
        changed_ns = 0
        with contextlib.suppress(FileNotFoundError):
            changed_ns = os.stat(paths.runs_dir(self._store)).st_mtime_ns
        if changed_ns == self._listed_ns:
            return
        # A run's header follows its folder by a moment: look again until all has been still.
        self._listed_ns = changed_ns if time.time_ns() - changed_ns > _STILL_FOR_NS else 0
        oldest = time.strftime("%Y%m%d-%H%M%S", time.gmtime(time.time() - _RECENT_S))
        recent = [each for each in paths.run_ids(self._store) if each >= oldest]
        self._headers = {each: self._headers[each] for each in recent if each in self._headers}
        for run_id in set(recent) - self._headers.keys():
            directory = paths.run_dir(self._store, run_id)
            header = entries.read_entry(directory, paths.HEADER, Header)
            if header is None:
                continue
            self._headers[run_id] = header
            is_copy = os.path.exists(os.path.join(directory, paths.FAILURE))
            if is_copy and header.kernel_id in self.launches:
                self.news += 1
            if header.kind == "kernel" and header.kernel_id and not is_copy:
                known = [*self._inside.get(header.kernel_id, []), header]
                self._inside[header.kernel_id] = sorted(known, key=lambda each: each.started)[-2:]

    def record_death(self, kernel_id: str, t: float, unanswered: Unanswered | None) -> None:
        if launch := self.launches.get(kernel_id):
            self._record_end(kernel_id, launch, t, False, unanswered)

    def _record_requested_end(self, kernel_id: str, launch: Launch, t: float) -> None:
        # Deaths are told to record_death first, so any other end was asked for, or a time limit.
        if launch.process.returncode is not None:
            self._record_end(kernel_id, launch, t, not self._was_cut_off(launch), None)

    def _was_cut_off(self, launch: Launch) -> bool:
        """Its own run shows that the time limit ended it mid-cell, and may have the line."""
        if not (launch.expired_job and launch.run_id):
            return False
        _, signal = exit_probe.from_returncode(launch.process.returncode)
        directory = paths.run_dir(self._store, launch.run_id)
        return signal == "SIGTERM" and not entries.read_entry(directory, paths.CLOSING, Closing)

    def _record_end(
        self,
        kernel_id: str,
        launch: Launch,
        t: float,
        requested: bool,
        unanswered: Unanswered | None,
    ) -> None:
        if launch.ended:
            return
        launch.ended = True
        self.read_new_headers()
        launch.inside_run = self._inside_run(kernel_id, launch)
        code, signal = exit_probe.from_returncode(launch.process.returncode)
        end = Exit(t, code, signal, requested=requested)
        if launch.outside_run and launch.inside_run:
            run_id, launch.outside_run = launch.outside_run, None
            retention.delete(self._store, run_id)
        if not launch.run_id:
            return
        directory = paths.run_dir(self._store, launch.run_id)
        if unanswered and not entries.read_latest(directory, paths.EVENTS, Cell):
            self._record_failed_start(kernel_id, launch, launch.run_id, end, unanswered)
            return
        self._failing.discard(kernel_id)
        try:
            writer.write_entry(directory, paths.PARENT_EXIT, end)
        finally:  # last, because the frontend asks for the report as soon as it sees this
            self.last_ended[kernel_id] = launch.run_id
            self._close(launch.run_id)
        self.note_notebook(kernel_id, launch.notebook, again=True)

    def _record_failed_start(
        self, kernel_id: str, launch: Launch, run_id: str, end: Exit, unanswered: Unanswered
    ) -> None:
        if kernel_id in self._failing:  # the restarter tries five times; one report is enough
            launch.inside_run = launch.outside_run = None
            retention.delete(self._store, run_id)
            return
        self._failing.add(kernel_id)
        notebook = launch.notebook or unanswered.request.notebook
        self.note_notebook(kernel_id, notebook, again=True)
        # A client may have asked it to end, or its cell may have ended it before an answer was out.
        needs_a_repeat = end.code == 0 or unanswered.announced
        start = inspection.look(unanswered.request)
        self._unsettled[kernel_id] = FailedStart(run_id, end, start, notebook, needs_a_repeat)
        if launch.inside_run and not needs_a_repeat:  # it has kept its own last words
            self.settle_start(kernel_id, "", b"", "")

    def settle_start(self, kernel_id: str, retry: str, printed: bytes, source: str) -> None:
        """Make a failed start an incident, now that the next attempt has shown what it prints."""
        failed = self._unsettled.pop(kernel_id, None)
        if failed is None:
            return
        run_id, directory = failed.run_id, paths.run_dir(self._store, failed.run_id)
        end = dataclasses.replace(failed.end, came_up=False)
        start = dataclasses.replace(
            failed.start, retry=retry, output_from=source if printed else ""
        )
        start = inspection.with_lacking_library(start, printed)
        if failed.needs_a_repeat and retry != "failed":
            writer.write_entry(directory, paths.PARENT_EXIT, failed.end)
        elif retention.ended_plainly(directory):  # such a record is never diagnosed
            retention.delete(self._store, run_id)
            run_id = self._record_apart(
                kernel_id, failed.notebook, paths.START, start, end, start.command
            )
        else:
            if printed:
                writer.replace_file(os.path.join(directory, paths.START_OUTPUT), printed)
            writer.write_entry(directory, paths.START, start)
            writer.write_entry(directory, paths.PARENT_EXIT, end)
        self.last_ended[kernel_id] = run_id
        self._close(run_id)

    def record_silence(
        self, kernel_id: str, notebook: str | None, start: Start, printed: bytes
    ) -> None:
        """A run apart, since the kernel's own goes on. It stays open, and so is not yet counted."""
        launch = self.launches.get(kernel_id)
        if launch is None or launch.ended:
            return
        own = paths.run_dir(self._store, launch.inside_run) if launch.inside_run else None
        if own and entries.read_latest(own, paths.EVENTS, Cell):
            return
        end = Exit(start.t, requested=False, came_up=False)
        notebook = launch.notebook or notebook
        self._silent[kernel_id] = self._write_apart(
            kernel_id, notebook, paths.START, start, end, start.command, launch.cwd, printed
        )

    def settle_silence(self, kernel_id: str, has_answered: bool) -> None:
        run_id = self._silent.pop(kernel_id, None)
        if run_id and has_answered:
            retention.delete(self._store, run_id)
        elif run_id:
            self._close(run_id)

    def _close(self, run_id: str) -> None:
        self.closed.add(run_id)
        self.news += 1

    def record_failed_launch(self, kernel_id: str | None, request: Request, message: str) -> None:
        """No process was made at all."""
        message = secrets.head(message, _LONGEST_MESSAGE)
        end = Exit(time.time(), requested=False, came_up=False, message=message)
        start = inspection.look(request)
        self._record_apart(kernel_id, request.notebook, paths.START, start, end, start.command)

    def record_culling(self, kernel_id: str, launch: Launch, culling: Culling) -> None:
        """The kernel's own run ended well, and stays one that later runs are compared with."""
        end, command = Exit(culling.t, requested=False), tuple(map(str, launch.process.args))
        self._record_apart(
            kernel_id, launch.notebook, paths.CULLING, culling, end, command, launch.cwd
        )

    def expect_server_stop(self, launch: Launch, t: float) -> None:
        """The server is about to shut down a busy kernel."""
        if launch.run_id:
            job = entries.read_entry(paths.run_dir(self._store, launch.run_id), paths.JOB, Job)
            launch.expired_job = job if job and scheduler.is_time_up(job, t) else None

    def record_server_stop(self, kernel_id: str, launch: Launch, t: float, on_a_hub: bool) -> None:
        """The server ended while a cell ran. As for a culling, the incident is a run apart."""
        self._record_requested_end(kernel_id, launch, t)
        if self._was_cut_off(launch) or not (on_a_hub or launch.expired_job):
            return
        end = Exit(t, requested=False, job=launch.expired_job)
        command = tuple(map(str, launch.process.args))
        closing = Closing(t, "server-stopped")
        self._record_apart(
            kernel_id, launch.notebook, paths.CLOSING, closing, end, command, launch.cwd
        )

    def _record_apart(
        self,
        kernel_id: str | None,
        notebook: str | None,
        name: str,
        entry: Start | Culling | Closing,
        end: Exit,
        command: tuple[str, ...] = (),
        cwd: str = "",
    ) -> str:
        run_id = self._write_apart(kernel_id, notebook, name, entry, end, command, cwd)
        self._close(run_id)
        return run_id

    def _write_apart(
        self,
        kernel_id: str | None,
        notebook: str | None,
        name: str,
        entry: Start | Culling | Closing,
        end: Exit,
        command: tuple[str, ...],
        cwd: str,
        printed: bytes = b"",
    ) -> str:
        """A run of no process."""
        header = headers.describe(
            0, "outside", kernel_id=kernel_id, notebook=notebook, command=command, cwd=cwd
        )
        directory = writer.create_run(self._store, header.id)
        if printed:
            writer.replace_file(os.path.join(directory, paths.START_OUTPUT), printed)
        writer.write_entry(directory, name, entry)
        writer.write_entry(directory, paths.PARENT_EXIT, end)
        writer.write_entry(directory, paths.HEADER, header)
        return header.id

    def note_notebook(self, kernel_id: str, notebook: str | None, again: bool = False) -> None:
        launch = self.launches.get(kernel_id)
        if launch and notebook and launch.run_id:
            noted = (launch.run_id, notebook)
            if again or noted != launch.noted:
                launch.notebook, launch.noted = notebook, noted
                marks.put(self._store, launch.run_id, marks.NOTEBOOK, notebook)
