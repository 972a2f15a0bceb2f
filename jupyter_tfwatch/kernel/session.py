"""One watched stretch of this process: its record, its hooks and its watcher."""

import contextlib
import dataclasses
import functools
import os
import socket
import sys
import time
from typing import TYPE_CHECKING, Any, NoReturn

from jupyter_tfwatch.kernel import fallback, header, spawn
from jupyter_tfwatch.kernel.faults import Faults
from jupyter_tfwatch.kernel.hooks import Hooks
from jupyter_tfwatch.probes import calibrate, process
from jupyter_tfwatch.probes import exit as exit_probe
from jupyter_tfwatch.record import derived, page, paths, retention, writer
from jupyter_tfwatch.record.handover import Handover, Layout
from jupyter_tfwatch.record.schema import Closing

if TYPE_CHECKING:
    from jupyter_tfwatch.kernel.stderr import RelayTap, ThreadTap

_WAKE_EVERY_S = 0.2  # the watcher stays awake for longer than this
_WATCHER_START_S = 0.1
_WATCHER_PATIENCE_S = 0.5
_GPU_PATIENCE_S = 0.25

current: "Session | None" = None


class StoreError(Exception):
    """Watching could not start. The message is for the user."""


def start(kind: str, **details: Any) -> "Session":
    """Start watching this process, or leave it exactly as it was and raise StoreError."""
    global current
    session = Session(paths.store_dir(), details.pop("id", None) or paths.new_id())
    try:
        session.open(kind, details)
    except (OSError, RuntimeError) as error:
        session.hooks.stop()
        with contextlib.suppress(OSError):
            retention.delete(session.store, session.id)
        raise StoreError(
            f"tfwatch is not watching: it could not start a record in {session.store} "
            f"({getattr(error, 'strerror', None) or error}). "
            "Set TFWATCH_DIR to a folder that you can write to."
        ) from error
    current = session
    return session


def _forget_in_child() -> None:
    global current
    if current:
        current.hooks.active = False
        current.hooks.attempt(current.faults.disarm)
        current = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_in_child)


class Session:
    def __init__(self, store: str, run_id: str) -> None:
        self.store, self.id = store, run_id
        self.hooks = Hooks()
        self.write_errno = 0
        self.tap: ThreadTap | RelayTap | None = None
        self._socket: socket.socket | None = None
        self._woken = self._patient_until = 0.0
        self._busy_serial = 0
        self._closed_as = ""

    def open(self, kind: str, details: dict[str, Any]) -> None:
        hooks = self.hooks
        self.directory = writer.create_run(self.store, self.id)
        self.events = self.open_log(paths.EVENTS)
        hooks.on_error = self.events.append
        self._closing = writer.Slot(self.directory, paths.CLOSING)
        hooks.at_stop(self._closing.close)
        self.page = page.Page.create(self.directory)
        self._close_at_stop(self.page.fd)
        watchers_end = self._connect()
        memory_fd, self.layout = self._open_memory()
        self.faults = Faults(self.directory, hooks, reads_from_outside=self.layout is not None)
        self.faults.arm(self._socket.fileno() if self._socket else None, self.page.fd)
        hooks.attempt(self._tap_stderr)
        self.header = header.describe(
            os.getpid(),
            kind,
            id=self.id,
            native_handler=self.faults.native is not None and self.faults.sees_faults,
            keeps_stderr=self.tap is not None,
            **details,
        )
        writer.write_entry(self.directory, paths.HEADER, self.header)
        self._handover = Handover(
            self.directory,
            spawn.search_path(),
            layout=self.layout,
            join_group=kind == "kernel" and sys.platform == "linux",
            pid_fd=self._close_at_stop(exit_probe.open_pidfd(os.getpid())),
            memory_fd=memory_fd,
            page_fd=self.page.fd if os.name == "posix" else None,
            socket_fd=watchers_end,
            stderr_fd=self.tap.watcher_fd if self.tap else None,
            stderr_is_relayed=bool(self.tap and self.tap.is_relayed),
        )
        hooks.at_stop(self._dismiss_watcher)
        hooks.attempt(self._take_first_sample)
        self.start_watcher()
        if self.layout is None:
            fallback.start(self.directory, self.page, hooks, self.note_write_error)
        self._watch_exits()

    @property
    def declared_limit(self) -> str | None:
        return self.header.variables.get("MEM_LIMIT")

    def probe(self) -> process.Probe:
        """For a measurement of our own, which does not wait for the watcher."""
        return process.probe_for(os.getpid(), self.header.cwd, self.declared_limit)

    def look_at_gpu(self) -> int | None:
        """Have the watcher read the GPU now: a card fills between two of its readings."""
        slots = self.page.slots
        request = slots[page.GPU_ASKED] + 1
        if slots[page.GPU_NEXT] != request:
            return None  # there is no GPU, or its driver has not answered the last request
        slots[page.GPU_ASKED] = request
        self._wake()
        deadline = time.monotonic() + _GPU_PATIENCE_S
        while slots[page.GPU_NEXT] == request:
            if time.monotonic() > deadline:
                return None
            time.sleep(0.001)
        return slots[page.GPU_BYTES] if slots[page.GPU_BYTES] >= 0 else None

    def _take_first_sample(self) -> None:
        # The next cell may already be allocating by the time the watcher has started.
        probe = self.probe()
        sample = probe.sample()
        for entry in filter(None, (probe.limits, sample)):
            self.events.append(entry)
        if self.layout and sample and derived.seconds_to_fill(sample) < _WATCHER_START_S:
            self._patient_until = time.monotonic() + _WATCHER_PATIENCE_S

    def let_watcher_start(self) -> None:
        """Only just after loading, and only where memory could run out before it has looked."""
        while not self.page.slots[page.BEAT] and time.monotonic() < self._patient_until:
            time.sleep(0.002)

    def open_log(self, name: str) -> writer.Log:
        log = writer.Log(self.directory, name, self.note_write_error)
        self.hooks.at_stop(log.close)
        return log

    def note_write_error(self, error: OSError) -> None:
        self.write_errno = error.errno or 0

    def _close_at_stop(self, fd: int | None) -> int | None:
        if fd is not None:
            self.hooks.at_stop(functools.partial(os.close, fd))
        return fd

    def _connect(self) -> int | None:
        if os.name != "posix":
            return None
        # Both ends stay open here, so that a replacement watcher can take over the same one.
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(False)
        self.hooks.at_stop(self._socket.close)
        return self._close_at_stop(theirs.detach())

    def _open_memory(self) -> tuple[int | None, Layout | None]:
        if os.environ.get("TFWATCH_STACK") == "thread":
            return None, None
        try:
            # The right to read is checked here, so the watcher needs no ptrace permission.
            fd = os.open("/proc/self/mem", os.O_RDONLY)
        except OSError:
            return None, None
        self._close_at_stop(fd)
        layout = calibrate.calibrate(fd)
        return fd if layout else None, layout

    def _tap_stderr(self) -> None:
        if os.name == "posix":
            from jupyter_tfwatch.kernel import stderr

            self.tap = stderr.tap(self.directory, self.note_write_error)
            self.hooks.at_stop(self.tap.stop)

    def start_watcher(self) -> None:
        self.page.slots[page.GENERATION] += 1
        generation = self.page.slots[page.GENERATION]
        spawn.start_watcher(dataclasses.replace(self._handover, generation=generation))

    def _dismiss_watcher(self) -> None:
        self.page.slots[page.GENERATION] = -1
        self._wake()

    def _wake(self) -> None:
        if self._socket:
            with contextlib.suppress(OSError):
                self._socket.send(page.WAKE)

    def set_busy(self) -> None:
        """Tell the watcher that the user's code is about to run in this thread."""
        self._busy_serial += 1
        if self.layout:
            self.page.slots[page.CELL_THREAD] = calibrate.current_thread()
        self.page.slots[page.BUSY] = self._busy_serial
        now = time.monotonic()
        if now - self._woken > _WAKE_EVERY_S:
            self._woken = now
            self._wake()

    def set_idle(self) -> None:
        for slot in (page.BUSY, page.FINE, page.PHASE, page.FIRST_LINE):
            self.page.slots[slot] = 0

    def close_as(self, reason: str, code: int | None = None, depth: int = 0) -> None:
        """Say why the process is about to end. A requested shutdown stays the reason."""
        if self._closed_as != "shutdown":
            self._closed_as = reason
            frames = calibrate.frames_from(sys._getframe(depth)) if depth else ()
            self._closing.write(Closing(time.time(), reason, code, frames[:30]))

    def _watch_exits(self) -> None:
        real_exit = os._exit

        @self.hooks.safe
        def note_hard_exit(status: object, caller: str) -> None:
            # ipykernel ends this way when its server has gone.
            reason = "orphaned" if caller.endswith("parentpoller.py") else "os._exit"
            if isinstance(status, int):
                self.close_as(reason, status, depth=1)

        @functools.wraps(real_exit)
        def hard_exit(status: int) -> NoReturn:
            caller = sys._getframe().f_back
            note_hard_exit(status, caller.f_code.co_filename if caller else "")
            real_exit(status)

        def note_exit() -> None:
            self.faults.expect_exit()
            self.close_as("exit")
            if self.tap:
                self.tap.flush()

        hard_exit.__module__ = "os"  # where pickle will find it
        self.hooks.replace(os, "_exit", hard_exit)
        self.hooks.at_exit(note_exit)

    def stop(self) -> None:
        global current
        if self.hooks.active:
            self.hooks.attempt(self.close_as, "unload")
            self.hooks.stop()
        if current is self:
            current = None
