"""Arm faulthandler, and the native handler in front of it."""

import ctypes
import faulthandler
import functools
import os
import signal
import sys
from typing import Any

from jupyter_tfwatch.kernel.hooks import Hooks
from jupyter_tfwatch.probes import procfs
from jupyter_tfwatch.record import page, paths, writer

NATIVE_LIBRARY = os.path.join(os.path.dirname(__file__), "libtfwatch_faults.so")

# These handle SIGSEGV as part of their normal work. faulthandler in front of them is fatal.
_RUNTIMES_THAT_FAULT = (b"/libjvm.so", b"/libjulia", b"/libcoreclr.so", b"/libmonosgen")


@functools.cache
def native_library() -> ctypes.CDLL | None:
    if os.environ.get("TFWATCH_NATIVE") == "0":
        return None
    try:
        return ctypes.CDLL(NATIVE_LIBRARY)
    except OSError:
        return None


def _runtime_owns_segv() -> bool:
    if not procfs.catches("self", signal.SIGSEGV):
        return False
    maps = procfs.read("/proc/self/maps")
    return any(name in maps for name in _RUNTIMES_THAT_FAULT)


def _is_stderr(file: object) -> bool:
    return file is None or file in (2, sys.stderr, sys.__stderr__)


class Faults:
    def __init__(self, directory: str, hooks: Hooks, reads_from_outside: bool) -> None:
        self._directory, self._hooks = directory, hooks
        self._reads_from_outside = reads_from_outside
        self._enable, self._disable = faulthandler.enable, faulthandler.disable
        self._users_choice = faulthandler.is_enabled()
        self._dump_fd = self._open(paths.FAULTHANDLER)
        self.native: ctypes.CDLL | None = None

    def _open(self, name: str) -> int:
        fd = writer.open_private(os.path.join(self._directory, name))
        self._hooks.at_stop(lambda: os.close(fd))
        return fd

    def arm(self, socket_fd: int | None, page_fd: int | None) -> None:
        library = native_library() if socket_fd is not None and page_fd is not None else None
        with_faults = not _runtime_owns_segv()
        # With the native handler the watcher reads every stack, so the dump can be spared.
        self._dump_is_spare = bool(library and self._reads_from_outside)
        self._owns_dump = with_faults and not (self._users_choice and self._dump_is_spare)
        if self._owns_dump:
            self._take_dump()
        record_fd = self._open(paths.NATIVE)
        if library and not library.tfwatch_arm(
            record_fd, socket_fd, page_fd, page.CAPTURES, with_faults
        ):
            self.native = library
        self._hooks.at_stop(self.disarm)
        if with_faults:
            self._wrap()

    def _take_dump(self) -> None:
        # Asked for all threads it stops at 100, and may leave out the one at fault.
        self._enable(self._dump_fd, all_threads=not self._reads_from_outside)
        self._owns_dump = True

    def _wrap(self) -> None:
        @functools.wraps(self._enable)
        def enable(*arguments: Any, **keywords: Any) -> None:
            file = arguments[0] if arguments else keywords.get("file")
            if not self._hooks.active or self._dump_is_spare or not _is_stderr(file):
                self._enable(*arguments, **keywords)
                self._owns_dump = False
            self._users_choice = True

        @functools.wraps(self._disable)
        def disable() -> bool:
            if not self._hooks.active:
                return bool(self._disable())
            # A real disable would also remove the native handler.
            was_chosen, self._users_choice = self._users_choice, False
            self._take_dump()
            return was_chosen

        self._hooks.replace(faulthandler, "enable", enable)
        self._hooks.replace(faulthandler, "disable", disable)

    def expect_exit(self) -> None:
        if self.native:
            self.native.tfwatch_expect_exit()

    def disarm(self) -> None:
        if self.native:
            self.native.tfwatch_disarm()
        if self._owns_dump and self._users_choice:
            self._enable(2)
        elif self._owns_dump:
            self._disable()
        self._owns_dump = False
