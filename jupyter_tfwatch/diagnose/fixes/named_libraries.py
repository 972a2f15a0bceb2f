"""Fixes for a native library that a fatal line names, where it is known how that is installed."""

import re

from jupyter_tfwatch.diagnose.evidence import importing
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.diagnose.model import Advice, Finding, Remedy
from jupyter_tfwatch.diagnose.signatures import TABLE
from jupyter_tfwatch.record.value import Value


class _Known(Value):
    pattern: str
    title: str  # {command} stands for the command, and {0}, {1} for the pattern's groups
    command: str | None = None  # {python} stands for the interpreter
    otherwise: str | None = None


_MISSING_FILE = r"\.so[\d.]{0,12}: cannot open"
# The first GCC whose libstdc++ has each version of its symbols, from the manual's "ABI Policy".
_FIRST_GCC = {
    "GLIBCXX_3.4.": {21: "5.1", 22: "6.1", 23: "7.1", 24: "7.2", 25: "8.1", 26: "9.1", 27: "9.2"}
    | {28: "9.3", 29: "11.1", 30: "12.1", 31: "13.1", 32: "13.2", 33: "14.1"},
    "CXXABI_1.3.": {9: "5.1", 10: "6.1", 11: "7.1", 12: "9.1", 13: "11.1", 14: "13.1", 15: "14.1"},
}
_LIBRARY_PATH = (
    "If it is the system's copy, put the environment's lib folder first on LD_LIBRARY_PATH."
)
# The first that fits is taken. A file that another one needs comes before that other one.
_KNOWN = (
    _Known(
        rf"libcuda{_MISSING_FILE}",
        "libcuda comes with NVIDIA's driver. If `nvidia-smi` works, add the folder that has it "
        "(/usr/lib/wsl/lib under WSL) to LD_LIBRARY_PATH. A container needs `--gpus all`.",
    ),
    _Known(
        rf"libGL{_MISSING_FILE}",
        "Install OpenGL's library. On Debian or Ubuntu, as root: `{command}`.",
        "apt-get install libgl1",
        "If OpenCV asked for it, `opencv-python-headless` in place of `opencv-python` needs none.",
    ),
    _Known(
        r"Loaded runtime CuDNN library: (\d+(?:\.\d+)*).{0,60}compiled with: (\d+(?:\.\d+)*)",
        "Install cuDNN {1}, which the framework was built for, in place of {0}.",
    ),
    _Known(
        r"(?i)(?:symbol |lib|locate |library )cudnn",
        "Install the cuDNN that the framework was built for. `{command}` names the version of "
        "nvidia-cudnn-cu12 (or -cu11, -cu13) that it requires, if another is installed.",
        "{python} -m pip check",
        "If that version is installed, put its folder first on LD_LIBRARY_PATH (PATH on Windows), "
        "and take any other cuDNN off it.",
    ),
    _Known(
        r"MKL FATAL ERROR: Cannot load .{0,300}mkl_\w{1,30}(?:\.\d)?\.dll",
        "Intel's MKL is incomplete, or parts of two copies were loaded. Under conda, install it "
        "again: `{command}`.",
        "conda install --force-reinstall mkl numpy scipy",
        "Look for stray mkl_*.dll files in C:\\Windows\\System32 and on PATH, which load first.",
    ),
    _Known(
        r"MKL FATAL ERROR: Cannot load .{0,300}libmkl_",
        "Intel's MKL is incomplete, or parts of two copies were loaded. Under conda, replace it "
        "with OpenBLAS: `{command}`.",
        "conda install nomkl numpy scipy",
        "To keep MKL, install mkl, numpy and scipy again, all from one source.",
    ),
    *(
        _Known(
            rf"version .{re.escape(series)}{number}' not found",
            f"The libstdc++ that the line names is too old: it must be version {gcc} or later. "
            "Under conda: `{command}`.",
            f'conda install -c conda-forge "libstdcxx-ng>={gcc}"',
            _LIBRARY_PATH,
        )
        for series, releases in _FIRST_GCC.items()
        for number, gcc in releases.items()
    ),
    _Known(
        r"version .((?:GLIBCXX|CXXABI)_[\d.]{1,20})' not found",
        "The libstdc++ that the line names is too old to have {0}. Under conda: `{command}`.",
        "conda update -c conda-forge libstdcxx-ng",
        _LIBRARY_PATH,
    ),
    _Known(
        r"\\src\\{1,2}epoll\.cpp|[A-Za-z]:/.{0,300}/src/epoll\.cpp",
        "pyzmq before 26.2 can fail like this on Windows. Upgrade: `{command}`.",
        '{python} -m pip install "pyzmq>=26.2"',
        "If that fails too, install pyzmq==25.1.2, or a Python that is not from Microsoft's Store.",
    ),
)


def advise(facts: Facts, finding: Finding) -> Advice | None:
    if not finding.cause.startswith("library-") and finding.id != "zmq-assert":
        return None
    line = next((each.line for each in facts.hits if TABLE[each.signature].id == finding.id), "")
    for known in _KNOWN:
        if found := re.search(known.pattern, line):
            command = known.command and known.command.format(python=importing.python_of(facts))
            first = Remedy(known.title.format(*found.groups(), command=command), command=command)
            return Advice((first, known.otherwise) if known.otherwise else (first,))
    return None
