"""Where the walk starts from inside: the user's variables, and what is kept out of their sight."""

import contextlib
import dataclasses
import inspect
import itertools
import sys
import time
import traceback
from collections.abc import Collection, Iterator, Mapping
from types import FrameType, MethodType
from typing import Any

from jupyter_tfwatch.holders import calls, finding, starting_points, unnamed
from jupyter_tfwatch.holders.finding import Root
from jupyter_tfwatch.kernel.hooking import modules
from jupyter_tfwatch.kernel.memory import classes, outliers
from jupyter_tfwatch.kernel.memory.objects import LiveHeap
from jupyter_tfwatch.launch.handover import Layout
from jupyter_tfwatch.record import ownership
from jupyter_tfwatch.record.holdings import FIGURES, OUT, TRACEBACK, Call, Calls, Holding
from jupyter_tfwatch.record.schema import Frame

FIGURES_MODULE = "matplotlib._pylab_helpers"

_MOST_VARIABLES, _MOST_SEARCHED = 400, 150_000
_SMALL_ITEMS, _SHORT_TEXT = 8, 10_000
_OWN_REFERENCES = 3  # the frame's, a variable's and the argument of getrefcount
_MOST_RESULTS = 1000  # as many as IPython keeps by default
_MEMBERS_BUDGET_S = 0.002

Step = tuple[FrameType, Frame]  # a frame of a traceback, and where it stood


def is_vast(namespace: Mapping[str, Any]) -> bool:
    return bool(starting_points.middle(len(_plain(namespace)), _MOST_VARIABLES))


def _plain(namespace: Any) -> Any:
    """IPython can be given any mapping, and a subclass of dict may override anything."""
    return dict.items(namespace) if issubclass(type(namespace), dict) else {}.items()


def variables(namespace: Any, likely: Collection[str], search: bool = False) -> Iterator[Root]:
    """Of a vast namespace: the oldest, the newest, the `likely`, and with `search` the unusual."""
    pairs = _plain(namespace)
    if middle := starting_points.middle(len(pairs), _MOST_VARIABLES):
        named = list(itertools.islice(pairs, middle.start))
        named += [(name, dict.get(namespace, name)) for name in (*likely, "_")]
        if search:
            named += _unusual(namespace, middle)
        named += list(itertools.islice(reversed(pairs), middle.start))[::-1]
    else:
        named = list(pairs)
    large = {name: value for name, value in named if type(name) is str and not _is_tiny(value)}
    yield from starting_points.of_globals(large, lambda last: not _is_ipythons(last, namespace))


def _is_ipythons(underscore: object, namespace: Any) -> bool:
    """IPython keeps a second copy of each name that it binds itself."""
    get_ipython = value_of(namespace, "get_ipython")
    shell = classes.attributes(get_ipython.__self__) if type(get_ipython) is MethodType else {}
    return value_of(shell.get("user_ns_hidden"), "_") is underscore


def displayed(namespace: Any) -> Iterator[object]:
    """The results in `Out` that may hold something, newest first."""
    results = value_of(namespace, starting_points.RESULTS)
    newest = reversed(results.values()) if type(results) is dict else ()
    return itertools.filterfalse(_is_tiny, list(itertools.islice(newest, _MOST_RESULTS)))


def _unusual(namespace: dict[str, Any], middle: range) -> list[tuple[str, Any]]:
    first, last = middle.start, min(middle.stop, _MOST_SEARCHED)
    values = list(itertools.islice(dict.values(namespace), first, last))
    pairs = iter(dict.items(namespace))
    found: list[tuple[str, Any]] = []
    passed = -first
    with contextlib.suppress(RuntimeError):  # another thread has added a variable meanwhile
        for position in sorted(outliers.positions(values)):
            found += itertools.islice(pairs, position - passed, position - passed + 1)
            passed = position + 1
    return found


def _is_tiny(value: Any, may_nest: bool = True) -> bool:
    """A quick way past most variables, which leaves the walk's time to the others."""
    kind = type(value)
    if kind is int or kind is float or kind is bool or value is None:
        return True
    if kind is str:
        return len(value) < _SHORT_TEXT
    if may_nest and (kind is list or kind is tuple) and len(value) <= _SMALL_ITEMS:
        return all(_is_tiny(each, may_nest=False) for each in value)
    return False


def value_of(namespace: Any, name: str) -> object | None:
    return dict.get(namespace, name) if issubclass(type(namespace), dict) else None


def open_figures() -> object | None:
    registry = modules.contents(FIGURES_MODULE).get("Gcf")
    return None if registry is None else registry.figs


def hidden(namespace: Mapping[str, Any], with_traceback: bool = True) -> Iterator[Root]:
    if (results := value_of(namespace, starting_points.RESULTS)) is not None:
        yield Root(OUT, results, is_hidden=True, results=list(displayed(namespace)))
    if (figures := open_figures()) is not None:
        yield Root(FIGURES, figures, is_hidden=True)
    if with_traceback and (error := getattr(sys, "last_value", None)) is not None:
        yield Root(TRACEBACK, error, is_hidden=True)


def with_members(holding: Holding, library_roots: tuple[str, ...]) -> Holding:
    """A traceback is told by the names of the large variables in its frames."""
    if not (holding.is_hidden and holding.name == TRACEBACK):
        return holding
    frames = [each for each, _ in traceback.walk_tb(getattr(sys, "last_traceback", None))]
    starts = local_variables(frames[::-1], library_roots)
    ram, _ = finding.find(LiveHeap(library_roots), starts, _MEMBERS_BUDGET_S, None)
    large = [each.name for each in ram if each.bytes > holding.bytes / 10]
    return dataclasses.replace(holding, members=tuple(large))


def local_variables(frames: list[FrameType], library_roots: tuple[str, ...]) -> Iterator[Root]:
    """`frames` are innermost first."""
    is_users = [ownership.is_users(each.f_code.co_filename, library_roots) for each in frames]
    for frame in (frames[depth] for depth in starting_points.users_depths(is_users)):
        yield from starting_points.of_locals(_locals_of(frame), frame.f_code.co_name)


def in_libraries(frames: list[FrameType], library_roots: tuple[str, ...]) -> Iterator[Root]:
    """What those beneath the user's outermost frame hold. `frames` are innermost first."""
    frames = [each for each in frames if not ownership.is_ours(each.f_code.co_filename)]
    is_users = [ownership.is_users(each.f_code.co_filename, library_roots) for each in frames]
    heap, functions = LiveHeap(library_roots), [each.f_code.co_name for each in frames]
    for depth in starting_points.library_depths(is_users):
        frame, function = frames[depth], unnamed.known_as(functions, depth)
        if type(module := value_of(frame.f_globals, "__name__")) is str:
            yield from unnamed.of_library(heap, _locals_of(frame).values(), module, function)


def _locals_of(frame: FrameType) -> dict[str, object]:
    """Of a function. The body of a class may have a mapping of the user's own."""
    code = frame.f_code
    if not code.co_flags & inspect.CO_OPTIMIZED:
        return {}
    view = frame.f_locals
    names = (*code.co_varnames, *code.co_cellvars, *code.co_freevars)
    found = {name: view[name] for name in names if name in view and name.isidentifier()}
    # Until Python 3.13 this is a copy that the frame keeps, and it would outlive a `del`.
    # It stays where the program or a debugger is using it too.
    if type(view) is dict and sys.getrefcount(view) == _OWN_REFERENCES and frame.f_trace is None:
        for name in names:
            view.pop(name, None)
    return found


def calls_of(
    steps: list[Step], library_roots: tuple[str, ...], layout: Layout | None = None
) -> Calls:
    """The exception has emptied the evaluation stacks, so only the variables can be told."""
    steps = [each for each in steps if not ownership.is_ours(each[1].file)]
    users = [n for n, each in enumerate(steps) if ownership.is_users(each[1].file, library_roots)]
    if not users:
        return Calls(time.time())
    heap, found = LiveHeap(library_roots), []
    beneath = calls.chosen_frames(users[0])
    for position in [*beneath, *users[: 1 + calls.MOST_CALLERS]]:
        frame, place = steps[position]
        code, own = frame.f_code, _locals_of(frame)
        if position in beneath:
            operands = calls.of_library(heap, own)
        else:
            values = ((name, value_of(frame.f_globals, name)) for name in code.co_names)
            named = {name: value for name, value in values if value is not None}
            operands = calls.of_user(heap, named | own, frozenset(code.co_names), ())
        found.append(Call(place.file, place.line, place.function, operands, place.span))
    count = len(beneath) + 1
    look = Calls(time.time(), tuple(found[:count]), callers=tuple(found[count:]) or None)
    if not (layout and heap.tables):
        return look
    try:
        from jupyter_tfwatch.kernel.memory import columns

        return columns.added(look, heap.tables, steps[users[0]][0].f_code, layout)
    except (OSError, MemoryError):  # it may be short of descriptors or of memory
        return look
