"""Opt-in: turn a coming death into an exception, so that the variables survive.

One huge request fails on a soft RLIMIT_DATA that follows the real headroom. Gradual growth is
interrupted by a signal from the watcher. Both apply only while a cell runs.
"""

import functools
import os
import signal
import sys
import threading
from types import FrameType

from jupyter_tfwatch.kernel.hooks import Deliberate
from jupyter_tfwatch.kernel.session import Session
from jupyter_tfwatch.probes import headroom, procfs
from jupyter_tfwatch.probes.process import ProcfsProbe
from jupyter_tfwatch.record import ownership, page


class MemoryGuardError(Deliberate, MemoryError):
    """Memory was about to run out."""


class ThreadGuardError(Deliberate, RuntimeError):
    """The limit on threads was about to be reached."""


def unavailable() -> str | None:
    if not procfs.AVAILABLE:
        return "The guard needs Linux."
    if threading.current_thread() is not threading.main_thread():
        return "The guard works only in the kernel's main shell."
    return None


def _in_users_code(frame: FrameType | None) -> bool:
    """An exception in the kernel's own event loop would not reach the cell."""
    while frame:
        if ownership.is_cell_file(frame.f_code.co_filename):
            return True
        frame = frame.f_back
    return False


def _call_into_tensorflow(frame: FrameType | None) -> FrameType | None:
    """The outermost of TensorFlow's frames that lie between this one and a cell's code."""
    found = None
    while frame and not ownership.is_cell_file(frame.f_code.co_filename):
        if "/tensorflow/python/" in frame.f_code.co_filename:
            found = frame
        frame = frame.f_back
    return found


def _lift_limit() -> None:
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if headroom.is_ours(soft):
        resource.setrlimit(resource.RLIMIT_DATA, (Guard.users_limit, hard))


class Guard:
    users_limit = -1
    _fork_hook_is_set = False

    def __init__(self, session: Session) -> None:
        self._slots = session.page.slots
        self._probe = ProcfsProbe(os.getpid(), "/", session.declared_limit, ignored_limit="data")
        # Never removed: a signal still on its way would find the default action, which kills.
        signal.signal(headroom.SIGNAL, self._interrupt)
        if not Guard._fork_hook_is_set:
            Guard._fork_hook_is_set = True
            os.register_at_fork(after_in_child=_lift_limit)
        session.hooks.at_stop(self.disarm)

    @property
    def armed(self) -> bool:
        return bool(self._slots[page.GUARD])

    def arm(self) -> None:
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        sample = self._probe.sample()
        if self.armed or sample is None:
            return
        if not headroom.is_ours(soft):
            Guard.users_limit = self._slots[page.USERS_DATA_LIMIT] = soft
        data_bytes, has_pools = self._probe.limit_probe.data_bytes(), "tensorflow" in sys.modules
        limit = headroom.data_limit(sample, data_bytes, has_pools, Guard.users_limit)
        self._slots[page.GUARD] = 1
        resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))

    def disarm(self) -> None:
        self._slots[page.GUARD] = 0
        _lift_limit()

    def _interrupt(self, _: int, frame: FrameType | None) -> None:
        __tracebackhide__ = True
        if not self.armed or not _in_users_code(frame):
            return
        call = _call_into_tensorflow(frame)
        if call is None:
            raise self._error()
        # TensorFlow's C++ calls its own Python code, and crashes if that raises.
        if sys.getprofile() is None:
            sys.setprofile(functools.partial(self._raise_on_return, call))

    def _raise_on_return(self, call: FrameType, frame: FrameType, event: str, _: object) -> None:
        __tracebackhide__ = True
        if frame is call and event == "return":
            sys.setprofile(None)
            raise self._error()

    def _error(self) -> Exception:
        if page.GUARDED[self._slots[page.GUARD_TRIP]] == "threads":
            return ThreadGuardError(
                "stopped by tfwatch's guard, before Python can't start new threads"
            )
        return MemoryGuardError("stopped by tfwatch's guard, because RAM was about to run out")
