"""Arm faulthandler, and the native handler in front of it."""

import ctypes
import faulthandler
import functools
import os
import signal
import sys
from typing import Any

from jupyter_tfwatch.kernel.hooks import Hooks
from jupyter_tfwatch.record import page, paths, writer

NATIVE_LIBRARY = os.path.join(os.path.dirname(__file__), "libtfwatch_faults.so")

_RECOVERABLE = ("SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE")


@functools.cache
def native_library() -> ctypes.CDLL | None:
    if os.environ.get("TFWATCH_NATIVE") == "0":
        return None
    try:
        return ctypes.CDLL(NATIVE_LIBRARY)
    except OSError:
        return None


def _handlers() -> dict[str, int]:
    """The address of each fault signal's handler. The signal module knows only Python's own."""
    if os.name != "posix":
        return {}
    libc, found = ctypes.CDLL(None), {}
    for name in (*_RECOVERABLE, "SIGABRT"):
        action = (ctypes.c_size_t * 32)()
        libc.sigaction(getattr(signal, name), None, action)
        found[name] = action[0]
    return found


def _library_at(address: int | None) -> int:
    details = (ctypes.c_size_t * 4)()  # a Dl_info, whose second field is the library's base
    loader = ctypes.CDLL(None)
    loader = loader if hasattr(loader, "dladdr") else ctypes.CDLL("libdl.so.2")
    loader.dladdr(ctypes.c_void_p(address), details)
    return int(details[1])


def _another_library_handles_faults() -> bool:
    """A JVM or a WebAssembly runtime faults as part of its work. A handler in front is fatal."""
    handlers = [each for name, each in _handlers().items() if name in _RECOVERABLE and each > 1]
    if not handlers:
        return False
    python = _library_at(ctypes.cast(ctypes.pythonapi.Py_GetVersion, ctypes.c_void_p).value)
    return any(_library_at(each) != python for each in handlers)


@functools.cache
def _nowhere() -> int:
    return os.open(os.devnull, os.O_WRONLY)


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
        fd = writer.open_lasting(os.path.join(self._directory, name))
        self._hooks.at_stop(lambda: os.close(fd))
        return fd

    def arm(self, socket_fd: int | None, page_fd: int | None) -> None:
        library = native_library() if socket_fd is not None and page_fd is not None else None
        self.sees_faults = with_faults = not _another_library_handles_faults()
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
        self._installed = _handlers()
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
        is_covered = _handlers() != self._installed
        if self.native:
            self.native.tfwatch_disarm()
        if self._owns_dump and self._users_choice:
            self._enable(2)
        elif self._owns_dump and is_covered:
            self._enable(_nowhere())  # disabling would also remove the handler that came later
        elif self._owns_dump:
            self._disable()
        self._owns_dump = False
