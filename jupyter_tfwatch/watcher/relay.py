"""Copy a process's stderr to its record and on to where it was going. Ends with the last writer."""

import contextlib
import fcntl
import os
import select
import sys
import termios

from jupyter_tfwatch.record import paths, writer


def main() -> None:
    directory, source = sys.argv[1], 0
    ring = None
    with contextlib.suppress(OSError):
        ring = writer.RollingFile(directory, paths.STDERR)
    is_terminal = os.isatty(source)
    while data := _read(source):
        data = data.removeprefix(writer.RELAY_GREETING)
        with contextlib.suppress(OSError):
            if ring and data:
                ring.write(data + writer.time_mark())
                ring.roll_if_full()
        try:
            _forward(data)
            if is_terminal:
                size = fcntl.ioctl(2, termios.TIOCGWINSZ, bytes(8))
                fcntl.ioctl(source, termios.TIOCSWINSZ, size)
        except BrokenPipeError:
            return  # so that the writers' pipe breaks too, as it would have without us
        except OSError:
            continue


def _read(source: int) -> bytes:
    try:
        return os.read(source, 32 * 1024)
    except OSError:  # a terminal's way to say that the last writer has gone
        return b""


def _forward(data: bytes) -> None:
    while data:
        try:
            data = data[os.write(2, data) :]
        except BlockingIOError:
            select.select([], [2], [])
