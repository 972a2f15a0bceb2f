"""The part of the format that says what filled /dev/shm. As in schema.py, the names are stored."""

from jupyter_tfwatch.record.value import Value

SHM = "/dev/shm"
SELF, CHILD, OTHER, NOBODY = "self", "child", "other", "nobody"


class SharedFile(Value):
    """A file or folder at the top of /dev/shm. Never another user's."""

    name: str
    bytes: int  # that it really takes, without its holes
    written: float
    used_by: str | None = None  # who has it open or mapped; None where the search was cut short
    pid: int | None = None
    process_name: str | None = None
    is_folder: bool = False


class SharedMemory(Value):
    t: float
    used_bytes: int
    total_bytes: int
    largest: tuple[SharedFile, ...] = ()
    smaller_count: int = 0
    smaller_bytes: int = 0
    other_users_bytes: int = 0
    is_whole: bool = True  # every file could be counted, so the rest is in deleted ones
