"""Run one child process, within a time and within the memory that is free."""

import contextlib
import enum
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from typing import IO

from jupyter_tfwatch.investigate.free_memory import FreeMemory
from jupyter_tfwatch.probes.system import SYSTEM
from jupyter_tfwatch.record.value import Value

_SUPERVISOR = os.path.join(os.path.dirname(__file__), "supervisor.py")
_LOOK_EVERY_S = 0.005
_OUTPUT_BYTES = 32 * 1024
_CLEANUP_S = 5.0
_NO_SIDE_EFFECTS = {
    "PYTHONDONTWRITEBYTECODE": "1",
    "TFWATCH_SKIP_AUTOLOAD": "1",
    "PIP_NO_INDEX": "1",
    "UV_OFFLINE": "1",
    "HF_HUB_OFFLINE": "1",
}


class Cancelled(Exception):
    """The user stopped the investigation."""


class Stop(enum.Enum):
    """Why a child was stopped before it ended by itself."""

    DONE = enum.auto()  # its `is_done` said so
    HUNG = enum.auto()  # its own time limit
    DEADLINE = enum.auto()  # that of the whole investigation
    MEMORY = enum.auto()


class Child(Value):
    command: tuple[str, ...]
    folder: str  # its working folder, which it may not write in
    environment: Mapping[str, str]
    time_limit_s: float
    # Asked many times a second. The child has a network of its own, so use files or ipc sockets.
    is_done: Callable[[], bool] = lambda: False


class Ending(Value):
    code: int | None = None
    signal: str | None = None
    stop: Stop | None = None
    output: str = ""  # the end of stdout and stderr


def run(child: Child, scratch: str, cancel: threading.Event, deadline: float) -> Ending:
    """Leaves no process behind. Raises Cancelled, or OSError where the child cannot be started."""
    memory = FreeMemory()
    if stop := _must_stop(memory, cancel, deadline):
        return Ending(stop=stop)
    job = {
        "command": child.command,
        "folder": child.folder,
        "environment": _unwatched(child.environment) | _NO_SIDE_EFFECTS | {"TMPDIR": scratch},
        "scratch": scratch,
        "is_linux": SYSTEM.has_procfs,
        "is_unix": SYSTEM.is_unix,
    }
    output = bytearray()
    # An interrupted Popen closes the supervisor's input, and it then ends with nothing started.
    supervisor = subprocess.Popen(
        [sys.executable, "-B", _SUPERVISOR],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        cwd=scratch,
        env=_unwatched(os.environ),
        start_new_session=True,  # Ctrl-C is for us to act on
    )
    try:
        assert supervisor.stdin and supervisor.stdout and supervisor.stderr
        reader = threading.Thread(target=_keep_tail, args=(supervisor.stderr, output), daemon=True)
        reader.start()
        supervisor.stdin.write(json.dumps(job).encode() + b"\n")
        hangs_at = time.monotonic() + child.time_limit_s
        while stop is None and supervisor.poll() is None:
            time.sleep(_LOOK_EVERY_S)
            stop = _must_stop(memory, cancel, deadline) or _own_stop(child, hangs_at)
    finally:
        _end(supervisor)
    reader.join(_CLEANUP_S)
    with supervisor.stdout:
        answer = supervisor.stdout.read()
    text = output.decode(errors="replace")
    return Ending(stop=stop, output=text) if stop else _ending(answer, text)


def _unwatched(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: text for name, text in environment.items() if not name.startswith("TFWATCH_")}


def _must_stop(memory: FreeMemory, cancel: threading.Event, deadline: float) -> Stop | None:
    if cancel.is_set():
        raise Cancelled("The investigation was cancelled.")
    if memory.is_short():
        return Stop.MEMORY
    return Stop.DEADLINE if time.monotonic() > deadline else None


def _own_stop(child: Child, hangs_at: float) -> Stop | None:
    if child.is_done():
        return Stop.DONE
    return Stop.HUNG if time.monotonic() > hangs_at else None


def _keep_tail(stream: IO[bytes], output: bytearray) -> None:
    with stream:
        while piece := stream.read(_OUTPUT_BYTES):
            output += piece
            del output[:-_OUTPUT_BYTES]


def _end(supervisor: "subprocess.Popen[bytes]") -> None:
    assert supervisor.stdin
    with contextlib.suppress(OSError):  # a fork of this process may hold the pipe open
        supervisor.stdin.write(b"\n")
    supervisor.stdin.close()
    try:
        supervisor.wait(_CLEANUP_S)
    except subprocess.TimeoutExpired:
        supervisor.kill()
        supervisor.wait()


def _ending(answer: bytes, output: str) -> Ending:
    try:
        status = json.loads(answer.splitlines()[-1])
    except (ValueError, IndexError):
        raise OSError(output.strip().rpartition("\n")[2] or "its supervisor was killed") from None
    if status >= 0:
        return Ending(code=status, output=output)
    names = {each.value: each.name for each in signal.Signals}
    return Ending(signal=names.get(-status, f"signal {-status}"), output=output)
