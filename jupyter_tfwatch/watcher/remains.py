"""Save what would otherwise be lost with the process: its last words, and its source lines."""

import contextlib
import os

from jupyter_tfwatch.probes import pipes, source
from jupyter_tfwatch.record import dumps, entries, ownership, paths, writer
from jupyter_tfwatch.record.handover import Handover
from jupyter_tfwatch.record.schema import Closing, Frame, Header, Sources

_RELAY_PATIENCE_S = 1.0


def _text(directory: str, name: str) -> str:
    return entries.read_bytes(os.path.join(directory, name)).decode(errors="replace")


def faulting_pthread(directory: str) -> int:
    fault = dumps.parse_native(_text(directory, paths.NATIVE))
    return fault.pthread if fault else 0


def keep_last_words(handover: Handover) -> None:
    """What the kernel's own thread had not yet moved from the pipe."""
    fd = handover.stderr_fd
    if fd is None:
        return
    if handover.stderr_is_relayed:
        pipes.wait_until_read(fd, _RELAY_PATIENCE_S)
    elif size := pipes.unread_bytes(fd):
        with contextlib.suppress(OSError):
            path = os.path.join(handover.directory, paths.LAST_WORDS)
            writer.replace_file(path, os.read(fd, size))


def sources(directory: str, header: Header, frames: list[Frame], ended_at: float) -> Sources:
    dump = dumps.parse_dump(_text(directory, paths.FAULTHANDLER))
    closing = entries.read_entry(directory, paths.CLOSING, Closing)
    frames = [*frames, *(dump.current if dump else ()), *(closing.frames if closing else ())]
    users = ownership.users_frames(frames, header.library_roots)
    return Sources(source.lines_of(users, header.cwd, ended_at))
