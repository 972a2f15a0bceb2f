"""The user's own functions, compiled by Numba or Cython so that no index is checked."""

import ast
from collections.abc import Iterable

from jupyter_tfwatch.diagnose import thresholds, words
from jupyter_tfwatch.diagnose.fixes.crashes.crash import Crash
from jupyter_tfwatch.diagnose.fixes.crashes.rows import MEMORY_FAULTS, Answer, Row
from jupyter_tfwatch.diagnose.model import Effect, Remedy
from jupyter_tfwatch.diagnose.source import compilers, settings, syntax
from jupyter_tfwatch.diagnose.source.compilers import Jitted
from jupyter_tfwatch.diagnose.source.editing import CannotEdit, Change
from jupyter_tfwatch.diagnose.source.tree import Unit
from jupyter_tfwatch.record import ownership

_MOST_NAMED = 3
_OLDER = "A write past the end of an array does its damage quietly, and a later line finds it."
_FOR_ALL = (
    "set the environment variable NUMBA_BOUNDSCHECK=1 before Numba is imported (code that "
    "`cache=True` has saved keeps running unchecked)"
)
_IN_A_CYTHON_CELL = "it crashed in the code of a %%cython cell"
_BY_NUMBA = "compiled by Numba, which does not check indices."
_THEN = "A wrong index then raises IndexError instead of crashing."


def _names(nodes: Iterable[ast.AST]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(syntax.last_name, nodes))))


def _called_so_far(crash: Crash) -> list[ast.AST]:
    """The latest call of each name, the latest cell's first."""
    called = [call.func for call in crash.code.nodes[::-1] if isinstance(call, ast.Call)]
    latest = {syntax.last_name(each): each for each in called[::-1]}
    return [each for each in called if latest[syntax.last_name(each)] is each]


def _numba(crash: Crash) -> Answer | None:
    if not crash.has_loaded("numba"):
        return None
    innermost = crash.frames[: thresholds.COMPILED_FRAMES]
    # Code that was compiled in memory belongs to no file.
    is_inside = any(not each.path for each in innermost) and not crash.is_in("_ctypes")
    is_inside = is_inside and crash.cause != "heap-corruption"
    if not (is_inside or crash.is_aftermath):
        return None
    reached = compilers.by_numba(crash.code, crash.nodes if is_inside else _called_so_far(crash))
    if not reached:
        return _numba_elsewhere(crash) if is_inside else None
    unchecked = [
        each
        for each in reached
        if each.indexes(writing=not is_inside)
        and not settings.flag(crash.code, each.compiler, "boundscheck")
    ]
    if not unchecked:
        return None
    names = list(dict.fromkeys(each.name for each in unchecked))[:_MOST_NAMED]
    options = "`boundscheck=True`"
    if any(settings.flag(crash.code, each.compiler, "parallel") for each in unchecked):
        options += ", and for one run `parallel=False`,"
    title = (
        f"Put {options} in the decorator of {words.listing(names)}, as in "
        f"`@njit(boundscheck=True)`. {_THEN}"
    )
    fix = crash.remedy(title, Effect.SAME, _check_in_numba, unchecked)
    who = " or ".join(names)
    if is_inside:
        return Answer(f"It crashed in {who}, code {_BY_NUMBA}", (fix,))
    why = f"{who} may have written outside an array: Numba does not check indices."
    return Answer(why, (fix,), (_OLDER,), blames_earlier_code=True)


def _check_in_numba(change: Change, crash: Crash, functions: list[Jitted]) -> None:
    for compiler in dict.fromkeys(each.compiler for each in functions):
        if not isinstance(compiler, ast.Call):
            change.append(compiler, "(boundscheck=True)")
            continue
        if crash.code.refers_to(compiler.func, "numba", "vectorize", "guvectorize"):
            raise CannotEdit  # some versions of Numba drop an error that is raised there
        change.set_keyword(compiler, "boundscheck", "True")
        if settings.flag(crash.code, compiler, "parallel"):  # its threads drop the error too
            change.set_keyword(compiler, "parallel", "False")


def _numba_elsewhere(crash: Crash) -> Answer | None:
    """The function was defined in a file, or in a library."""
    dispatchers = {each.name for each in crash.operands if each.form.package == "numba"}
    name = next((each for each in _names(crash.nodes) if each in dispatchers), None)
    others = any(map(crash.has_loaded, ("jax", "tensorflow", "torch", "jpype")))
    if name is None and others:
        return None  # these also compile code in memory
    who = f"{name}, code" if name else "code"
    fix = Remedy(f"Compile it with `boundscheck=True`, or {_FOR_ALL}. {_THEN}", Effect.SAME)
    return Answer(f"It crashed in {who} {_BY_NUMBA}", (fix,))


def _check_in_cython(change: Change, _: Crash, cell: Unit) -> None:
    compilers.check_indices_in(change, cell)


def _cython(crash: Crash) -> Answer | None:
    is_inside = crash.library.startswith("_cython_magic_") and crash.cause != "heap-corruption"
    if not (is_inside or crash.is_aftermath):
        return _cython_elsewhere(crash)
    defined = compilers.cython_cells(crash.code)
    for name in _names(crash.nodes if is_inside else _called_so_far(crash)):
        if name in defined and (setting := compilers.unchecked_in(defined[name])):
            title = (
                f"Change `{setting}` to `{setting.replace('False', 'True')}` in the cell "
                f"that defines {name}. {_THEN}"
            )
            fix = crash.remedy(title, Effect.SAME, _check_in_cython, defined[name])
            if is_inside:
                why = f"It crashed in {name}, Cython code that does not check indices."
                return Answer(why, (fix,), clause=_IN_A_CYTHON_CELL)
            why = f"{name} may have written outside an array: its Cython code checks no indices."
            return Answer(why, (fix,), (_OLDER,), blames_earlier_code=True)
    if not is_inside:
        return None
    advice = (
        "Check the pointers and C arrays in that cell: Cython never checks an index into those. "
        "It does check one into a typed memoryview, such as `double[:]`."
    )
    why = "An index into a pointer or a C array is probably out of range."
    return Answer(why, (advice,), clause=_IN_A_CYTHON_CELL)


def _cython_elsewhere(crash: Crash) -> Answer | None:
    """An extension that the user built, and so can build again."""
    if not crash.native or crash.native.package or ".cpython-" not in crash.library:
        return None
    paths = (each.path for each in crash.frames if crash.library in each.path)
    if not all(ownership.is_users(each, crash.facts.header.library_roots) for each in paths):
        return None
    in_cython = any("__pyx_" in each.symbol for each in crash.frames)
    in_cython |= any(each.form.type == "cython_function_or_method" for each in crash.operands)
    in_cython |= settings.uses(crash.code, "pyximport", "cythonize")
    in_cython |= settings.has_magic(crash.code, "cythonize")
    in_cython |= settings.has_string(crash.code, r"(?s).*\bcythonize\b.*")  # in a command
    if not in_cython:
        return None
    module = crash.library.partition(".")[0]
    fix = (
        f"Build {module} with `boundscheck=True`, and remove any `@cython.boundscheck(False)`. A "
        "wrong index into an array then raises IndexError. One into a pointer is never checked."
    )
    why = f"It crashed in {module}, an extension compiled by Cython, which may not check indices."
    return Answer(why, (Remedy(fix, Effect.SAME),))


ROWS = (Row("numba-indices", MEMORY_FAULTS, _numba), Row("cython-indices", MEMORY_FAULTS, _cython))
