"""Whether a kernel's environment has tfwatch, and how to put it there. Every function blocks."""

import importlib.metadata
import json
import os
import shlex
import shutil
import subprocess
import urllib.parse
import urllib.request

import psutil

from jupyter_tfwatch.diagnose.installers import command, install_trusted
from jupyter_tfwatch.record import errors, modules
from jupyter_tfwatch.record.value import Value
from jupyter_tfwatch.server.startup import inspection

UNKNOWN_SOURCE = "PATH/TO/TFWATCH"
_PATIENCE_S = 10
_OLDEST_PYTHON = (3, 10)
_QUESTION = (
    "import importlib.util, sys; found = importlib.util.find_spec('jupyter_tfwatch'); "
    f"print(); print(int(bool(found)), int(sys.version_info >= {_OLDEST_PYTHON}))"
)


class Environment(Value):
    python: str
    has_tfwatch: bool
    is_supported: bool


def environment_of(pid: int) -> Environment | None:
    """Asks another process of the same interpreter, since the kernel may be busy for hours."""
    with errors.logged(psutil.Error, OSError, ValueError, subprocess.SubprocessError):
        launched = psutil.Process(pid)
        for process in (launched, *launched.children(recursive=True)):  # it may be a wrapper
            words = process.cmdline()
            if not modules.runs_ipykernel(words):
                continue
            variables = process.environ()
            program = os.path.join(process.cwd(), words[0]) if os.path.dirname(words[0]) else None
            if python := program or shutil.which(words[0], path=variables.get("PATH")):
                return _ask(python, words[1 : words.index("-m")], variables)
    return None


def _ask(python: str, flags: list[str], variables: dict[str, str]) -> Environment:
    printed = subprocess.check_output(
        [python, *flags, "-c", _QUESTION],
        env=variables,
        cwd=os.sep,  # not among the user's modules
        stdin=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        timeout=_PATIENCE_S,
    )
    has_tfwatch, is_supported = map(int, printed.split()[-2:])
    return Environment(python, bool(has_tfwatch), bool(is_supported))


def source() -> str:
    """What the server's own copy was installed from. The name alone is on no package index."""
    try:
        text = importlib.metadata.distribution("jupyter-tfwatch").read_text("direct_url.json")
    except importlib.metadata.PackageNotFoundError:
        text = None
    origin = json.loads(text or "{}")
    url = urllib.parse.urlsplit(origin.get("url", ""))
    if "vcs_info" in origin:
        return f"{origin['vcs_info']['vcs']}+{origin['url']}@{origin['vcs_info']['commit_id']}"
    if url.scheme == "file":
        path = urllib.request.url2pathname(url.path)
        return path if os.path.exists(path) else UNKNOWN_SOURCE
    return url.geturl() or UNKNOWN_SOURCE


def advice(python: str, kernel_name: str) -> dict[str, object]:
    program = inspection.look(inspection.Request(kernel_name, command=(python,))).program
    installer, wanted = program.installer if program else "pip", source()
    line = install_trusted(python, installer, [wanted])
    steps = [line] if line else []
    new_kernel = None if line else f"{kernel_name}-tfwatch"
    if new_kernel:  # pip may not change the system's own Python
        name = shlex.quote(new_kernel)
        steps = [
            f"{command(python, '-m', 'venv', '--system-site-packages')} ~/.venvs/{name}",
            f"~/.venvs/{name}/bin/python -m pip install {shlex.quote(wanted)}",
            f"~/.venvs/{name}/bin/python -m ipykernel install --user --name {name}",
        ]
    return {
        "command": " && ".join(steps),
        "placeholder": UNKNOWN_SOURCE if wanted == UNKNOWN_SOURCE else None,
        "new_kernel": new_kernel,
    }
