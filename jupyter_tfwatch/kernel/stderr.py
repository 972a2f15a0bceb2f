"""Keep the last words on descriptor 2, and pass every byte on unchanged."""

import _thread
import contextlib
import fcntl
import io
import os
import select
import sys
import termios
import time
from typing import Any

from jupyter_tfwatch.kernel import spawn
from jupyter_tfwatch.probes import pipes
from jupyter_tfwatch.record import paths, writer

_CHUNK_BYTES = 32 * 1024
_FLUSH_PATIENCE_S = 0.05
_F_SETPIPE_SZ = 1031


def _write_all(fd: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(fd, data) :]
        except BlockingIOError:
            select.select([], [fd], [])


class ThreadTap:
    """For ipykernel, whose own drain of descriptor 2 is a thread that dies with the process.

    Bytes move from our pipe to the record inside one system call, so at a death they are in the
    one or the other, never in a thread that is waiting for the GIL. The watcher drains the pipe.
    """

    is_relayed = False

    def __init__(self, directory: str, on_error: writer.OnError) -> None:
        self._file = writer.RollingFile(directory, paths.STDERR, flags=0)  # splice refuses append
        self._on_error = on_error
        self._can_splice = hasattr(os, "splice")
        self._recording = True
        self._forwarding = False
        self._original = os.dup(2)
        read_end, write_end = os.pipe()
        self.read_end = self.watcher_fd = read_end
        self._pipe_id = os.fstat(write_end).st_ino
        try:
            # Not a threading.Thread: the user's own count and list of threads stay as they were.
            _thread.start_new_thread(self._pump, ())
            os.dup2(write_end, 2)
        finally:
            os.close(write_end)

    def _pump(self) -> None:
        readable = select.poll()
        readable.register(self.read_end, select.POLLIN)
        while True:
            try:
                readable.poll()
                self._forwarding = True
                data = self._take()
                if not data:
                    break  # stopped, and no child holds the pipe any more
                _write_all(self._original, data)
            except MemoryError:
                time.sleep(0.05)
            except OSError:
                self.stop()
                break
            finally:
                self._forwarding = False
        self._file.close()
        os.close(self.read_end)
        os.close(self._original)

    def _take(self) -> bytes:
        data = None
        if self._recording and self._can_splice:
            try:
                size = os.splice(self.read_end, self._file.fd, _CHUNK_BYTES)
                data = os.pread(self._file.fd, size, self._file.size)
                self._file.size += size
            except OSError:
                self._can_splice = False  # not on this file system, or the disk is full
        unrecorded = b""
        if data is None:
            data = unrecorded = os.read(self.read_end, _CHUNK_BYTES)
        if self._recording:
            try:
                self._file.write(unrecorded + writer.time_mark())
                self._file.roll_if_full()
            except OSError as error:
                self._on_error(error)
        return data

    def flush(self) -> None:
        """Let a cell's last words reach ipykernel while they still belong to that cell."""
        deadline = time.monotonic() + _FLUSH_PATIENCE_S
        while (
            pipes.unread_bytes(self.read_end) or self._forwarding
        ) and time.monotonic() < deadline:
            time.sleep(0.0002)

    def stop(self) -> None:
        # The thread goes on forwarding for children that still write to the pipe.
        self._recording = False
        with contextlib.suppress(OSError):
            self.flush()
            if os.fstat(2).st_ino == self._pipe_id:
                os.dup2(self._original, 2)


def start_relay(directory: str) -> tuple[int, int]:
    """Start a process that copies a new descriptor to the record and to our own stderr.

    Returns the end to write to, and a descriptor that shows what is still unread.
    A terminal stays a terminal.
    """
    if os.isatty(2):
        read_end, write_end = os.openpty()
        modes = termios.tcgetattr(write_end)
        modes[1] &= ~termios.OPOST  # the real terminal translates line ends, once
        termios.tcsetattr(write_end, termios.TCSANOW, modes)
        fcntl.ioctl(write_end, termios.TIOCSWINSZ, fcntl.ioctl(2, termios.TIOCGWINSZ, bytes(8)))
    else:
        read_end, write_end = os.pipe()
        with contextlib.suppress(OSError):
            fcntl.fcntl(write_end, _F_SETPIPE_SZ, 2**20)
    try:
        spawn.start_relay(directory, read_end)
        # With another holder of its read end, a pipe would not break when the real stderr does.
        gauge = os.dup(read_end if os.isatty(read_end) else write_end)
    except OSError:
        os.close(write_end)
        raise
    finally:
        os.close(read_end)
    # Until the relay is up, stderr would fall far behind stdout.
    os.write(write_end, writer.RELAY_GREETING)
    pipes.wait_until_read(gauge, 2.0)
    return write_end, gauge


class _DirectStderr(io.FileIO):
    """Python's own lines skip the relay, or they would fall behind those on stdout."""

    def __init__(self, fd: int, tap: "RelayTap") -> None:
        super().__init__(fd, "w")
        self.name, self._tap = "<stderr>", tap

    def fileno(self) -> int:
        return 2

    def write(self, data: Any, /) -> int:
        if not self._tap.is_in_place():  # the program has redirected descriptor 2 itself
            return os.write(2, data)
        self._tap.flush()
        return super().write(data)


class RelayTap:
    """For terminals and scripts. There a thread of ours could deadlock with native code that
    writes while it holds the GIL, and could not pass the last words on after a death."""

    is_relayed = True

    def __init__(self, directory: str) -> None:
        in_order = os.path.sameopenfile(1, 2)
        write_end, self.watcher_fd = start_relay(directory)
        self._original = os.dup(2)
        self._pipe_id = os.fstat(write_end).st_ino
        os.dup2(write_end, 2)
        os.close(write_end)
        self._active = True
        self._python_stderr = old = sys.stderr
        self._direct: io.TextIOWrapper | None = None
        if in_order and old is sys.__stderr__ and isinstance(old, io.TextIOWrapper):
            raw = _DirectStderr(os.dup(self._original), self)
            self._direct = io.TextIOWrapper(
                raw if old.write_through else io.BufferedWriter(raw),
                old.encoding,
                old.errors,
                line_buffering=True,
                write_through=old.write_through,
            )
            vars(sys).update(stderr=self._direct, __stderr__=self._direct)

    def is_in_place(self) -> bool:
        return self._active and os.fstat(2).st_ino == self._pipe_id

    def flush(self) -> None:
        pipes.wait_until_read(self.watcher_fd, _FLUSH_PATIENCE_S)

    def stop(self) -> None:
        for name in ("stderr", "__stderr__"):
            if self._direct and getattr(sys, name) is self._direct:
                self._direct.flush()
                setattr(sys, name, self._python_stderr)
        pipes.wait_until_read(self.watcher_fd, 1.0)
        if self.is_in_place():
            os.dup2(self._original, 2)
        self._active = False
        os.close(self._original)
        os.close(self.watcher_fd)


def tap(directory: str, on_error: writer.OnError) -> ThreadTap | RelayTap:
    if any(hasattr(stream, "watch_fd_thread") for stream in (sys.stderr, sys.stdout)):
        return ThreadTap(directory, on_error)
    return RelayTap(directory)
