"""Look at what a kernel that did not start was made of. Reads files, and runs nothing."""

import ast
import contextlib
import glob
import os
import shutil
import sys
import time
from collections.abc import Iterator
from dataclasses import field, replace

from jupyter_tfwatch.probes import spare_names
from jupyter_tfwatch.probes.packages import requirements, undefined_symbols
from jupyter_tfwatch.record import errors
from jupyter_tfwatch.record.libraries import Unmet
from jupyter_tfwatch.record.modules import is_needed, runs_ipykernel
from jupyter_tfwatch.record.starts import KernelPackage, Program, Start, StartupFile
from jupyter_tfwatch.record.value import Value

# Jupyter puts its own interpreter in the place of these.
_SERVERS_PYTHON = ("python", "python3", f"python3.{sys.version_info.minor}")
_EXITS = {"exit", "quit", "sys.exit", "os._exit", "os.abort", "SystemExit"}
_SEARCH_PATHS = (
    *("PYTHONPATH", "PYTHONHOME", "PYTHONSTARTUP", "PYTHONUSERBASE", "PYTHONNOUSERSITE"),
    *("PYTHONSAFEPATH", "IPYTHONDIR", "LD_LIBRARY_PATH"),
)
_MOST_FILES = 30
_LONGEST_FILE = 200_000


class Request(Value):
    """What the server was asked to start."""

    kernel_name: str
    spec_file: str = ""
    command: tuple[str, ...] = ()
    cwd: str = ""
    variables: dict[str, str] = field(default_factory=dict, repr=False)  # may hold secrets
    notebook: str | None = None
    runtime_dir: str = ""
    error: str = ""
    error_file: str = ""
    by_gateway: bool = False


def look(request: Request) -> Start:
    if request.by_gateway:
        return Start(time.time(), request.kernel_name, by_gateway=True)
    program, neighbours, files = None, [], []
    version, unmet, packages = "", list[Unmet](), list[KernelPackage]()
    with errors.logged(OSError, ValueError):
        program = _program(request) if request.command else None
        neighbours = sorted(_neighbours(request))[:_MOST_FILES]
        if any("ipykernel" in word for word in request.command):
            files = list(map(_startup_file, startup_paths(request)[:_MOST_FILES]))
        if program and not program.is_script and runs_ipykernel(request.command):
            version, installed = _installed(request, os.path.dirname(os.path.dirname(program.path)))
            needed = installed.beneath(["ipykernel"])
            unmet = [each for each in installed.unmet(needed) if each.found][:_MOST_FILES]
            packages = list(_packages(installed, needed))
    return Start(
        time.time(),
        request.kernel_name,
        request.spec_file,
        request.command,
        program,
        server_python=sys.executable,
        spec_is_servers=request.spec_file.startswith(os.path.join(sys.prefix, "share", "")),
        runtime_dir=request.runtime_dir,
        neighbours=tuple(neighbours),
        startup_files=tuple(files),
        error=request.error,
        error_file=request.error_file,
        cwd=request.cwd,
        variables={name: request.variables.get(name, "") for name in _SEARCH_PATHS},
        taken=spare_names.taken([*neighbours, *(each.path for each in files)]),
        python_version=version,
        unmet=tuple(unmet),
        packages=tuple(packages),
    )


def with_lacking_library(start: Start, printed: bytes) -> Start:
    with errors.logged(Exception):  # the files may hold anything
        if start.program:
            prefix = os.path.dirname(os.path.dirname(start.program.path))
            folders = start.variables.get("LD_LIBRARY_PATH", "")
            text = printed.decode(errors="replace")
            return replace(start, lacking=undefined_symbols.find(text, folders, prefix))
    return start


def _head(path: str) -> bytes:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return b""
    with open(path, "rb") as file:
        return file.read(_LONGEST_FILE)


def _program(request: Request) -> Program:
    word = os.path.expanduser(request.command[0]).replace("{prefix}", sys.prefix)
    word = word.replace("{resource_dir}", os.path.dirname(request.spec_file))
    if word in _SERVERS_PYTHON:
        path = sys.executable
    elif os.path.dirname(word):
        path = os.path.join(request.cwd, word)
    elif not (path := shutil.which(word, path=request.variables.get("PATH")) or ""):
        return Program(word, "missing")
    if not os.path.exists(path):
        is_link = os.path.islink(path)
        return (
            Program(path, "dangling", os.path.realpath(path))
            if is_link
            else Program(path, "missing")
        )
    if os.path.isdir(path):
        return Program(path, "folder")
    if not os.access(path, os.X_OK):
        return Program(path, "not-executable")
    first_line = _head(path).partition(b"\n")[0]
    if first_line.startswith(b"#!"):
        runner = os.fsdecode(first_line[2:]).strip(" \t").partition(" ")[0]
        return Program(path, needs="" if os.path.exists(runner) else runner, is_script=True)
    prefix = os.path.dirname(os.path.dirname(path))
    is_listed = _is_installed(prefix, "ipykernel-*.dist-info")
    return Program(path, installer=_installer(prefix), lists_ipykernel=is_listed)


def _has(prefix: str, pattern: str) -> bool:
    return bool(glob.glob(os.path.join(glob.escape(prefix), pattern)))


def _is_installed(prefix: str, name: str) -> bool:
    return any(_has(prefix, f"{each}/site-packages/{name}") for each in ("lib/*", "Lib"))


def _installer(prefix: str) -> str:
    settings = _head(os.path.join(prefix, "pyvenv.cfg"))
    if not settings:
        return "system" if _has(prefix, "lib/python3*/EXTERNALLY-MANAGED") else "pip"
    if _is_installed(prefix, "pip"):
        return "pip"
    return "uv" if b"\nuv = " in settings else "ensurepip"


def _packages(installed: requirements.Installed, names: list[str]) -> Iterator[KernelPackage]:
    for name in names:
        if version := installed.version(name):
            origin, later = installed.origin(name), installed.change(name, ">")
            yield KernelPackage(name, version, origin, later, installed.is_damaged(name))


def _installed(request: Request, prefix: str) -> tuple[str, requirements.Installed]:
    """With Python's version. What is not found may lie in a folder that is not known here."""
    pattern = os.path.join(glob.escape(prefix), "lib", "python3.*", "site-packages")
    sites = set(map(os.path.realpath, glob.glob(pattern)))
    if len(sites) != 1:
        return "", requirements.Installed([])
    (site,) = sites
    name, variables = os.path.basename(os.path.dirname(site)), request.variables
    settings = _head(os.path.join(prefix, "pyvenv.cfg"))
    is_isolated = b"system-site-packages = false" in settings
    has_users = not (is_isolated or variables.get("PYTHONNOUSERSITE") or "-s" in request.command)
    base = os.path.expanduser(variables.get("PYTHONUSERBASE") or "~/.local")
    users = [os.path.join(base, "lib", name, "site-packages")] if has_users else []
    folders = [site, *users] if settings else [*users, site]  # a virtual environment's own is first
    installed = requirements.Installed([*_python_path(request), *folders], name)
    return name.removeprefix("python"), installed


def _python_path(request: Request) -> list[str]:
    given = request.variables.get("PYTHONPATH", "").split(os.pathsep)
    return [os.path.join(request.cwd, each) for each in given if each]


def _neighbours(request: Request) -> Iterator[str]:
    for folder in {request.cwd, *_python_path(request)}:
        # As `pip install --target` makes one.
        is_library = folder.endswith("-packages") or _has(folder, "*.dist-info")
        is_skipped = not os.path.isdir(folder) or (is_library and folder != request.cwd)
        for name in () if is_skipped else os.listdir(folder):
            path = os.path.join(folder, name)
            if is_needed(name.removesuffix(".py")) and (
                name.endswith(".py") or os.path.exists(os.path.join(path, "__init__.py"))
            ):
                yield path


def startup_paths(request: Request) -> list[str]:
    """In the order in which they run."""
    home = os.path.expanduser(request.variables.get("IPYTHONDIR") or "~/.ipython")
    chosen = [each.partition("=")[2] for each in request.command if each.startswith("--profile=")]
    profile = os.path.join(home, f"profile_{chosen[-1] if chosen else 'default'}")
    scripts = sorted(glob.glob(os.path.join(glob.escape(profile), "startup", "*.*py")))
    found = [
        *(os.path.join(each, "sitecustomize.py") for each in _python_path(request)),
        *(
            os.path.join(folder, name)
            for name in ("ipython_config.py", "ipython_kernel_config.py")
            for folder in ("/etc/ipython", profile, request.cwd)
        ),
        request.variables.get("PYTHONSTARTUP", ""),
        *(each for each in scripts if not each.endswith("-tfwatch-autoload.py")),
    ]
    return list(filter(os.path.isfile, found))


def _startup_file(path: str) -> StartupFile:
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):  # .ipy is not Python
        return StartupFile(path, min(_exit_lines(ast.parse(_head(path))), default=None))
    return StartupFile(path)


def _exit_lines(node: ast.AST) -> Iterator[int]:
    if isinstance(node, ast.Call) and ast.unparse(node.func) in _EXITS:
        yield node.lineno
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from _exit_lines(child)
