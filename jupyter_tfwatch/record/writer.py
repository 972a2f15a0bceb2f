"""Write records. Every file has one writer and a bound on its size."""

import contextlib
import os
import time
from collections.abc import Callable

from jupyter_tfwatch.record import codec, paths
from jupyter_tfwatch.record.schema import Failure, Header

OnError = Callable[[OSError], None]

SEGMENT_BYTES = {
    paths.EVENTS: 384 * 1024,
    paths.DEFINITIONS: 512 * 1024,
    paths.STACKS: 96 * 1024,
    paths.SAMPLES: 192 * 1024,
    paths.NOTES: 64 * 1024,
    paths.ALERTS: 16 * 1024,
    paths.GPU: 64 * 1024,
    paths.STDERR: 64 * 1024,
}
_HIGH_DESCRIPTORS = (960, 224)  # below the usual limits of Linux and macOS
RELAY_GREETING = b"\0tfwatch?"
TIME_MARK = b"\0tfwatch "


def open_private(path: str, flags: int = os.O_APPEND) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0) | flags, 0o600)


def open_lasting(path: str, flags: int = os.O_APPEND) -> int:
    """Under a high number. A program that closes all descriptors and opens its own gets the low
    ones again, and must not find our lines in its files."""
    fd = open_private(path, flags)
    if os.name == "posix":
        import fcntl

        for lowest in _HIGH_DESCRIPTORS:
            with contextlib.suppress(OSError):
                high = fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, lowest)
                os.close(fd)
                return high
    return fd


def make_private_dir(store: str, name: str) -> str:
    os.makedirs(store, mode=0o700, exist_ok=True)
    # A folder that the user made for the store is closed too, unless it holds other things.
    if set(os.listdir(store)) <= {"runs", "marks", paths.INDEX, paths.PRUNED}:
        with contextlib.suppress(OSError):
            if os.stat(store).st_mode & 0o077:
                os.chmod(store, 0o700)
    path = os.path.join(store, name)
    os.makedirs(path, mode=0o700, exist_ok=True)
    return path


def create_run(store: str, run_id: str) -> str:
    make_private_dir(store, "runs")
    directory = paths.run_dir(store, run_id)
    os.mkdir(directory, 0o700)
    return directory


def replace_file(path: str, content: bytes) -> None:
    """Readers see the old file or the new one, never half of either."""
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(open_private(draft, os.O_TRUNC), "wb") as file:
            file.write(content)
        os.replace(draft, path)
    except OSError:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise


def write_entry(directory: str, name: str, entry: object) -> None:
    replace_file(os.path.join(directory, name), codec.encode(entry))


class Slot:
    """A one-entry file opened in advance, for a moment when no file can be opened."""

    def __init__(self, directory: str, name: str) -> None:
        self._fd = open_lasting(os.path.join(directory, name), os.O_TRUNC)
        # Claim the disk block now, so that a full disk cannot turn a shutdown into a death.
        os.write(self._fd, b"\n" * 512)

    def write(self, entry: object) -> None:
        os.lseek(self._fd, 0, os.SEEK_SET)
        os.write(self._fd, codec.encode(entry))

    def close(self) -> None:
        os.close(self._fd)


class RollingFile:
    """Two segments: when the current one is full it replaces the older one."""

    def __init__(self, directory: str, name: str, flags: int = os.O_APPEND) -> None:
        self._path = os.path.join(directory, name)
        self._flags = flags
        self._segment_bytes = SEGMENT_BYTES[name]
        self.fd = open_lasting(self._path, flags)
        self.size = os.lseek(self.fd, 0, os.SEEK_END)

    def roll_if_full(self) -> bool:
        if self.size < self._segment_bytes:
            return False
        # Closed first: Windows cannot rename an open file, and it frees a descriptor to reuse.
        self.close()
        try:
            with contextlib.suppress(FileNotFoundError):
                os.replace(self._path, paths.older(self._path))
        finally:
            self.fd = open_lasting(self._path, self._flags | os.O_TRUNC)
            self.size = 0
        return True

    def write(self, data: bytes) -> None:
        while data:
            written = os.write(self.fd, data)
            self.size += written
            data = data[written:]

    def close(self) -> None:
        fd, self.fd = self.fd, -1
        if fd >= 0:
            os.close(fd)


class Log:
    """A rolling file of entries. The latest entry under each `keep` name never rolls out."""

    def __init__(self, directory: str, name: str, on_error: OnError) -> None:
        self._file = RollingFile(directory, name)
        self._on_error = on_error
        self._kept: dict[str, bytes] = {}
        self._maybe_torn = self._file.size > 0

    def append(self, entry: object, keep: str | None = None) -> None:
        line = codec.encode(entry)
        if keep:
            self._kept.pop(keep, None)
        try:
            carried = b"".join(self._kept.values()) if self._file.roll_if_full() else b""
            self._file.write(b"\n" * self._maybe_torn + carried + line)
            self._maybe_torn = False
        except OSError as error:
            self._maybe_torn = True
            self._on_error(error)
        if keep:
            self._kept[keep] = line

    def close(self) -> None:
        self._file.close()


def time_mark() -> bytes:
    """Follows each piece of stderr, so that a line which the process outlived can be told."""
    return TIME_MARK + b"%.4f\0" % time.time()


def freeze(directory: str, header: Header, failure: Failure) -> None:
    """Copy a live run under `header.id`, so that the evidence of a failure cannot roll out."""
    copy = create_run(os.path.dirname(os.path.dirname(directory)), header.id)
    for name in os.listdir(directory):
        if name not in (paths.HEADER, paths.PAGE, paths.WATCHER) and not name.endswith(".tmp"):
            source = os.path.join(directory, name)
            with contextlib.suppress(FileNotFoundError), open(source, "rb") as file:
                replace_file(os.path.join(copy, name), file.read())
    write_entry(copy, paths.FAILURE, failure)
    write_entry(copy, paths.HEADER, header)  # last: readers pass over a run with no header
