"""Release what IPython and pyplot keep out of the user's sight, and never a user's variable."""

import ctypes
import gc
import re
import sys
from typing import Any

from jupyter_tfwatch.diagnose import words
from jupyter_tfwatch.holders.finding import is_users_name
from jupyter_tfwatch.kernel.hooking import modules
from jupyter_tfwatch.kernel.memory.roots import FIGURES_MODULE
from jupyter_tfwatch.probes.system import SYSTEM
from jupyter_tfwatch.record.value import Value

_LATEST_RESULTS = ("_", "__", "___")
_NUMBERED_RESULT = re.compile(r"_\d+")
_LAST_ERROR = ("last_exc", "last_type", "last_value", "last_traceback")


class Freed(Value):
    results: int
    had_traceback: bool
    figures: int
    bytes: int | None  # by how much the process shrank


def free(shell: Any) -> Freed:
    before = SYSTEM.own_usage()[0]
    results, had_traceback, figures = (
        _drop_results(shell),
        _drop_traceback(shell),
        _close_figures(shell),
    )
    shell.last_execution_result = None  # has the last cell's result, or its exception
    gc.collect()
    _return_to_the_system()
    after = SYSTEM.own_usage()[0]
    shrunk = max(0, before - after) if before and after else None
    return Freed(results, had_traceback, figures, shrunk)


def references(shell: Any) -> list[object]:
    """An object for each reference that `free` would drop, except those to figures."""
    namespace, ipythons = shell.user_ns, shell.user_ns_hidden
    names = [e for e in ipythons if e in _LATEST_RESULTS or _NUMBERED_RESULT.fullmatch(e)]
    return [
        *(ipythons[name] for name in names),
        *(ipythons[name] for name in names if namespace.get(name) is ipythons[name]),
        *(getattr(shell.displayhook, name) for name in _LATEST_RESULTS),
        *shell.history_manager.output_hist.values(),
        *(vars(sys).get(name) for name in _LAST_ERROR),
        getattr(shell.InteractiveTB, "tb", None),
        shell.last_execution_result,
    ]


def sentence(freed: Freed) -> str:
    released = [words.count(freed.results, "displayed result")] if freed.results else []
    released += ["the last traceback"] if freed.had_traceback else []
    released += [words.count(freed.figures, "open figure")] if freed.figures else []
    what = f"released {words.listing(released)}" if released else "found no hidden holder"
    amount = "" if freed.bytes is None else f" {words.size(freed.bytes)} went back to the system."
    return f"tfwatch {what}.{amount} Your variables are untouched."


def _drop_results(shell: Any) -> int:
    """`%reset -f out` overwrites a `_` of the user's, and misses IPython's second copy of it."""
    namespace, ipythons = shell.user_ns, shell.user_ns_hidden
    for name in [each for each in ipythons if _NUMBERED_RESULT.fullmatch(each)]:
        if namespace.get(name) is ipythons.pop(name):
            namespace.pop(name, None)
    for name in _LATEST_RESULTS:
        # All three copies must agree, or IPython takes the name for the user's from now on.
        setattr(shell.displayhook, name, "")
        if name in ipythons:
            if name in namespace and namespace[name] is ipythons[name]:
                namespace[name] = ""
            ipythons[name] = ""
    count = len(shell.history_manager.output_hist)
    shell.history_manager.output_hist.clear()
    return count


def _drop_traceback(shell: Any) -> bool:
    """Its frames are not cleared: the user may have kept the exception."""
    had_one = getattr(sys, "last_value", None) is not None
    for name in _LAST_ERROR:
        vars(sys).pop(name, None)
    shell.InteractiveTB.tb = None
    shell.InteractiveTB.pdb = None  # keeps frames after %debug, and is made again when needed
    return had_one


def _close_figures(shell: Any) -> int:
    """One that a variable names would stay in memory, and later `plt` calls would miss it."""
    if (registry := modules.contents(FIGURES_MODULE).get("Gcf")) is None:
        return 0
    named = {id(value) for name, value in list(shell.user_ns.items()) if is_users_name(name)}
    figures = [manager.canvas.figure for manager in registry.get_all_fig_managers()]
    unnamed = [each for each in figures if named.isdisjoint(map(id, (each, *each.axes)))]
    for figure in unnamed:
        registry.destroy_fig(figure)
    return len(unnamed)


def _return_to_the_system() -> None:
    """Allocators keep what is freed, where it still counts against the limit."""
    if arrow_pool := modules.contents("pyarrow").get("default_memory_pool"):
        arrow_pool().release_unused()
    if SYSTEM.has_procfs and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(ctypes.c_size_t(0))  # only glibc has it
