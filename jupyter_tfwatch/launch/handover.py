"""What a new watcher is told, in an environment variable that only its owner can read."""

from jupyter_tfwatch.record.value import Value

VARIABLE = "TFWATCH_HANDOVER"

# What the watcher is given of stderr.
PIPE = "pipe"  # the end that the kernel's own thread reads
RELAY = "relay"  # the end that the process writes to: a relay reads it, and outlives the process
FILE = "file"  # the log file that it goes to


class Layout(Value):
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
    code_names_at: int
    class_shared_keys_at: int
    function_closure_at: int
    function_defaults_at: int


class Handover(Value):
    directory: str
    search_path: tuple[str, ...] = ()
    generation: int = 0
    layout: Layout | None = None
    join_group: bool = False  # leave a listener in the watched process's group
    is_kept: bool = False  # start it again if it is killed: the process has no thread to do so
    pid_fd: int | None = None
    process_handle: int | None = None  # what Windows has in its place
    memory_fd: int | None = None
    page_fd: int | None = None
    socket_fd: int | None = None
    stderr_fd: int | None = None
    stderr_kind: str = ""
    notice_fd: int | None = None  # where to print a script's early warnings, or a kernel's death

    def descriptors(self) -> list[int]:
        given = [fd for name, fd in vars(self).items() if name.endswith("_fd")]
        return [fd for fd in given if fd is not None]
