"""What the programs that kill for lack of memory go by."""

from jupyter_tfwatch.record.value import Value


class Earlyoom(Value):
    is_running: bool  # otherwise it is installed, and other users' processes are hidden
    free_percent: float | None = None  # of the RAM: it acts below this


class Compression(Value):
    """On macOS. The sizes are those before compression, and include what has gone on to swap."""

    level: str | None = None  # of memory pressure: normal, warning, critical
    all_bytes: int = 0
    own_bytes: int = 0  # an estimate: the process's footprint, less what is resident
    disk_free_bytes: int = 0  # into which swap can grow


class Pressure(Value):
    # Of the last 10 s, in which all of the cgroup's work waited for memory.
    stalled_percent: float | None = None
    # The whole machine's.
    available_bytes: int | None = None
    swap_bytes: int | None = None
    swap_free_bytes: int | None = None
    earlyoom: Earlyoom | None = None
    compression: Compression | None = None
