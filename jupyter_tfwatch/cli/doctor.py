"""`tfwatch doctor`: try each part on this machine, and say how to mend what fails."""

import contextlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from jupyter_tfwatch import postmortem
from jupyter_tfwatch.cpython import calibrate
from jupyter_tfwatch.diagnose import words
from jupyter_tfwatch.ipython import autoload
from jupyter_tfwatch.kernel.hooking import hiding
from jupyter_tfwatch.kernel.native import native_library
from jupyter_tfwatch.probes.gpu import nvml
from jupyter_tfwatch.probes.system import SYSTEM
from jupyter_tfwatch.record import errors, paths, writer
from jupyter_tfwatch.record.schema import HookError
from jupyter_tfwatch.record.value import Value
from jupyter_tfwatch.rescue import support
from jupyter_tfwatch.store import rescue_choice, retention, saves

OK, NOTE, FAIL = "ok", "note", "FAIL"

LOWEST_SERVER = (2, 6)

_RECENT_RUNS = 20
_MOST_ERRORS = 20

_TRIAL = """
import os, time
from jupyter_tfwatch.kernel import session
from jupyter_tfwatch.kernel.recorders.exits import ExitRecorder
watched = session.start("script")
ExitRecorder(watched)  # on Windows nothing else tells this kill from an exit
watched.set_busy()
time.sleep(0.5)
os.kill(os.getpid(), 9)
"""
_GPU_TRIAL = (
    "from jupyter_tfwatch.probes.gpu import nvml; "
    "print(nvml.GpuProbe().read(0, ()).devices[0].name)"
)


class Check(Value):
    status: str
    name: str
    finding: str
    remedy: str = ""


def _store() -> Check:
    store = paths.store_dir()
    try:
        with tempfile.TemporaryFile(
            dir=writer.make_private_dir(store, "runs"), buffering=0
        ) as file:
            file.write(bytes(4096))
        days, megabytes = retention.configured()
    except OSError as error:
        return Check(
            FAIL,
            "Store",
            f"{store}: {error.strerror}",
            "Set TFWATCH_DIR to a folder that you can write to.",
        )
    except ValueError as error:
        return Check(FAIL, "Store", str(error), "Until it is corrected, nothing is pruned.")
    return Check(OK, "Store", f"{store}, kept to {days:g} days and {megabytes:g} MB")


def _stack() -> Check:
    try:
        with open("/proc/self/mem", "rb", buffering=0) as memory:
            if calibrate.calibrate(memory.fileno()):
                return Check(OK, "Python stack", "read from outside")
        reason = "this interpreter is not understood"
    except OSError:
        reason = "/proc/self/mem cannot be read" if SYSTEM.is_unix else "Windows has no /proc"
    remedy = "Lines may be a little old. CPython 3.10 to 3.14 on 64-bit Linux gives exact ones."
    return Check(NOTE, "Python stack", f"sampled by a thread: {reason}", remedy)


def _native() -> Check:
    if native_library.library():
        return Check(OK, "Native handler", "installed")
    remedy = "On Linux, install a C compiler and reinstall tfwatch to get the library at fault."
    if not SYSTEM.is_unix:
        remedy = "Windows has none, so a crash's report gives the line but not the library."
    return Check(NOTE, "Native handler", "not installed", remedy)


def _rescue() -> Check:
    store = paths.store_dir()
    if problem := support.problem(store):
        return Check(NOTE, "Rescue", f"cannot work here: {problem}", "A death loses the variables.")
    is_on = rescue_choice.is_on_by_default(store)
    finding = "on in every watched kernel" if is_on else "available with %tfwatch rescue on"
    with contextlib.suppress(OSError):  # the store's own check reports this
        if kept := saves.listed(store):
            size = words.size(sum(each.bytes for each in kept))
            finding += f"; {words.count(len(kept), 'save')} ({size})"
    return Check(OK, "Rescue", finding)


def _limits() -> Iterator[Check]:
    probe = SYSTEM.probe(os.getpid(), ".", os.environ.get("MEM_LIMIT"))
    limits = probe.limits
    yield Check(OK, "RAM limit", f"{words.size(limits.memory_bytes or 0)} ({limits.memory_kind})")
    if not SYSTEM.is_unix:
        return  # Windows refuses memory, and kills nothing for it
    if probe.oom_kills() is None:
        only_likely = "So a report can call one likely, but not confirmed."
        yield Check(NOTE, "Memory kills", "the system does not count them", only_likely)
    else:
        yield Check(OK, "Memory kills", "the system counts them, so a report can confirm one")


def _gpu() -> Check:
    if not SYSTEM.may_have_nvidia_driver():
        return Check(NOTE, "GPU", nvml.NO_DRIVER, "Reports list the GPU as not checked.")
    try:  # in a process of its own, because the driver may hang
        trial = subprocess.run(
            [sys.executable, "-c", _GPU_TRIAL], capture_output=True, text=True, timeout=10
        )
    except subprocess.TimeoutExpired:
        return Check(
            NOTE, "GPU", "the NVIDIA driver did not answer", "See whether nvidia-smi does."
        )
    if trial.returncode:
        reason = trial.stderr.strip().rpartition("GpuUnavailable: ")[2][-200:]
        return Check(NOTE, "GPU", reason, "See whether nvidia-smi works.")
    return Check(OK, "GPU", trial.stdout.strip())


def _server_is_supported() -> bool:
    try:
        from jupyter_server import version_info
    except ImportError:
        return False
    return version_info[:2] >= LOWEST_SERVER


def _jupyter() -> Iterator[Check]:
    if importlib.util.find_spec("jupyter_server") is None:
        remedy = "For the panel, install tfwatch in the Jupyter server's environment too."
        yield Check(NOTE, "JupyterLab", "no Jupyter server in this environment", remedy)
        return
    if not _server_is_supported():
        lowest = ".".join(map(str, LOWEST_SERVER))
        remedy = f'Run `pip install "jupyter_server>={lowest}"`, and restart the server.'
        yield Check(FAIL, "Server extension", f"needs jupyter_server {lowest} or later", remedy)
        return
    from jupyter_core.paths import jupyter_config_path, jupyter_path
    from jupyter_server.extension.config import ExtensionConfigManager

    if (
        ExtensionConfigManager(read_config_path=jupyter_config_path())
        .get_jpserver_extensions()  # type: ignore[no-untyped-call]
        .get("jupyter_tfwatch")
    ):
        yield Check(OK, "Server extension", "enabled")
    else:
        remedy = "Run `jupyter server extension enable jupyter_tfwatch`, and restart the server."
        yield Check(FAIL, "Server extension", "not enabled", remedy)
    if any(map(os.path.isdir, jupyter_path("labextensions", "jupyter-tfwatch"))):
        yield Check(OK, "JupyterLab", "extension installed")
    else:
        yield Check(
            FAIL,
            "JupyterLab",
            "extension not found",
            "Reinstall tfwatch with pip in this environment.",
        )


def _autoload() -> Check:
    if autoload.is_enabled():
        return Check(OK, "All kernels", "tfwatch loads by itself")
    return Check(
        NOTE,
        "All kernels",
        "only after %load_ext tfwatch",
        "`tfwatch enable` loads it in every kernel.",
    )


def _trial() -> Check:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as store:
        environment = os.environ | {"TFWATCH_DIR": store}
        trial = subprocess.run(
            [sys.executable, "-c", _TRIAL], env=environment, capture_output=True, text=True
        )
        causes = [summary.cause for _, summary in postmortem.Store(store).incidents()]
    if causes == ["killed"]:
        return Check(OK, "Trial crash", "a process was killed, and its watcher saw it")
    if causes:
        remedy = "Without the server extension or `tfwatch run`, a kill is reported as unknown."
        return Check(NOTE, "Trial crash", "the watcher could not see how the process ended", remedy)
    return Check(
        FAIL, "Trial crash", f"nothing was recorded. {trial.stderr[-300:]}", "Reinstall tfwatch."
    )


def _noted() -> list[tuple[HookError, str]]:
    """Newest first, each with its source."""
    store = paths.store_dir()
    folders = {"the server or a command": store}
    with contextlib.suppress(OSError):  # the store's own check reports this
        recent = paths.run_ids(store)[-_RECENT_RUNS:]
        folders |= {f"run {each}": paths.run_dir(store, each) for each in recent}
    found = [(each, source) for source, folder in folders.items() for each in errors.read(folder)]
    return sorted(found, key=lambda pair: -pair[0].t)


def _when(entry: HookError) -> str:
    with contextlib.suppress(OverflowError, OSError, ValueError):  # a damaged line
        return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.t))
    return "at an unknown time"


def _wrappers(noted: list[tuple[HookError, str]]) -> Iterator[Check]:
    """Frameworks take long to import, so for them it goes by what the latest runs noted."""
    tried = hiding.self_test()
    if _server_is_supported():
        from jupyter_tfwatch.server import wrapping

        tried += wrapping.try_stock_classes()
    losses = {each.where: f"In this environment: {each.error}." for each in tried}
    for entry, source in noted:
        losses.setdefault(entry.where, f"{_when(entry)}, in {source}: {entry.error}.")
    for loss, reason in losses.items():
        yield Check(NOTE, "Wrappers", f"tfwatch does without {loss}", reason)
    if not losses:
        yield Check(OK, "Wrappers", "what tfwatch adds to IPython and Jupyter works with them")


def _own_errors(found: list[tuple[HookError, str]]) -> Iterator[Check]:
    if not found:
        yield Check(OK, "Own errors", "none in the store or its latest runs")
        return
    shown = found[:_MOST_ERRORS]
    yield Check(NOTE, "Own errors", f"tfwatch went on after these ({len(shown)} of {len(found)})")
    for error, source in shown:
        text = " ".join(f"{error.where}: {error.error}".split())
        yield Check("", "", f"{_when(error)}, in {source}", text)


def examine() -> Iterator[Check]:
    yield from (_store(), _stack(), _native(), *_limits(), _gpu(), *_jupyter(), _autoload())
    yield from (_rescue(), _trial())
    noted = _noted()
    yield from _wrappers([each for each in noted if each[0].stepped_aside])
    yield from _own_errors([each for each in noted if not each[0].stepped_aside])
