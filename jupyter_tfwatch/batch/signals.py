"""Pass signals on to the child, but not those that it has been sent already."""

import contextlib
import signal
import subprocess
import time
from types import FrameType

from jupyter_tfwatch.probes import procfs
from jupyter_tfwatch.watcher.group import GroupListener

_NAMES = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGXCPU")
_BROADCAST_S = 0.03  # a scheduler signals a job's processes one after another


class Forwarder:
    """Ctrl+C, `timeout` and schedulers signal every process. A second SIGINT from us would
    interrupt the script's own clean-up, so a listener shows which signals were for all."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._early: list[int] = []
        self._listener = GroupListener() if procfs.AVAILABLE else None
        for number in (getattr(signal, name) for name in _NAMES if hasattr(signal, name)):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup: the child inherits it
                signal.signal(number, self._on_signal)

    def attach(self, child: "subprocess.Popen[bytes]") -> None:
        self._child = child
        for number in self._early:
            child.send_signal(number)

    def _on_signal(self, number: int, _: FrameType | None) -> None:
        if self._child is None:
            self._early.append(number)
        elif not self._was_for_all(signal.Signals(number).name):
            with contextlib.suppress(OSError, ValueError):
                self._child.send_signal(number)

    def _was_for_all(self, name: str) -> bool:
        if self._listener is None:
            return name in ("SIGINT", "SIGQUIT")
        time.sleep(_BROADCAST_S)
        heard = name in (self._listener.heard() or ())
        if heard:  # a pending signal stays pending, so the next one needs a new listener
            self._listener.close()
            self._listener = GroupListener()
        return heard

    def close(self) -> None:
        listener, self._listener = self._listener, None
        if listener:
            listener.close()
