"""A page of memory that the watched process and its watcher share.

It carries what changes too often for a file (the batch number), and outlives the process for as
long as the watcher holds it. Each slot has one writer.
"""

import mmap
import os

from jupyter_tfwatch.record import paths, writer
from jupyter_tfwatch.record.schema import Progress

(
    # Written by the watched process.
    BUSY,  # the running cell's serial number, or 0
    FINE,
    GUARD,
    USERS_DATA_LIMIT,  # RLIMIT_DATA as it was before the guard
    GENERATION,  # a watcher ends when this is no longer its own number
    CELL_THREAD,
    PHASE,
    EPOCH,
    EPOCHS,
    BATCH,
    BATCHES,
    FIRST_LINE,  # of the top-level statement that is running
    LAST_LINE,
    GPU_ASKED,  # how many fresh readings of the GPU it has asked for
    # Written by the watcher.
    BEAT,
    WATCHER_PID,
    WATCHER_TICKS,
    CAPTURES,
    WRITE_ERRNO,
    ALERTS,
    GUARD_TRIP,
    GPU_NEXT,  # the request that would be answered next; 0 where there is no GPU
    GPU_BYTES,  # at the latest reading, or -1
) = range(23)

PHASES = ("", "train", "validation", "evaluate", "predict")
GUARDED = ("", "memory", "threads")
SIZE = 4096

# Bytes sent to the watcher's socket. faults.c sends the second.
WAKE, DYING = b"w", b"F"


class Page:
    def __init__(self, fd: int | None = None) -> None:
        """With no descriptor the page is private: the watched process is not taking part."""
        self.fd = fd
        self.memory = mmap.mmap(-1 if fd is None else fd, SIZE)
        self.slots = memoryview(self.memory).cast("q")

    @classmethod
    def create(cls, directory: str) -> "Page":
        try:
            # Not a file where it can be helped: writing to a mapped file can raise SIGBUS.
            fd = os.memfd_create("tfwatch")
        except (AttributeError, OSError):
            fd = writer.open_private(os.path.join(directory, paths.PAGE), os.O_TRUNC)
        os.write(fd, bytes(SIZE))
        return cls(fd)

    def progress(self, t: float) -> Progress:
        phase, epoch, epochs, batch, batches = self.slots[PHASE : BATCHES + 1]
        return Progress(
            t, PHASES[phase], epoch or None, epochs or None, batch or None, batches or None
        )
