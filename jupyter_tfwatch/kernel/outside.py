"""Watch another process without touching it: a kernel that never loaded tfwatch, or a command."""

import os
from typing import Any

from jupyter_tfwatch.kernel import header, spawn
from jupyter_tfwatch.probes import exit as exit_probe
from jupyter_tfwatch.record import paths, writer
from jupyter_tfwatch.record.handover import Handover


def watch_process(directory: str, pid: int, kind: str, **details: Any) -> None:
    """Write the header into a new run's folder, and start its watcher."""
    described = header.describe(pid, kind, id=os.path.basename(directory), **details)
    writer.write_entry(directory, paths.HEADER, described)
    pid_fd = exit_probe.open_pidfd(pid)
    try:
        spawn.start_watcher(Handover(directory, spawn.search_path(), pid_fd=pid_fd))
    finally:
        if pid_fd is not None:
            os.close(pid_fd)
