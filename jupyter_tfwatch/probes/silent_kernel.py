"""What can be read of a kernel that has not answered. Nothing is sent to it."""

import contextlib
import os
import time

import psutil

from jupyter_tfwatch.probes.linux import procfs
from jupyter_tfwatch.record import modules, secrets
from jupyter_tfwatch.record.value import Value

_LEAST_CPU_SHARE = 0.03  # answering a waiting server's connections takes less
_LEAST_GROWTH_BYTES = 512 * 1024
_MOST_CHILDREN = 3
_LONGEST_COMMAND = 200
# Parts of the names of the functions in which Linux puts a thread to sleep.
_WAITS = {b"nanosleep": "timer", b"futex": "lock", b"do_wait": "child"}
_WAITS |= dict.fromkeys((b"locks_", b"flock", b"setlk"), "file-lock")
_WAITS |= dict.fromkeys((b"pipe_", b"wait_for_partner", b"tty_read"), "input")
_STATES = {psutil.STATUS_DISK_SLEEP: "disk", psutil.STATUS_STOPPED: "stopped"}


class Reading(Value):
    """Of the kernel's own process. CPU and memory count its children in."""

    t: float
    pid: int
    cpu_s: float
    rss_bytes: int
    waits_for: str
    open_files: tuple[str, ...]
    children: tuple[str, ...]

    def cpu_share_since(self, earlier: "Reading") -> float:
        return max(0.0, self.cpu_s - earlier.cpu_s) / max(self.t - earlier.t, 0.001)

    def has_worked_since(self, earlier: "Reading") -> bool:
        has_grown = self.rss_bytes - earlier.rss_bytes > _LEAST_GROWTH_BYTES
        is_busy = self.cpu_share_since(earlier) > _LEAST_CPU_SHARE
        return has_grown or is_busy or self.waits_for == "disk"


def read(launched_pid: int) -> Reading | None:
    """None while ipykernel does not run on this machine, as in a scheduler's queue."""
    with contextlib.suppress(psutil.Error):
        launched = psutil.Process(launched_pid)
        family = (launched, *launched.children(recursive=True))
        # The innermost, since a script that is called as Python has the same words.
        for each in reversed(family):
            words = each.cmdline()
            if modules.runs_ipykernel(words) and words != _words_of_parent(each):
                return _read(each)
    return None


def _words_of_parent(process: psutil.Process) -> list[str]:
    """A kernel's fork has its very words."""
    parent = process.parent()
    return parent.cmdline() if parent else []


def _read(kernel: psutil.Process) -> Reading:
    children = kernel.children(recursive=True)
    channel = procfs.read(f"/proc/{kernel.pid}/wchan")
    waits_for = next((kind for part, kind in _WAITS.items() if part in channel), "")
    commands = (" ".join(each.cmdline()) for each in kernel.children()[:_MOST_CHILDREN])
    return Reading(
        time.monotonic(),
        kernel.pid,
        sum(sum(each.cpu_times()[:4]) for each in (kernel, *children)),
        sum(each.memory_info().rss for each in (kernel, *children)),
        _STATES.get(kernel.status(), waits_for),
        _open_files(kernel.pid),
        tuple(secrets.head(each, _LONGEST_COMMAND) for each in commands if each),
    )


def _open_files(pid: int) -> tuple[str, ...]:
    """By their links alone: the disk of one may be what hangs."""
    found = []
    with contextlib.suppress(OSError):  # it has ended, or there is no /proc
        for fd in os.listdir(f"/proc/{pid}/fd"):
            with contextlib.suppress(OSError):  # closed just now
                found.append(os.readlink(f"/proc/{pid}/fd/{fd}"))
    return tuple(found)
