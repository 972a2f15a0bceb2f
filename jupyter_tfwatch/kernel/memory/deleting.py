"""Which variables share a holder's memory, and how much of it a `del` of them would free."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from jupyter_tfwatch.holders.finding import SMALLEST_BYTES, is_users_name
from jupyter_tfwatch.holders.sizing import Residence
from jupyter_tfwatch.kernel.memory.objects import LiveHeap
from jupyter_tfwatch.kernel.memory.references import Graph
from jupyter_tfwatch.record.value import Value

_BUDGET_S = 3.0
_NODES_OF_THE_HOLDER, _NODES_OF_A_VARIABLE, _NODES_OF_THE_HIDDEN = 20_000, 2000, 5000
_NOTABLE_SHARE = 0.05


class Deletion(Value):
    names: tuple[str, ...]  # the holder's own variable first
    needs_free: bool  # what `%tfwatch free` releases refers to it too
    needs_collection: bool  # it is in a cycle of references
    freed_bytes: int
    traced_bytes: int  # the rest is in native libraries, whose references cannot be counted
    view_bytes: int  # how much its views show,
    viewed_bytes: int  # and how much they keep alive
    is_a_view: bool


def of(
    heap: LiveHeap,
    residence: Residence,
    namespace: dict[Any, Any],
    variable: str,
    holder: Callable[[], object],
    hidden: Callable[[], Iterable[object]],
) -> Deletion:
    """`holder` is the variable's value, or a part of it. `hidden` gives an object for each
    reference that `%tfwatch free` drops. They are functions, since an argument is a reference."""
    graph, deadline = Graph(heap, residence), time.thread_time() + _BUDGET_S
    start, unnamed = id(holder()), Counter(map(id, hidden()))
    graph.add([holder()], _NODES_OF_THE_HOLDER, deadline)
    graph.add(hidden(), _NODES_OF_THE_HIDDEN, deadline)
    bound = _add_variables(graph, namespace, variable, deadline)
    graph.search_long_containers()
    weights = graph.weights_under(start)
    sizes = {key: weight * graph.nodes[key].bytes for key, weight in weights.items()}

    def bytes_in(keys: Iterable[int]) -> int:
        return int(sum(sizes[key] for key in sizes.keys() & keys))

    traced_bytes = bytes_in(sizes)
    notable_bytes = max(SMALLEST_BYTES / 2, _NOTABLE_SHARE * traced_bytes)
    reach = {name: graph.reached([key]) & sizes.keys() for name, key in bound.items()}
    names = [name for name in bound if name == variable or bytes_in(reach[name])]

    def freed(deleted: list[str], with_free: bool) -> tuple[int, int]:
        dropped = Counter(bound[name] for name in deleted) + (unnamed if with_free else Counter())
        at_once, collected = graph.freed_without(dropped)
        return bytes_in(at_once), bytes_in(collected)

    # No variable is given up for a crumb, nor for memory that would stay all the same.
    freeable = graph.freed_without(Counter(bound[name] for name in names) + unnamed)[1]
    names = [e for e in names if e == variable or bytes_in(reach[e] & freeable) >= notable_bytes]
    at_once_bytes, freed_bytes = freed(names, with_free=False)
    if needs_free := freed(names, with_free=True)[1] - freed_bytes >= notable_bytes:
        freed_bytes = freed(names, with_free=True)[1]
    direct = graph.reached([start], may_pass=lambda node: node.view_bytes is None)
    # Not the items of an array of objects, which its view's own size leaves out too.
    viewed = graph.reached(direct, may_pass=lambda node: node.view_bytes is not None)
    return Deletion(
        tuple(names),
        needs_free,
        not needs_free and freed_bytes - at_once_bytes >= notable_bytes,
        freed_bytes,
        traced_bytes,
        int(sum(weights.get(key, 0) * (graph.nodes[key].view_bytes or 0) for key in direct)),
        bytes_in(viewed - direct),
        start in graph.nodes and graph.nodes[start].view_bytes is not None,
    )


def _add_variables(
    graph: Graph, namespace: dict[Any, Any], first: str, deadline: float
) -> dict[str, int]:
    """Returns the id of each one's value."""
    names = [each for each in list(dict.keys(namespace)) if type(each) is str]
    bound = {}
    for name in dict.fromkeys([first, *filter(is_users_name, names)]):
        graph.add([dict.get(namespace, name)], _NODES_OF_A_VARIABLE, deadline)
        bound[name] = id(dict.get(namespace, name))
    return bound
