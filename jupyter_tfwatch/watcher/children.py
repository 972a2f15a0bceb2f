"""Note the children that end badly: a pool's or a loader's workers, or a wrapped command."""

import os
import time

from jupyter_tfwatch.probes import exit as exit_probe
from jupyter_tfwatch.probes import identity, procfs
from jupyter_tfwatch.record.schema import ChildExit, Process

_MOST_CHILDREN = 64


class ChildWatch:
    def __init__(self) -> None:
        self.by_fd: dict[int, tuple[Process, str]] = {}
        self._known: set[int] = set()

    def follow(self, pids: list[int]) -> None:
        for pid in set(pids) - self._known:
            stat = procfs.stat(pid)
            if stat and len(self.by_fd) < _MOST_CHILDREN:
                fd = exit_probe.open_pidfd(pid)
                if fd is not None:
                    self.by_fd[fd] = (identity.identify(pid), stat.name)
        self._known = set(pids)

    def ended(self, fd: int, oom_counter_rose: bool) -> ChildExit | None:
        process, name = self.by_fd.pop(fd)
        code, signal = exit_probe.status_of(process, fd)
        os.close(fd)
        # Pools end their workers with SIGTERM as a matter of course.
        if signal in (None, "SIGTERM", "SIGINT", "SIGPIPE"):
            return None
        oom_killed = oom_counter_rose and signal == "SIGKILL"
        return ChildExit(time.time(), process.pid, name, code, signal, oom_killed)
