"""Watch every local kernel from outside, and record how each one ends."""

import contextlib
import functools
import os
import re
import time
from dataclasses import dataclass
from typing import Any

from tornado.ioloop import IOLoop, PeriodicCallback

from jupyter_tfwatch.kernel import frontend, outside
from jupyter_tfwatch.kernel import header as headers
from jupyter_tfwatch.probes import exit as exit_probe
from jupyter_tfwatch.record import entries, marks, paths, retention, writer
from jupyter_tfwatch.record.schema import Closing, Exit, Header

_KERNEL_EVENTS = "https://events.jupyter.org/jupyter_server/kernel_actions/v1"
_CONTENTS_EVENTS = "https://events.jupyter.org/jupyter_server/contents_service/v1"
_TICK_MS = 1000
_STARTUP_S = 60.0


@dataclass
class Launch:
    """One process of a kernel. The kernel's id survives a restart; this does not."""

    process: Any
    started: float
    outside_run: str | None = None
    inside_run: str | None = None
    notebook: str | None = None
    noted: tuple[str, str] | None = None  # the run and notebook last written as a mark
    came_up: bool = False
    ended: bool = False

    @property
    def run_id(self) -> str | None:
        return self.inside_run or self.outside_run


class Witness:
    def __init__(self, server: Any, store: str) -> None:
        self._server, self._store = server, store
        self.launches: dict[str, Launch] = {}
        self.last_ended: dict[str, str] = {}  # kernel id -> run id
        self._headers: dict[str, Header] = {}
        self._inside: dict[str, list[Header]] = {}
        self._listed_ns = 0
        self._failing: set[str] = set()  # kernels whose last process never came up
        self._hooked: set[str] = set()
        self._warned = False
        self.on_rename: Any = None

    def start(self) -> None:
        events = self._server.event_logger
        events.add_listener(schema_id=_KERNEL_EVENTS, listener=self._on_kernel_event)
        events.add_listener(schema_id=_CONTENTS_EVENTS, listener=self._on_contents_event)
        IOLoop.current().add_callback(PeriodicCallback(self.tick, _TICK_MS).start)

    @contextlib.contextmanager
    def _store_may_fail(self) -> Any:
        try:
            yield
        except OSError as error:
            if not self._warned:
                self._warned = True
                self._server.log.warning("tfwatch cannot use its store %s: %s", self._store, error)

    async def _on_kernel_event(self, logger: Any, schema_id: str, data: dict[str, Any]) -> None:
        if data.get("action") == "start" and data.get("status") == "error":
            with self._store_may_fail():
                self._record_failed_launch(data)
        await self.tick()

    async def _on_contents_event(self, logger: Any, schema_id: str, data: dict[str, Any]) -> None:
        if data.get("action") == "rename" and self.on_rename:
            with self._store_may_fail():
                await self.on_rename(data["source_path"], data["path"])

    async def tick(self) -> None:
        kernels = self._server.kernel_manager
        # Not list_kernel_ids(): a gateway's kernels are not ours, and have no process here.
        managers = dict(getattr(kernels, "_kernels", {}))
        if not managers and not self.launches:
            return
        with self._store_may_fail():
            self._read_new_headers()
        for kernel_id in self.launches.keys() | managers.keys():
            with self._store_may_fail():
                self._follow(kernel_id, managers.get(kernel_id))
        for kernel_id in list(self.launches):
            notebook = await self._notebook_of(kernel_id)
            with self._store_may_fail():
                self._note_notebook(kernel_id, notebook)

    def _follow(self, kernel_id: str, manager: Any) -> None:
        process = getattr(getattr(manager, "provisioner", None), "process", None)
        launch = self.launches.get(kernel_id)
        if launch and launch.process is not process:
            # Deaths are told to _on_death first, so any other end was asked for.
            if launch.process.returncode is not None:
                self._record_end(kernel_id, launch, requested=True)
            if manager is None:
                del self.launches[kernel_id]
                self._failing.discard(kernel_id)
                self._hooked.discard(kernel_id)
                self._inside.pop(kernel_id, None)
                self.last_ended.pop(kernel_id, None)
        if process is None or not hasattr(process, "pid"):
            return
        # A callback given before the kernel's restarter exists would be dropped in silence.
        if kernel_id not in self._hooked and getattr(manager, "_restarter", True):
            self._hooked.add(kernel_id)
            for event in ("restart", "dead"):
                manager.add_restart_callback(functools.partial(self._on_death, kernel_id), event)
        if launch is None or launch.process is not process:
            launch = self.launches[kernel_id] = Launch(process, time.time())
        if getattr(manager, "execution_state", "idle") in ("idle", "busy"):
            launch.came_up = True
        if not launch.ended:
            self._choose_watcher(kernel_id, launch, manager)

    def _choose_watcher(self, kernel_id: str, launch: Launch, manager: Any) -> None:
        """A kernel that has loaded tfwatch has a watcher of its own; any other gets ours."""
        launch.inside_run = self._inside_run(kernel_id, launch)
        if launch.inside_run and launch.outside_run:
            run_id, launch.outside_run = launch.outside_run, None
            retention.delete(self._store, run_id)  # its watcher ends with the folder
        elif not launch.run_id:
            launch.outside_run = paths.new_id()
            cwd = getattr(manager, "_launch_args", None) or {}
            outside.watch_process(
                writer.create_run(self._store, launch.outside_run),
                launch.process.pid,
                "outside",
                kernel_id=kernel_id,
                command=tuple(map(str, launch.process.args)),
                cwd=str(cwd.get("cwd") or ""),
            )

    def _inside_run(self, kernel_id: str, launch: Launch) -> str | None:
        for header in reversed(self._inside.get(kernel_id, [])):
            # Under a wrapper script the kernel is not the process that the server started.
            if header.process.pid == launch.process.pid or header.started >= launch.started:
                directory = paths.run_dir(self._store, header.id)
                closing = entries.read_entry(directory, paths.CLOSING, Closing)
                unloaded = closing and closing.reason == "unload"
                return None if unloaded or not os.path.isdir(directory) else header.id
        return None

    def _read_new_headers(self) -> None:
        changed_ns = 0
        with contextlib.suppress(FileNotFoundError):
            changed_ns = os.stat(paths.runs_dir(self._store)).st_mtime_ns
        if changed_ns == self._listed_ns:
            return
        # A run's header follows its folder by a moment: look again until all has been still.
        self._listed_ns = changed_ns if time.time_ns() - changed_ns > 5e9 else 0
        oldest = time.strftime("%Y%m%d-%H%M%S", time.gmtime(time.time() - 60))
        recent = [each for each in paths.run_ids(self._store) if each >= oldest]
        self._headers = {each: self._headers[each] for each in recent if each in self._headers}
        for run_id in set(recent) - self._headers.keys():
            directory = paths.run_dir(self._store, run_id)
            header = entries.read_entry(directory, paths.HEADER, Header)
            if header is None:
                continue
            self._headers[run_id] = header
            is_copy = os.path.exists(os.path.join(directory, paths.FAILURE))
            if header.kind == "kernel" and header.kernel_id and not is_copy:
                known = [*self._inside.get(header.kernel_id, []), header]
                self._inside[header.kernel_id] = sorted(known, key=lambda each: each.started)[-2:]

    def _on_death(self, kernel_id: str) -> None:
        """The restarter calls this for deaths only, and before it starts the next process."""
        with self._store_may_fail():
            if launch := self.launches.get(kernel_id):
                self._record_end(kernel_id, launch, requested=False)

    def _record_end(self, kernel_id: str, launch: Launch, requested: bool) -> None:
        if launch.ended:
            return
        launch.ended = True
        self._read_new_headers()
        launch.inside_run = self._inside_run(kernel_id, launch)
        code, signal = exit_probe.from_returncode(launch.process.returncode)
        never_ready = not (launch.came_up or launch.inside_run or requested or code == 0)
        failed_to_start = never_ready and signal not in ("SIGKILL", "SIGTERM")
        failed_to_start = failed_to_start and time.time() - launch.started < _STARTUP_S
        # The restarter tries five times; one report is enough.
        is_repeat = failed_to_start and kernel_id in self._failing
        (self._failing.add if failed_to_start else self._failing.discard)(kernel_id)
        if launch.outside_run and (launch.inside_run or is_repeat):
            run_id, launch.outside_run = launch.outside_run, None
            retention.delete(self._store, run_id)
        if launch.run_id:
            self.last_ended[kernel_id] = launch.run_id
            end = Exit(time.time(), code, signal, requested=requested, came_up=not failed_to_start)
            writer.write_entry(paths.run_dir(self._store, launch.run_id), paths.PARENT_EXIT, end)
            self._note_notebook(kernel_id, launch.notebook, again=True)

    def _record_failed_launch(self, data: dict[str, Any]) -> None:
        command: tuple[str, ...] = ()
        with contextlib.suppress(KeyError):
            spec = self._server.kernel_spec_manager.get_kernel_spec(data.get("kernel_name", ""))
            command = tuple(spec.argv)
        header = headers.describe(0, "outside", kernel_id=data.get("kernel_id"), command=command)
        directory = writer.create_run(self._store, header.id)
        end = Exit(time.time(), requested=False, came_up=False, message=str(data.get("msg"))[:500])
        writer.write_entry(directory, paths.PARENT_EXIT, end)
        writer.write_entry(directory, paths.HEADER, header)

    async def _notebook_of(self, kernel_id: str) -> str | None:
        try:
            session = await self._server.session_manager.get_session(kernel_id=kernel_id)
        except Exception:  # no session, or a session manager with ideas of its own
            return None
        *folders, name = str(session["path"]).split("/")
        # JupyterLab starts a session under a placeholder, and gives its path a moment later.
        if re.fullmatch(frontend.UUID, name):
            name = os.path.basename(session.get("name") or "")
        return os.path.join(self._server.root_dir, *folders, name) if name else None

    def _note_notebook(self, kernel_id: str, notebook: str | None, again: bool = False) -> None:
        launch = self.launches.get(kernel_id)
        if launch and notebook and launch.run_id:
            noted = (launch.run_id, notebook)
            if again or noted != launch.noted:
                launch.notebook, launch.noted = notebook, noted
                marks.put(self._store, launch.run_id, marks.NOTEBOOK, notebook)
