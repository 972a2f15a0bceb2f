"""From the program's variables to the few names that hold its memory."""

import itertools
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from jupyter_tfwatch.holders.forms import form_of
from jupyter_tfwatch.holders.heap import SAMPLED_ITEMS, Heap, Ref
from jupyter_tfwatch.holders.kinds import Kind
from jupyter_tfwatch.holders.sizing import IMPOSSIBLE_BYTES, Residence, Size, Walk
from jupyter_tfwatch.record.holdings import Form, Holding
from jupyter_tfwatch.record.value import Value

SMALLEST_BYTES = 2**20
MOST_HOLDERS = 12
UNREAD = Form("object")

# IPython's own names. `_`, `_7` and the like only repeat what `Out` holds.
_NOT_THE_USERS = re.compile(r"_+\d*|_i+\d*|_[iod]h|In|Out|__\w+__|exit|quit|get_ipython")
_DEEPEST_NAME = 3
_MOST_ATTRIBUTES = 60
_LEAVES = ("text", "bytes", "number", "array", "tensor", "ignored")
_TELLING = ("graph", "opaque", "history", "cache", "figure", "tensor", "table", "layer", "module")
_TURNS = 3  # no one variable gets more than this share of the time that is left
_LEAST_TURN_S = 0.0002
_SHARE_FOR_RESULTS = 0.3  # of the time


class Root(Value):
    name: str
    ref: Ref
    function: str | None = None
    is_hidden: bool = False
    results: Sequence[Ref] = ()  # of `Out`: all that it keeps, newest first
    is_pending: bool | None = None  # these two are as in Holding
    library: str | None = None
    may_borrow: bool = False  # a container whose items may belong to a variable


def is_users_name(name: str) -> bool:
    return name.isidentifier() and not _NOT_THE_USERS.fullmatch(name)


def find(
    heap: Heap, roots: Iterable[Root], budget_s: float, residence: Residence | None
) -> tuple[tuple[Holding, ...], tuple[Holding, ...]]:
    """The holders of RAM and of GPU memory, largest first. What several share goes to the first."""
    start, roots, displayed = time.thread_time(), list(roots), Walk(heap, None)
    results = [each for root in roots for each in root.results]
    saw_all_results = displayed.visit(results, start + _SHARE_FOR_RESULTS * budget_s)
    end = time.thread_time() + budget_s
    walk = Walk(heap, residence, displayed if results else None)
    named = [each for root in roots for each in _opened(heap, root, end)]
    ordered = sorted(named, key=lambda root: (_is_last_resort(root), _precedence(heap, root)))
    sizes = []
    for position, root in enumerate(ordered):
        now = time.thread_time()
        if now > end + budget_s / _TURNS:
            break
        turn_s = max(_LEAST_TURN_S, (end - now) / min(_TURNS, len(ordered) - position))
        size = walk.size([root.ref], now + turn_s)
        if size.total >= IMPOSSIBLE_BYTES:
            continue
        may_hold_more = size.families & {"opaque", "graph"} and not root.library
        # The watcher cannot read polars, and a small table can make a join very large.
        is_needed = size.families == {"polars"} and not root.library
        if size.total >= SMALLEST_BYTES or may_hold_more or is_needed:
            sizes.append((root, size))
    sizes.sort(key=lambda pair: -pair[1].total)
    del sizes[2 * MOST_HOLDERS :]
    found = [(root, _holding(heap, root, size, saw_all_results), size) for root, size in sizes]
    # A long list is sized from a sample, so the walk cannot tell that `parts[5:90]` is part of it.
    sampled = {
        each.form.item_type
        for root, each, _ in found
        if not root.may_borrow and (each.form.items or 0) > SAMPLED_ITEMS
    }
    holdings = [
        (each, size)
        for root, each, size in found
        if not (root.may_borrow and each.form.item_type in sampled)
    ]
    ram = [each for each, size in holdings if size.ram >= SMALLEST_BYTES or not size.gpu]
    gpu = [replace(each, bytes=int(size.gpu)) for each, size in holdings if size.gpu]
    return _largest(ram), _largest(gpu)


def _largest(holdings: list[Holding]) -> tuple[Holding, ...]:
    return tuple(sorted(holdings, key=lambda each: -each.bytes)[:MOST_HOLDERS])


def _is_last_resort(root: Root) -> tuple[bool, ...]:
    return bool(root.library), bool(root.is_pending), root.is_hidden, root.name == "_"


def _precedence(heap: Heap, root: Root) -> tuple[bool, bool]:
    """An array that has a name is known by it, and not by a view or a model that refers to it."""
    try:
        kind = heap.kind(root.ref)
        if kind.family not in _LEAVES:
            return kind.family in ("figure", "axes"), True
        part = heap.part(root.ref, kind) if kind.family in ("array", "tensor") else None
    except heap.failures:
        return True, True
    return False, bool(part and (part.children or part.graph))


def _opened(heap: Heap, root: Root, end: float) -> list[Root]:
    """What has no time or no room for a name of its own is counted with its variable."""
    if root.is_pending or root.library or time.thread_time() > end:
        return [root]
    found = list(itertools.islice(_with_attributes(heap, root, set()), _MOST_ATTRIBUTES * 2))
    return found if not found or found[-1] is root else [*found, root]


def _with_attributes(heap: Heap, root: Root, above: set[int]) -> Iterator[Root]:
    """An object of the user's own class is told by its attributes: `store.tables`."""
    try:
        kind = heap.kind(root.ref)
        may_open = len(above) < _DEEPEST_NAME and heap.key(root.ref) not in above
        attributes = list(_named_parts(heap, root.ref, kind).items()) if may_open else []
    except heap.failures:
        return
    for name, ref in attributes[:_MOST_ATTRIBUTES]:
        if name.isidentifier():
            inner = replace(root, name=f"{root.name}.{name}", ref=ref)
            yield from _with_attributes(heap, inner, above | {heap.key(root.ref)})
    if kind.family not in ("ignored", "number"):
        yield root


def _named_parts(heap: Heap, ref: Ref, kind: Kind) -> dict[str, Ref]:
    if kind.family == "ignored":  # a class, among others. Its methods hold nothing, as a rule.
        return {
            name: each
            for name, each in heap.class_attributes(ref).items()
            if not name.startswith("__") and heap.kind(each).family != "function"
        }
    attributes = heap.attributes(ref) if kind.is_users else {}
    # A library's base class has private attributes of its own.
    return {
        name: each for name, each in attributes.items() if kind.is_plain or not name.startswith("_")
    }


def _holding(heap: Heap, root: Root, size: Size, saw_all_results: bool) -> Holding:
    try:
        form = form_of(heap, root.ref)
    except heap.failures:
        form = UNREAD
    is_in_out = not root.is_hidden and size.displayed > size.total / 2
    return Holding(
        root.name,
        int(size.ram),
        form,
        root.function,
        root.is_hidden,
        int(size.graph),
        tuple(each for each in _TELLING if each in size.families),
        is_cut=size.is_cut,
        address=heap.key(root.ref),
        is_in_out=is_in_out if is_in_out or saw_all_results else None,
        is_pending=root.is_pending,
        library=root.library,
    )
