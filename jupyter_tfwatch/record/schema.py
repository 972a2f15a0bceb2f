"""What a record holds. docs/reference/record.md describes the files.

Times (`t`) are seconds since the epoch. None means "not measured", never zero. Class and field
names are the stored format: add fields with defaults, and rename nothing.
In CellEnd, Fit and Epoch, `rss_bytes` leaves mapped files out and counts what is in swap.
"""

from dataclasses import dataclass, field

from jupyter_tfwatch.record.crashes import Surroundings as Surroundings
from jupyter_tfwatch.record.holdings import Calls, Holding, Holdings
from jupyter_tfwatch.record.pressure import Pressure
from jupyter_tfwatch.record.value import Value

VERSION = 1


class Process(Value):
    """Enough to tell one process from every other, on a store that hosts share."""

    host: str
    pid: int
    boot_id: str = ""
    pid_namespace: str = ""
    start_ticks: int = 0


class Job(Value):
    scheduler: str = ""  # slurm, pbs, lsf, kubernetes, or empty
    id: str = ""
    group: str = ""  # equal for the ranks of one distributed job
    rank: int | None = None
    memory_bytes: int | None = None
    time_limit_s: float | None = None
    ends_at: float | None = None
    log: str = ""
    state: str = ""  # the scheduler's own word for the job, asked after the end


class Header(Value):
    id: str
    started: float
    process: Process
    # kernel, terminal, script: watched from inside. outside (a kernel), command: from outside.
    kind: str = "kernel"
    version: int = VERSION
    parent_pid: int | None = None
    parent_run: str | None = None
    kernel_id: str | None = None
    notebook: str | None = None  # or the script
    label: str | None = None
    cwd: str = ""
    command: tuple[str, ...] = ()
    python: str | None = None
    platform: str = ""
    library_roots: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    job: Job | None = None
    oom_kills: int | None = None
    oom_counter: str | None = None  # the file that count came from
    native_handler: bool = False
    keeps_stderr: bool = False
    stderr_is_shared: bool = False  # with stdout, so what was kept may be an ordinary print
    editor: str | None = None  # VS Code or Spyder, where that started the kernel itself
    release: str | None = None  # of the tfwatch that wrote it


@dataclass(frozen=True)  # its own methods are quicker, and each sample compares frames
class Frame:
    file: str
    line: int
    function: str
    # Of the user's running instruction, since Python 3.11: its first and last line and column.
    span: tuple[int, ...] | None = field(default=None, compare=False)


class Stack(Value):
    """Python frames, innermost first. `t` is when they were first seen."""

    t: float
    frames: tuple[Frame, ...]
    # Set by the in-process fallback, which cannot run while native code holds the GIL.
    seen_at: float | None = None
    started_by: tuple[Frame, ...] | None = None  # the cell's frames, where these are a worker's


class StackGroup(Value):
    count: int
    frames: tuple[Frame, ...]


class Threads(Value):
    t: float
    groups: tuple[StackGroup, ...] = ()
    read: int = 0
    # The user's lines that the newest threads were running while the count rose.
    newcomers: tuple[StackGroup, ...] = ()


class Capture(Value):
    """Stacks read while the dying process waited in the native handler."""

    t: float
    faulting: tuple[Frame, ...] = ()
    cell_thread: tuple[Frame, ...] = ()
    in_cell_thread: bool = True


class Sample(Value):
    """The cheap measurements. `used_bytes` is what counts against `limit_bytes`.

    Where the limit includes swap, `used_bytes` and `rss_bytes` count what is in swap too.
    """

    t: float
    rss_bytes: int
    used_bytes: int
    limit_bytes: int | None = None
    mapped_bytes: int | None = None
    threads: int = 1
    cpu_s: float = 0.0
    oom_kills: int | None = None
    gpu_bytes: int | None = None
    # As in Limits, for the warnings. None stands for no, and is not written.
    limit_has_swap: bool | None = None
    limit_is_soft: bool | None = None


class Holder(Value):
    pid: int
    name: str
    bytes: int | None = None
    relation: str = "other"  # self, child, kernel, other
    notebook: str | None = None  # of a kernel, as it was named when the kernel started


class Survey(Value):
    """The costly measurements, taken less often."""

    t: float
    swap_bytes: int | None = None
    children: int = 0
    children_bytes: int = 0
    holders: tuple[Holder, ...] = ()
    files: int | None = None
    file_kinds: dict[str, int] = field(default_factory=dict)
    maps: int | None = None
    cgroup_tasks: int | None = None
    host_tasks: int | None = None
    shm_used_bytes: int | None = None
    shm_total_bytes: int | None = None
    disk_free_bytes: int | None = None
    temp_free_bytes: int | None = None
    pressure: Pressure | None = None


class MappedFile(Value):
    """The file in which a bus error happened, and its disk at that moment."""

    path: str
    disk_free_bytes: int
    unwritten_bytes: int  # its holes, which take room on the disk only once they are touched


class Limits(Value):
    memory_kind: str = "host"  # cgroup, host, address-space, data, MEM_LIMIT
    memory_bytes: int | None = None
    host_bytes: int | None = None
    cgroup_tasks: int | None = None
    user_tasks: int | None = None
    user_tasks_bind: bool = True  # RLIMIT_NPROC does not bind root
    threads_max: int | None = None
    pid_max: int | None = None
    max_map_count: int | None = None
    address_space_bytes: int | None = None
    open_files: int | None = None
    cpu_s: int | None = None
    stack_bytes: int | None = None
    swap_bytes: int | None = None  # the part of `memory_bytes` that is swap
    is_soft: bool = False  # memory.high: past it the process is held up, and not killed
    hard_bytes: int | None = None  # the cgroup's limit on RAM above a soft one


class Bucket(Value):
    """The extremes of one stretch of the whole run."""

    t: float
    until: float
    low_bytes: int
    high_bytes: int
    threads: int = 1
    gpu_bytes: int | None = None


class Gap(Value):
    """Nobody was sampling between these times."""

    t: float
    until: float


class ChildExit(Value):
    t: float
    pid: int
    name: str
    code: int | None = None
    signal: str | None = None
    oom_killed: bool = False


class Cell(Value):
    t: float
    file: str
    source: str
    execution_count: int | None = None
    cell_id: str | None = None
    label: str | None = None
    line_offset: int = 0  # IPython drops leading blank lines and cell magics
    line_map: tuple[int, ...] = ()  # where it also joins lines: compiled line -> cell line
    nested: bool = False  # holds code, but was never the running cell itself
    is_script: bool = False


class Statement(Value):
    """The running cell's top-level statement at the end, in compiled line numbers."""

    first_line: int
    last_line: int


class CellEnd(Value):
    t: float
    execution_count: int | None = None
    rss_bytes: int | None = None


class Variable(Value):
    name: str
    type: str
    bytes: int
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    function: str | None = None  # for a local variable


class Variables(Value):
    """Only read: tfwatch 0.1 wrote these where there are now Holdings."""

    t: float
    largest: tuple[Variable, ...] = ()
    out_bytes: int = 0
    out_count: int = 0
    live: bool = False  # read from outside while the code ran: arrays, bytes and lists only


class Modules(Value):
    names: tuple[str, ...] = ()
    t: float = 0.0


class Progress(Value):
    """Counted from 1, whatever the framework."""

    t: float
    phase: str  # train, validation, evaluate, predict, or empty once the call has returned
    epoch: int | None = None
    epochs: int | None = None
    batch: int | None = None
    batches: int | None = None
    # A loop of the user's own may have been resumed, so `epoch` only counts its passes.
    counts_passes: bool = False


class Layer(Value):
    type: str
    shape: tuple[int, ...]  # of its largest weight
    follows: str | None = None  # the type of the layer before it, past any that only drop values


class Fit(Value):
    t: float
    package: str = "keras"
    model_number: int = 1
    parameters: int | None = None
    input_shapes: str | None = None
    batch_size: int | None = None
    rss_bytes: int | None = None
    # A loop of the user's own announces no end, but cannot outlast its statement in the cell.
    last_line: int | None = None
    largest_layer: Layer | None = None


class Epoch(Value):
    t: float
    epoch: int
    loss: str | None = None  # text, because nan is a loss worth showing
    rss_bytes: int | None = None
    threads: int | None = None
    files: int | None = None
    counts_passes: bool = False  # as in Progress


class Checkpoint(Value):
    t: float
    path: str
    epoch: int | None = None
    weights_only: bool = False
    mid_epoch: bool = False
    complete: bool = True
    is_torch_save: bool = False  # the user's own call, whichever framework runs the fit
    is_pickled_model: bool = False


class Allocator(Value):
    """TensorFlow's own figures for one GPU."""

    t: float
    device: str
    current_bytes: int
    peak_bytes: int


class GpuDevice(Value):
    index: int
    name: str
    total_bytes: int | None = None
    used_bytes: int | None = None
    utilisation_percent: int | None = None
    holders: tuple[Holder, ...] = ()
    instance: int | None = None  # of a MIG slice, whose figures these then are
    cuda_index: int | None = None  # the N of the process's cuda:N, where that is certain


class Gpu(Value):
    t: float
    devices: tuple[GpuDevice, ...] = ()
    driver: str | None = None
    problem: str | None = None


class Xid(Value):
    t: float
    code: int
    index: int | None = None  # of the card
    instance: int | None = None  # of the MIG slice, unless it concerns the whole card


class Alert(Value):
    """An early warning."""

    t: float
    resource: str  # memory, threads, shm
    used: int
    limit: int
    per_epoch: float | None = None
    at_epoch: int | None = None
    epochs: int | None = None
    seconds_left: float | None = None
    holder: Holding | None = None  # the largest
    interrupted: bool = False  # the guard's signal has just ended the cell
    limit_has_swap: bool | None = None
    limit_is_soft: bool | None = None


class HookError(Value):
    """A fault of tfwatch's own, kept from the user's kernel."""

    t: float
    where: str
    error: str
    # Another project is not as tfwatch expects. `where` is then what tfwatch does without.
    stepped_aside: bool = False


class Environment(Value):
    packages: dict[str, str] = field(default_factory=dict)
    # Top-level folder in site-packages -> distribution, for each loaded native library.
    owners: dict[str, str] = field(default_factory=dict)
    cpu: str | None = None
    cpu_features: tuple[str, ...] | None = None
    python: str | None = None  # the path of the interpreter


class Sources(Value):
    """Lines of the user's files, keyed "file:line"."""

    lines: dict[str, str] = field(default_factory=dict)


class Closing(Value):
    """The process said that it was about to end, or to stop being watched."""

    t: float
    reason: str  # shutdown, exit, interrupted, unload, exit(), os._exit, exec, orphaned
    code: int | None = None
    frames: tuple[Frame, ...] = ()


class Choices(Value):
    """The user asked for this kernel to be watched, which then outlasts a restart."""

    guard: bool = False  # for every cell


class WatchedNotebook(Value):
    """Its next kernel is to be watched too."""

    path: str
    inode: int
    guard: bool = False


class SelfSignal(Value):
    """The process was about to send itself a signal that it has no handler for."""

    t: float
    signal: str
    frames: tuple[Frame, ...] = ()


class Exit(Value):
    """One witness's account of the end."""

    t: float
    code: int | None = None
    signal: str | None = None
    oom_kills: int | None = None
    # The watcher's: signals that reached the whole process group, and the watcher itself.
    group_signals: tuple[str, ...] | None = None
    watcher_signal: str | None = None
    guarded: bool | None = None  # under the guard's RLIMIT_DATA, which is no longer set
    # The parent's (a Jupyter server, or `tfwatch run`).
    requested: bool | None = None
    came_up: bool = True
    message: str | None = None
    job: Job | None = None


class Failure(Value):
    """A serious exception. The record that holds one is a frozen copy of the run's."""

    t: float
    text: str
    frames: tuple[Frame, ...] = ()
    fatal: bool = False
    guarded: bool = False
    sample: Sample | None = None
    survey: Survey | None = None
    limits: Limits | None = None
    progress: Progress | None = None
    variables: Variables | None = None
    holdings: Holdings | None = None
    calls: Calls | None = None
    was_caught: bool | None = None  # the guard raised it, and the cell went on after `t`
