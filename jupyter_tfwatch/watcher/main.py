"""The watcher's entry point."""

import contextlib
import json
import os
import signal
import sys

from jupyter_tfwatch.watcher.group import GroupListener


def main() -> None:
    # Until it has a session of its own the watcher shares the kernel's fate: imports come after.
    details = json.loads(os.environ.pop("TFWATCH_HANDOVER"))
    for name, fd in details.items():
        if name.endswith("_fd"):
            os.set_inheritable(fd, False)
    listener = None
    if details["join_group"]:
        listener = GroupListener()
        with contextlib.suppress(OSError):
            os.setsid()
    received: list[int] = []
    # A scheduler's SIGTERM reaches the watcher too, which must stay to see the end.
    for name in ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: received.append(number))
    sys.path += details["search_path"]

    from jupyter_tfwatch.probes.procfs import Held
    from jupyter_tfwatch.record import codec
    from jupyter_tfwatch.record.handover import Handover
    from jupyter_tfwatch.watcher.loop import Watcher

    Held.stays_open = True
    try:
        Watcher(codec.from_plain(Handover, details), listener, received).run()
    finally:
        os._exit(0)  # the GPU thread may be stuck in the driver
