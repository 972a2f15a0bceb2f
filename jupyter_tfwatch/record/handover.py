"""What a new watcher is told, in an environment variable that only its owner can read."""

from dataclasses import dataclass

VARIABLE = "TFWATCH_HANDOVER"


@dataclass(frozen=True)
class Layout:
    """Byte offsets into the interpreter's structures, found by `calibrate`."""

    code_type: int
    first_thread: int
    thread_to_frame: tuple[int, ...]
    thread_ident_at: int
    native_id_at: int | None  # inside the C library's thread structure
    frame_code_at: int
    frame_caller_at: int
    frame_position_at: int
    frame_globals_at: int
    frame_locals_at: int
    code_file_at: int
    code_name_at: int
    code_table_at: int
    code_first_line_at: int
    code_local_names_at: int
    code_instructions_at: int


@dataclass(frozen=True)
class Handover:
    directory: str
    search_path: tuple[str, ...] = ()
    generation: int = 0
    layout: Layout | None = None
    join_group: bool = False  # leave a listener in the watched process's group
    pid_fd: int | None = None
    memory_fd: int | None = None
    page_fd: int | None = None
    socket_fd: int | None = None
    stderr_fd: int | None = None
    stderr_is_relayed: bool = False  # then a relay reads it, and outlives the process

    def descriptors(self) -> list[int]:
        given = (self.pid_fd, self.memory_fd, self.page_fd, self.socket_fd, self.stderr_fd)
        return [fd for fd in given if fd is not None]
