"""An object's own pickling knows nothing of the attributes that a subclass or its user added.

So they are saved beside it. What that pickling leaves out on purpose stays out.
"""

import collections
import contextlib
import copyreg
import enum
import functools
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from jupyter_tfwatch.record.value import Value
from jupyter_tfwatch.rescue import notes, rebuild
from jupyter_tfwatch.rescue.kinds import code
from jupyter_tfwatch.rescue.kinds.pieces import PROTOCOL, Reduced
from jupyter_tfwatch.rescue.owners import digests
from jupyter_tfwatch.rescue.owners.rebuild import looked_up

_PICKLING = ("__reduce_ex__", "__reduce__", "__getstate__", "__setstate__")
_CONTAINERS = (collections.OrderedDict, collections.deque, dict, list)
_CHAINING = ("__cause__", "__context__", "__suppress_context__")


class _Habits(Value):
    """How a class is pickled."""

    methods: tuple[Any, ...]  # that it has instead of `object`'s
    is_users: bool  # whether the user wrote one of them
    on_purpose: frozenset[str]  # the names that they mention
    library: tuple[type, ...]  # its bases from the packages that have them
    slots: tuple[Any, ...]
    container: Any  # the base whose way to add an item it has replaced


def reduce(value: Any, can_save: Callable[[object], bool]) -> Reduced:
    kind: Any = type(value)
    if issubclass(kind, type | types.FunctionType | enum.Enum) or kind in copyreg.dispatch_table:
        return NotImplemented
    habits = _habits(kind)
    if habits.methods or habits.container:
        return complete(value, value.__reduce_ex__(PROTOCOL), can_save)
    if not kind.__dictoffset__ or habits.slots:
        return NotImplemented
    # Pickle would ask an empty wrapper for `__setstate__`, and its `__getattr__` would never end.
    if _holders_of_dict(value) > _ONE_HOLDER or hasattr(kind, "__getattr__"):
        make, arguments, _, *items = value.__reduce_ex__(PROTOCOL)
        return make, arguments, vars(value), *items, rebuild.adopt_dict  # as `self.__dict__ = self`
    return NotImplemented


def complete(value: Any, reduced: Reduced, can_save: Callable[[object], bool]) -> Reduced:
    if type(reduced) is not tuple:
        return reduced
    kind: Any = type(value)
    habits = _habits(kind)
    padded: Any = (*reduced, None, None, None, None)[:6]
    make, arguments, state, items, pairs, set_state = padded
    if state is None and code.has_a_name(kind) and not _mentions((make, arguments), kind, 3):
        held = digests.of(value) if len(reduced) == 2 and of(value) else None
        return (looked_up, (make, arguments, held)) if held else reduced  # as a logger is
    added = dict(_left_out(value, habits, arguments, state, can_save))
    if issubclass(kind, BaseException) and make is kind and not habits.on_purpose:
        # A subclass's `__init__` seldom takes what it passed on.
        base = next(each for each in kind.__mro__ if each.__module__ == "builtins")
        make, arguments = rebuild.exception, (kind, base, arguments)
        chained = {name: getattr(value, name) for name in _CHAINING}
        added |= {name: each for name, each in chained.items() if can_save(each)}
    if not issubclass(kind, _CONTAINERS):  # they have another holder, which may be saved too
        items, pairs = items and iter(list(items)), pairs and iter(list(pairs))
    content = None
    if habits.container and (
        items or pairs
    ):  # its own way may need its attributes, or change the items again
        content, items, pairs = (habits.container, list(items or ()), list(pairs or ())), None, None
    if added or content:
        state, set_state = (state, set_state, added, content), rebuild.finish
    return make, arguments, state, items, pairs, set_state


def _mentions(within: Any, kind: type, depth: int) -> bool:
    if type(within) is tuple and depth:
        return any(_mentions(each, kind, depth - 1) for each in within)
    return within is kind


def of(value: object) -> dict[str, Any]:
    """Those in its dict and in its slots."""
    kind: Any = type(value)
    found = dict(object.__getattribute__(value, "__dict__")) if kind.__dictoffset__ else {}
    for slot in _habits(kind).slots:
        with contextlib.suppress(AttributeError):
            found[slot.__name__] = slot.__get__(value)
    return found


def _left_out(
    value: object, habits: _Habits, arguments: Any, state: Any, can_save: Callable[[object], bool]
) -> Iterator[tuple[str, object]]:
    attributes = of(value)
    states = (state if type(state) is tuple else (state,)) if attributes else ()
    stated = collections.ChainMap(*(each for each in states if type(each) is dict))
    for name, attribute in attributes.items():
        is_private = str(name).startswith("_")
        if stated.get(name, stated) is attribute:
            continue
        if name in stated or name in habits.on_purpose:
            is_passed = any(each is attribute for each in (*arguments, *states, *stated.values()))
            if habits.is_users and not is_passed:
                notes.add(_lacks(value, name, "is left out or changed by its own pickling"))
        elif is_private and name in _names_in_classes(habits.library):
            continue  # such as a cache
        elif can_save(attribute):
            yield name, attribute
        elif not code.has_a_name(type(value)) or not (is_private or hasattr(type(value), name)):
            notes.add(_lacks(value, name, "could not be saved"))


def _lacks(value: object, name: str, why: str) -> str:
    return f"the attribute `{name}` of a `{type(value).__name__}` {why}"


@functools.cache
def _habits(kind: type) -> _Habits:
    bases = kind.__mro__[:-1]
    owners = [each for each in bases if not vars(each).keys().isdisjoint(_PICKLING)]
    methods = [vars(each)[name] for each in owners for name in _PICKLING if name in vars(each)]
    packages = {_package(each) for each in owners if code.has_a_name(each)}
    slots = [
        member
        for each in bases
        if "__slots__" in vars(each)
        for member in vars(each).values()
        if type(member) is types.MemberDescriptorType
    ]
    return _Habits(
        tuple(methods),
        is_users=not all(map(code.has_a_name, owners)),
        on_purpose=_names_in(methods),
        library=tuple(each for each in bases if _package(each) in packages),
        slots=tuple(slots),
        container=_bypassed_container(kind) if packages <= {"builtins", "collections"} else None,
    )


def _bypassed_container(kind: type) -> type | None:
    base = next((each for each in _CONTAINERS if issubclass(kind, each)), None)
    adders = ("__setitem__", "append", "extend")
    is_changed = any(getattr(kind, name, None) is not getattr(base, name, None) for name in adders)
    return base if is_changed else None


def _package(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


@functools.cache
def _names_in_classes(classes: tuple[type, ...]) -> frozenset[str]:
    members = [member for each in classes for member in vars(each).values()]
    return _names_in(members).union(*map(vars, classes))


def _names_in(members: Iterable[Any]) -> frozenset[str]:
    functions = (each.fget if type(each) is property else each for each in members)
    waiting: list[Any] = [each.__code__ for each in functions if type(each) is types.FunctionType]
    names = set()
    while waiting:
        each = waiting.pop()
        if type(each) is str:
            names.add(each)
        elif type(each) is types.CodeType:
            waiting += (*each.co_names, *each.co_consts)
        elif type(each) in (tuple, frozenset):
            waiting += each
    return frozenset(names)


def _holders_of_dict(value: object) -> int:
    return sys.getrefcount(object.__getattribute__(value, "__dict__"))


_ONE_HOLDER = _holders_of_dict(types.SimpleNamespace())
