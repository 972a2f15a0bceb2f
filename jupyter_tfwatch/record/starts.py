"""The part of the format for failed starts and culling. As in schema.py, the names are stored."""

from dataclasses import field

from jupyter_tfwatch.record.libraries import Install, Origin, Unmet
from jupyter_tfwatch.record.schema import Frame, Process
from jupyter_tfwatch.record.value import Value


class Program(Value):
    """The first word of a kernel's command, as the server found it on the disk."""

    path: str
    state: str = "present"  # or missing, dangling, folder, not-executable
    needs: str = ""  # a link's target, or the interpreter after "#!", that is gone
    installer: str = "pip"  # or uv, ensurepip; "system" where pip may not install
    lists_ipykernel: bool = False  # so pip takes it for installed, whatever is left of it
    is_script: bool = False


class StartupFile(Value):
    """A file of the user's that runs while a kernel starts."""

    path: str
    exit_line: int | None = None  # of a call that ends the process, outside any function


class Silence(Value):
    """A kernel that still ran, and had not answered."""

    process: Process
    waited_s: float
    cpu_share: float = 0.0  # of one core, lately
    waits_for: str = ""  # timer, lock, file-lock, child, input, disk, stopped; or not known
    running_file: str = ""  # a start-up file that it had open
    children: tuple[str, ...] = ()  # their commands


class KernelPackage(Value):
    """ipykernel, or an installed package that it needs."""

    name: str
    version: str
    origin: Origin | None = None
    to_later_release: Install | None = None
    is_damaged: bool = False


class CondaPackage(Value):
    name: str
    version: str
    is_in_place: bool = False  # the file on the disk is the one that it installed


class LackingLibrary(Value):
    """The library that should have had the symbol which a kernel did not find."""

    symbol: str
    path: str
    by_variable: bool = False  # LD_LIBRARY_PATH led to it
    installer: str = ""
    owners: tuple[CondaPackage, ...] = ()  # more than one is a clash


class Start(Value):
    """What the server found around a kernel that did not start."""

    t: float
    kernel_name: str = ""
    spec_file: str = ""  # empty where no such kernel is installed
    command: tuple[str, ...] = ()
    program: Program | None = None
    server_python: str = ""
    spec_is_servers: bool = False  # it lies in the server's own environment
    runtime_dir: str = ""
    neighbours: tuple[str, ...] = ()  # on the kernel's path, and named like a module it may need
    startup_files: tuple[StartupFile, ...] = ()
    # Where no process could be made: the errno's name or the exception's class, and its file.
    error: str = ""
    error_file: str = ""
    retry: str = ""  # how Jupyter's next attempt went: failed, started, stopped; or not known
    output_from: str = ""  # retry, or log: the server's, which other kernels write to as well
    by_gateway: bool = False  # which launches the kernel, so nothing here has a bearing
    cwd: str = ""
    variables: dict[str, str] = field(default_factory=dict)  # those that say where Python looks
    taken: tuple[str, ...] = ()  # names that are in use, of those that a fix might give a file
    silence: Silence | None = None
    python_version: str = ""
    unmet: tuple[Unmet, ...] = ()  # of ipykernel and all that it needs, nearest first
    packages: tuple[KernelPackage, ...] = ()
    lacking: LackingLibrary | None = None


class Suspect(Value):
    """A file or a package's folder that a start reads, and can do without."""

    kind: str  # folder, startup, user-site or python-path
    path: str


class TriedStart(Value):
    """What `tfwatch investigate` found of a failed start."""

    starts: bool = False  # as it was
    at_fault: tuple[Suspect, ...] = ()  # it starts without these
    is_narrowed: bool = False  # the search came to its end
    taken: tuple[str, ...] = ()  # as in Start
    # Of the start as it was.
    hangs: bool = False
    frames: tuple[Frame, ...] = ()  # where it crashed or hung, innermost first
    output: str = ""


class Culling(Value):
    """The server shut the kernel down for being idle."""

    t: float
    idle_s: float
    timeout_s: float
    was_busy: bool = False
    connections: int = 0
    spec_file: str = ""  # where the kernelspec, and not the server, sets the timeout
