"""Each cause's title, its traits, and the advice that holds whatever the details."""

from dataclasses import field

from jupyter_tfwatch.record.value import Value


class Cause(Value):
    title: str
    fixes: tuple[str, ...]
    survivable: bool = False  # it may come as an exception, which the process outlives
    told_by_the_system: bool = False  # so the same words in the user's own `raise` are a quote
    needs_gpu: bool = False
    version_matters: bool = False  # a change of packages may have brought it on
    needs_native_handler: bool = False  # to name the library or the sender
    may_hide_full_shm: bool = False  # a full /dev/shm can look like it
    follows_a_peer: bool = False  # how a rank ends when it loses a peer, or its job is torn down
    hits_every_rank: bool = False  # so none of them was first
    chart: str = "ram"  # the resource to show first
    fixes_on: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by header.platform

    def fixes_for(self, platform: str) -> tuple[str, ...]:
        """`fixes` serve wherever there are no others, as for a pasted log."""
        return self.fixes_on.get(platform, self.fixes)


SMALLER_BATCH = "Use a smaller batch size or smaller inputs."
_NARROW_IT_DOWN = (
    "Run only the step that crashed, with its imports, in a new process and on a small input. If "
    "it still crashes, send that example to the library's authors."
)
_PIP_CHECK = (
    "Run `python -m pip check` with the same Python. If it names a package that was in use, "
    "install what that requires."
)
_NO_WINDOW = "Open no window: save the picture to a file, or show it with matplotlib's plt.imshow."
_QT_OFF_SCREEN = "Or draw off screen: for Qt, set QT_QPA_PLATFORM=offscreen."
_LESS_SHARED = "Share less memory: smaller shared arrays, or fewer worker processes."

CAUSES = {
    "out-of-memory": Cause(
        "Out of memory",
        ("Free what is no longer needed before the step that failed, or give it more memory.",),
        survivable=True,
    ),
    "gpu-out-of-memory": Cause(
        "Out of GPU memory",
        (
            SMALLER_BATCH,
            "Check that no other notebook holds the card: `nvidia-smi` lists them for NVIDIA's.",
        ),
        survivable=True,
        needs_gpu=True,
        chart="gpu",
        fixes_on={"darwin": (SMALLER_BATCH, "Close other notebooks that use the GPU.")},
    ),
    "gpu-fault": Cause(
        "GPU error",
        (
            "Restart the kernel or script: after a CUDA error it cannot use the GPU again.",
            "Run once on the CPU (CUDA_VISIBLE_DEVICES=-1), where the same mistake usually gives "
            "a readable error, or with CUDA_LAUNCH_BLOCKING=1 to get the true line.",
        ),
        survivable=True,
        needs_gpu=True,
        version_matters=True,
    ),
    "shared-memory-full": Cause(
        "Shared memory is full",
        (
            "Put less in /dev/shm: smaller shared arrays, or fewer worker processes.",
            "Give /dev/shm more room: `docker run --shm-size=8g`, or on Kubernetes an emptyDir "
            "with `medium: Memory` mounted there.",
        ),
        survivable=True,
        told_by_the_system=True,
        fixes_on={"darwin": (_LESS_SHARED,), "win32": (_LESS_SHARED,)},
    ),
    "thread-limit": Cause(
        "Too many threads",
        (
            "Create thread pools, and whatever starts threads of its own, once: not inside a loop.",
            "Shrink the libraries' pools: set OMP_NUM_THREADS and OPENBLAS_NUM_THREADS to a small "
            "number before importing them.",
        ),
        survivable=True,
        told_by_the_system=True,
        chart="threads",
    ),
    "file-limit": Cause(
        "Too many open files",
        ("Close each file when you are done with it: `with open(path) as file:` does so.",),
        survivable=True,
        told_by_the_system=True,
    ),
    "disk-full": Cause(
        "The disk is full",
        ("Delete old checkpoints, logs or caches, or write to a larger disk.",),
        survivable=True,
        told_by_the_system=True,
    ),
    "segfault": Cause(
        "Segmentation fault",
        (_NARROW_IT_DOWN, _PIP_CHECK),
        version_matters=True,
        needs_native_handler=True,
    ),
    "stack-overflow": Cause(
        "Stack overflow",
        (
            "Look for endless recursion or very deeply nested data, and use a loop instead.",
            "Leave sys.setrecursionlimit() at its default: a high limit turns a harmless "
            "RecursionError into this crash.",
        ),
    ),
    "bus-error": Cause(
        "Bus error",
        (
            "Do not overwrite or shorten a file while it is memory-mapped (mmap_mode, np.memmap): "
            "save under a new name.",
            "If the code was writing to a mapped file, check with `df` that its disk has room.",
        ),
        needs_native_handler=True,
        may_hide_full_shm=True,
        fixes_on={
            "win32": (
                "Check that the drive of each memory-mapped file (mmap_mode, np.memmap) is still "
                "connected, and has room.",
            ),
        },
    ),
    "illegal-instruction": Cause(
        "Illegal instruction",
        (
            "Install a build made for this CPU (conda-forge's, or on Apple silicon an arm64 "
            "Python), or use a newer machine.",
        ),
        version_matters=True,
    ),
    "heap-corruption": Cause(
        "Corrupted memory",
        (
            "Look for memory that is freed twice or written past its end, in ctypes calls and "
            "compiled extensions. The damage may be older than the line that found it.",
            _PIP_CHECK,
        ),
        version_matters=True,
    ),
    "abort": Cause(
        "Aborted",
        (_NARROW_IT_DOWN, _PIP_CHECK),
        version_matters=True,
        needs_native_handler=True,
        follows_a_peer=True,
    ),
    "library-missing": Cause(
        "Missing library",
        (
            "Install the library, or add its folder to LD_LIBRARY_PATH (DYLD_LIBRARY_PATH on "
            "macOS, PATH on Windows).",
        ),
        version_matters=True,
        fixes_on={
            "linux": ("Install the library, or add its folder to LD_LIBRARY_PATH.",),
            "darwin": ("Install the library, or add its folder to DYLD_LIBRARY_PATH.",),
            "win32": (
                "Install the library, or add its folder to PATH and give it to "
                "`os.add_dll_directory` before the import.",
            ),
        },
    ),
    "library-conflict": Cause(
        "Conflicting libraries",
        (
            _PIP_CHECK,
            "Install the packages that clash all by pip, or all by conda.",
        ),
        version_matters=True,
    ),
    "no-display": Cause(
        "No screen",
        (
            _NO_WINDOW,
            "Or draw off screen: start the program with `xvfb-run` (Xvfb), or for Qt set "
            "QT_QPA_PLATFORM=offscreen.",
        ),
        fixes_on={"darwin": (_NO_WINDOW, _QT_OFF_SCREEN), "win32": (_NO_WINDOW, _QT_OFF_SCREEN)},
    ),
    "exit-called": Cause(
        "Told to exit",
        (
            "Remove the call, or run that code in a separate process (`subprocess` or "
            "`multiprocessing`) so that only that process ends.",
        ),
        follows_a_peer=True,
    ),
    "killed": Cause(
        "Killed from outside",
        (
            "Find who stopped it: a `kill` command, an administrator's watchdog, an idle culler or "
            "a scheduler. Their logs will have the same time.",
        ),
        needs_native_handler=True,
        follows_a_peer=True,
        hits_every_rank=True,
        fixes_on={
            "win32": (
                "Find who stopped it: a closed window, Task Manager or `taskkill`, an antivirus "
                "program, or a restart of Windows. Event Viewer shows the last two.",
            ),
        },
    ),
    "time-limit": Cause(
        "Out of time",
        ("Save checkpoints, so that a new job can continue where this one stopped.",),
        hits_every_rank=True,
    ),
    "preempted": Cause(
        "Preempted",
        ("Nothing in the code crashed. Save checkpoints so that the next attempt continues.",),
        hits_every_rank=True,
    ),
    "idle-culled": Cause(
        "Stopped while idle",
        (
            "Nothing crashed. Run the cells again to get the variables back, and save results "
            "to a file before a long break.",
            "Whoever runs the server sets the wait: `MappingKernelManager.cull_idle_timeout`, "
            "or JupyterHub's idle culler.",
        ),
    ),
    "worker-lost": Cause(
        "A worker was lost",
        ("Read that worker's own log: the cause is there. Running out of memory is a common one.",),
        survivable=True,
        may_hide_full_shm=True,
        follows_a_peer=True,
    ),
    "deadlock": Cause(
        "Deadlock",
        ("Start the workers with spawn, which copies no locks, in place of fork.",),
    ),
    "startup-failure": Cause(
        "The kernel did not start",
        (
            "Run the kernel's command in a terminal to see its error. Often the environment was "
            "moved or lacks ipykernel: `python -m pip install ipykernel`.",
        ),
    ),
    "unknown": Cause(
        "Cause unknown",
        (),
        version_matters=True,
        follows_a_peer=True,
    ),
}


def headline(cause: str, clause: str) -> str:
    return f"{CAUSES[cause].title}: {clause}"


def cause_of(name: str) -> Cause:
    """For a name from a stored summary, which a newer tfwatch may have written."""
    return CAUSES.get(name) or Cause(name, ())
