"""How much a pipe or a terminal still holds."""

import struct
import time


def unread_bytes(fd: int) -> int:
    import fcntl
    import termios

    try:
        return int(struct.unpack("i", fcntl.ioctl(fd, termios.FIONREAD, bytes(4)))[0])
    except OSError:
        return 0


def wait_until_read(fd: int, patience_s: float) -> None:
    deadline = time.monotonic() + patience_s
    while unread_bytes(fd) and time.monotonic() < deadline:
        time.sleep(0.0005)
