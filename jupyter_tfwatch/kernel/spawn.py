"""Start tfwatch's helper processes, detached from the one that asks."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Sequence

from jupyter_tfwatch.record import codec, handover
from jupyter_tfwatch.record.handover import Handover

_PACKAGE_PARENT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_BOOT = "import sys;sys.path[:]=[*filter(None,sys.path),sys.argv.pop(1)];import {0} as m;m.main()"
# Started through a middleman that exits at once: VS Code and ipykernel kill descendants.
_POSIX_MIDDLEMAN = ["/bin/sh", "-c", 'trap "" INT QUIT; "$@" &', "tfwatch"]
_WINDOWS_MIDDLEMAN = "import subprocess as s,sys;s.Popen(sys.argv[1:],creationflags=0x08000200)"
# These would load the user's own code or settings into the helper.
_WITHHELD = ("PYTHONPATH", "PYTHONINSPECT", "PYTHONTRACEMALLOC", "PYTHONDEVMODE", "LD_PRELOAD")


def detached(
    module: str,
    arguments: Sequence[str],
    descriptors: Sequence[int],
    stderr: int | None = subprocess.DEVNULL,
    variables: dict[str, str] | None = None,
    new_session: bool = True,
) -> None:
    boot = _BOOT.format(f"jupyter_tfwatch.watcher.{module}")
    python = [sys.executable, "-S", "-c"]
    posix = os.name == "posix"
    environment = {name: value for name, value in os.environ.items() if name not in _WITHHELD}
    go_between = _POSIX_MIDDLEMAN if posix else [*python, _WINDOWS_MIDDLEMAN]
    middleman = subprocess.Popen(
        [*go_between, *python, boot, _PACKAGE_PARENT, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=stderr,
        pass_fds=descriptors if posix else (),
        cwd=os.path.abspath(os.sep),
        env=environment | (variables or {}),
        start_new_session=new_session,
    )
    with contextlib.suppress(subprocess.TimeoutExpired):
        middleman.wait(1)


def start_watcher(details: Handover) -> None:
    detached(
        "main",
        [details.directory],
        details.descriptors(),
        variables={handover.VARIABLE: codec.to_json(details)},
        new_session=not details.join_group,  # then it leaves the session by itself, at once
    )


def search_path() -> tuple[str, ...]:
    """Where installed packages are: psutil and pynvml for the watcher, and the user's."""
    return tuple(each for each in sys.path if isinstance(each, str) and each.endswith("-packages"))
