"""Whether a crash came during an import, and whose code was being loaded."""

import ast
import itertools
import re
import shlex

from jupyter_tfwatch.diagnose import words
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.diagnose.model import Place
from jupyter_tfwatch.diagnose.source import tree
from jupyter_tfwatch.record import ownership
from jupyter_tfwatch.record.libraries import (
    CodeFile,
    Distribution,
    Libraries,
    Replaced,
    Replacements,
)
from jupyter_tfwatch.record.schema import Capture, Environment
from jupyter_tfwatch.record.value import Value

_IMPORT_SYSTEM = "<frozen importlib._bootstrap"
_EXTENSION = re.compile(r"\.(cpython-[\w-]+|abi3)\.so$")
_LIBRARY = re.compile(r"\.so(\.[\d.]+)?$")


class Import(Value):
    native: tuple[CodeFile, ...]  # of packages or the user, above the interpreter; innermost first
    chain: tuple[Distribution, ...]  # from the one that crashed, out to the one that the user named
    own_extension: CodeFile | None  # what crashed was built by the user, and is not installed
    statement: str | None  # the user's own; None where a call made the import
    module: str | None  # the outermost one that was being imported
    caller: str | None  # the package whose function made the import
    loading: tuple[CodeFile, ...] = ()  # the Python files that had not finished, innermost first

    @property
    def alone(self) -> str | None:
        """Code that makes the same import, and does nothing else."""
        return self.statement or (self.module and f"import {self.module}")


def libraries_of(facts: Facts) -> Libraries:
    return facts.record.last(Libraries) or Libraries()


def replacements(facts: Facts) -> tuple[Replaced, ...]:
    if found := facts.record.last(Replacements):
        return found.packages
    loaded = (facts.record.last(Environment) or Environment()).packages
    on_disk = libraries_of(facts).replaced
    return tuple(Replaced(0, name, loaded.get(name, "?"), on_disk[name]) for name in on_disk)


def _packages_above(facts: Facts, stack: tuple[Place, ...]) -> list[str]:
    """One for each file between the crash and the user's innermost line, innermost first."""
    installed = {words.slashed(each.path): each for each in libraries_of(facts).files}
    above = itertools.takewhile(lambda each: not each.users, stack)
    files = [*native_files(facts), *(installed[e.file] for e in above if e.file in installed)]
    return [each.packages[0] for each in files if each.packages]


def packages_at_work(facts: Facts) -> list[str]:
    """Those whose code lies between the user's innermost line and the crash, innermost first."""
    return list(dict.fromkeys(_packages_above(facts, _stack(facts))))


def package_called(facts: Facts) -> str | None:
    """By the user's innermost line, in the thread that crashed."""
    if not any(each.users for each in facts.crashed_thread):
        return None
    return next(reversed(_packages_above(facts, facts.crashed_thread)), None)


def packages_around(facts: Facts) -> list[str]:
    """Those whose code lies between two of the user's lines, innermost first."""
    installed = {words.slashed(each.path): each for each in libraries_of(facts).files}
    stack = _stack(facts)
    own = [n for n, each in enumerate(stack) if each.users] or [0]
    files = (installed[e.file] for e in stack[own[0] : own[-1]] if e.file in installed)
    return list(dict.fromkeys(each.packages[0] for each in files if each.packages))


def python_of(facts: Facts) -> str:
    """For a command: the `python` of a terminal is often not the kernel's."""
    environment = facts.record.last(Environment)
    return quoted(facts, (environment and environment.python) or "python")


def quoted(facts: Facts, word: str) -> str:
    if facts.on_windows:  # cmd takes no single quotes
        return f'"{word}"' if " " in word else word
    return shlex.quote(word)


def native_files(facts: Facts) -> list[CodeFile]:
    """The libraries between the fault and the innermost Python code."""
    fault = facts.end.fault
    if fault is None:
        return []
    above = itertools.takewhile(lambda each: "PyEval_EvalFrame" not in each.symbol, fault.frames)
    paths = [each.path for each in above if not ownership.is_ours(each.path)]
    if fault.signal == "SIGBUS" and fault.mapping and _LIBRARY.search(fault.mapping):
        paths.insert(0, fault.mapping)  # the loader only read it
    known = {each.path: each for each in libraries_of(facts).files}
    return [known[path] for path in dict.fromkeys(paths) if path in known]


def _stack(facts: Facts) -> tuple[Place, ...]:
    """Imports nest so deeply that the user's line may be cut off, and then `facts` has none."""
    capture = facts.record.last(Capture)
    if capture and not capture.faulting:  # a native thread, which the import may have started
        return facts.places.of(capture.cell_thread)
    return facts.crashed_thread


def statement_at(facts: Facts, place: Place | None) -> str | None:
    statement = facts.code.statement_at(place)
    if statement is None or not (above := tree.parent(statement)):
        return None
    # `import a; import b` is one line.
    found = [e for e in ast.iter_child_nodes(above) if tree.start(e)[0] == statement.lineno]
    imports = [
        ast.unparse(each)
        for each in found
        if isinstance(each, ast.Import) or (isinstance(each, ast.ImportFrom) and not each.level)
    ]
    return "; ".join(imports) or None


def crashed_import(facts: Facts) -> Import | None:
    libraries = libraries_of(facts)
    installed = {words.slashed(each.path): each for each in libraries.files if each.packages}
    stack = _stack(facts)
    # Only what lies above the user's innermost line: a module of theirs is ordinary code.
    above = list(itertools.takewhile(lambda each: each.file in installed or not each.users, stack))
    importing = [n for n, each in enumerate(above) if (each.file or "").startswith(_IMPORT_SYSTEM)]
    if not importing:
        return None
    roots = facts.header.library_roots
    native = [
        each
        for each in native_files(facts)
        if each.packages or (_EXTENSION.search(each.path) and ownership.is_users(each.path, roots))
    ]
    loading = [installed[each.file] for each in above[: importing[-1]] if each.file in installed]
    calling = [installed[each.file] for each in above[importing[-1] :] if each.file in installed]
    names = [each.packages[0] for each in (*native, *loading) if each.packages]
    if not _is_the_importing_thread(facts, native, loading):
        return None
    known = {each.name: each for each in libraries.distributions}
    route = list(dict.fromkeys(names))
    if route[-1:] != names[-1:]:  # the outermost was come to again, through another
        route = [route[0], *(each for each in route[1:] if each != names[-1]), names[-1]]
    users_line = stack[len(above)] if len(above) < len(stack) else facts.location
    return Import(
        tuple(native),
        tuple(known[name] for name in route if name in known),
        native[-1] if native and not native[-1].packages else None,
        None if calling else statement_at(facts, users_line),
        next((each.module for each in (*native, *loading)[::-1] if each.module), None),
        calling[-1].packages[0] if calling else None,
        tuple(loading),
    )


def _is_the_importing_thread(facts: Facts, native: list[CodeFile], loading: list[CodeFile]) -> bool:
    """Or a native one of a package that is being imported. Any other crashed on its own."""
    capture = facts.record.last(Capture)
    if capture is None or capture.faulting:
        return True
    names = {name for each in loading for name in each.packages}
    return any(names.intersection(each.packages) for each in native)
