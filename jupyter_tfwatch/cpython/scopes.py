"""The variables of a running stack, read from outside, as the walk's roots and as calls."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace

from jupyter_tfwatch.cpython import filling
from jupyter_tfwatch.cpython.callables import Callables
from jupyter_tfwatch.cpython.evaluation import Evaluation, Evaluations
from jupyter_tfwatch.cpython.memory import TORN, UNTAGGED, WORD
from jupyter_tfwatch.cpython.objects import ForeignHeap
from jupyter_tfwatch.cpython.stack import Code, StackReader
from jupyter_tfwatch.holders import calls, starting_points, unnamed
from jupyter_tfwatch.holders.finding import Root
from jupyter_tfwatch.record import ownership
from jupyter_tfwatch.record.holdings import OUT, Call
from jupyter_tfwatch.record.schema import Frame
from jupyter_tfwatch.record.value import Value

_CELL_CONTENTS_AT = 2 * WORD
_MOST_GLOBALS = 1500  # of a larger namespace: the oldest, the newest and the likely
_MOST_SEARCHED = 300_000
_RESULTS_READ = 6
_MOST_TAKERS = 4  # the frames beneath a call that are searched for its arguments


class Running(Value):
    thread: int
    address: int
    code: Code
    frame: Frame
    is_users: bool


class Scopes:
    def __init__(self, reader: StackReader, heap: ForeignHeap, roots: tuple[str, ...]) -> None:
        self._reader, self._heap, self._library_roots = reader, heap, roots
        self._memory, self._layout = reader.memory, reader.layout
        self._evaluations = Evaluations(reader)
        self._callables = Callables(reader.memory, reader.layout, heap)

    def running(self, thread: int) -> list[Running]:
        """Innermost first."""
        return [
            Running(
                thread, address, code, frame, ownership.is_users(code.file, self._library_roots)
            )
            for address, code, frame in self._reader.walk(thread)
            if not ownership.is_ours(code.file)
        ]

    def roots(self, stack: list[Running], known: Mapping[str, int] | None = None) -> list[Root]:
        """Globals first: `store.cache` can be typed in the next cell, and `self.cache` cannot.

        `known` are the names and addresses of the holders that the kernel saw last. Only the
        kernel can tell a `_` of the user's from IPython's name for the last result.
        """
        known = known or {}
        users = [stack[n] for n in starting_points.users_depths([e.is_users for e in stack])]
        likely = {name for each in users for name in self._memory.items(each.code.names)}
        likely.update(known.values())
        found = []
        for namespace in dict.fromkeys(map(self._globals_address, users)):
            variables = self._globals(namespace, likely)
            found += starting_points.of_globals(variables, lambda last: last == known.get("_"))
            if out := variables.get(starting_points.RESULTS):
                found.append(Root(OUT, out, is_hidden=True, results=self._displayed(out)))
        for each in users:
            found += starting_points.of_locals(self._locals(each), each.code.name)
        return found

    def work(self, stack: list[Running]) -> list[Root]:
        """What the user's frames have not named yet, and what the libraries beneath them hold."""
        is_users = [each.is_users for each in stack]
        functions, found = [each.code.name for each in stack], list[Root]()
        for depth in starting_points.users_depths(is_users):
            with contextlib.suppress(*TORN):
                found += self._pending(stack, depth, unnamed.known_as(functions, depth))
        for depth in starting_points.library_depths(is_users):
            running, function = stack[depth], unnamed.known_as(functions, depth)
            with contextlib.suppress(*TORN):
                refs = list(self._locals(running).values())
                refs += self._evaluations.of(running.address, running.code)[1].waiting
                found += unnamed.of_library(self._heap, refs, self._module(running), function)
        owns = self._heap.owns_its_items
        return [replace(e, may_borrow=False) if e.may_borrow and owns(e.ref) else e for e in found]

    def _pending(self, stack: list[Running], depth: int, function: str) -> Iterator[Root]:
        running, heap = stack[depth], self._heap
        _, seen = self._evaluations.of(running.address, running.code)
        yield from unnamed.pending(heap, seen.waiting, function, is_growing=True)
        live = self._alive(seen, stack, depth)
        yield from unnamed.pending(heap, filter(None, live.given or ()), function, is_growing=False)
        if live.function and self._callables.name(live.function, 0)[0] in filling.FILLERS:
            filled = filling.list_beneath(self._reader, running.thread, running.address)
            yield from unnamed.pending(heap, [filled], function, is_growing=True)

    def _module(self, running: Running) -> str:
        """A module's name is the first of its globals."""
        tables = self._heap.classes.dictionaries
        first = tables.pairs(tables.of(self._globals_address(running)), range(1))
        return self._memory.text(self._heap.by_name(first)["__name__"])

    def calls(self, stack: list[Running]) -> tuple[tuple[Call, ...], tuple[Call, ...]]:
        """The user's innermost frame after the library's beneath it, and the user's others."""
        users = [n for n, each in enumerate(stack) if each.is_users][: 1 + calls.MOST_CALLERS]
        if not users:
            return (), ()
        # The user's come first: they are what matters most, and the process runs on.
        innermost, *callers = [self._users_call(stack, depth) for depth in users]
        beneath = [self._library_call(stack[n]) for n in calls.chosen_frames(users[0])]
        return (*beneath, innermost), tuple(callers)

    def _library_call(self, running: Running) -> Call:
        try:
            operands = calls.of_library(self._heap, self._locals(running))
        except TORN:
            operands = ()
        return Call(running.frame.file, running.frame.line, running.frame.function, operands)

    def _users_call(self, stack: list[Running], depth: int) -> Call:
        running, frame = stack[depth], stack[depth].frame
        call = Call(frame.file, frame.line, frame.function, span=frame.span)
        with contextlib.suppress(*TORN):
            call = self._with_instruction(call, stack, depth)
        with contextlib.suppress(*TORN):
            operands = calls.of_user(self._heap, *self._visible(running), self._results(running))
            call = replace(call, operands=operands)
        return call

    def _with_instruction(self, call: Call, stack: list[Running], depth: int) -> Call:
        running = stack[depth]
        offset, seen = before = self._evaluations.of(running.address, running.code)
        if self._reader.frame(running.code, offset).span != call.span:
            return call  # it has moved on since the stack was read
        live = self._alive(seen, stack, depth)
        callee, receiver = None, 0
        with contextlib.suppress(*TORN):
            callee, receiver = self._callables.name(live.function, live.receiver)
        given = None if live.given is None else calls.given(self._heap, live.given)
        own = calls.given(self._heap, [receiver])[0] if receiver else None
        if self._evaluations.of(running.address, running.code) != before:
            return call  # and so what was read may have been freed
        return replace(call, callee=callee, receiver=own, given=given)

    def _alive(self, seen: Evaluation, stack: list[Running], depth: int) -> Evaluation:
        """A Python function takes its arguments from its caller's stack, and may free them."""
        function, receiver = seen.function, seen.receiver
        if "BOUND_METHOD" in seen.running_as and receiver:
            # The method object has been freed. A frame's function precedes its globals.
            at = self._layout.frame_globals_at - WORD
            function = self._memory.word(stack[depth - 1].address + at) & UNTAGGED if depth else 0
        if function:
            function, receiver = self._callables.unbound(function, receiver)
        if not seen.is_inlined and not (
            function and self._heap.kind(function).family == "function"
        ):
            return replace(seen, function=function, receiver=receiver)
        lost = {receiver, *(seen.given or ())} - {0, None}
        for kept in self._references(stack, depth):
            lost -= kept
            if not lost:
                break
        given = seen.given and tuple(0 if each in lost else each for each in seen.given)
        if receiver in lost:
            function = receiver = 0
        return replace(seen, function=function, receiver=receiver, given=given)

    def _references(self, stack: list[Running], depth: int) -> Iterator[set[int]]:
        """What is known to be alive, the likeliest first."""
        deeper = stack[:depth][::-1][:_MOST_TAKERS]
        for each in (*deeper, stack[depth]):
            yield set(self.variables(each).values())
        constants_at = stack[depth].code.address + self._layout.code_names_at - WORD
        yield set(self._memory.items(self._memory.word(constants_at)))
        # A decorator keeps them in its *args and **kwargs, and an object in its attributes.
        for each in (*deeper[:1], stack[depth]):
            for ref in self.variables(each).values():
                with contextlib.suppress(*TORN):
                    kind = self._heap.kind(ref)
                    if kind.family in ("tuple", "dict"):
                        yield {entry[-1] for entry in self._heap.part(ref, kind).entries}
                    elif kind.is_users:
                        yield set(self._heap.attributes(ref).values())

    def variables(self, running: Running) -> dict[str, int]:
        """Its locals, and in the user's code also the globals that it names."""
        return self._visible(running)[0] if running.is_users else self._locals(running)

    def _displayed(self, out: int) -> list[int]:
        tables = self._heap.classes.dictionaries
        try:
            return [result for _, result in reversed(tables.pairs(tables.of(out)))]
        except TORN:
            return []

    def _globals_address(self, running: Running) -> int:
        return self._memory.word(running.address + self._layout.frame_globals_at)

    def _globals(self, address: int, likely: set[int]) -> dict[str, int]:
        """Names are interned, so `likely` can give either a name or a value by its address."""
        tables = self._heap.classes.dictionaries
        table = tables.of(address)
        if not (middle := starting_points.middle(table.count, _MOST_GLOBALS)):
            return self._heap.by_name(tables.pairs(table))
        pairs = tables.pairs_with(table, middle[-_MOST_SEARCHED:], likely)
        pairs += tables.pairs(table, range(middle.start))
        pairs += tables.pairs(table, range(middle.stop, table.count))
        return self._heap.by_name(pairs)

    def _locals(self, running: Running) -> dict[str, int]:
        names = self._memory.items(running.code.local_names)
        values = self._memory.words(running.address + self._layout.frame_locals_at, len(names))
        pairs = [(name, value & UNTAGGED) for name, value in zip(names, values, strict=True)]
        found = {}
        for name, ref in self._heap.by_name(pair for pair in pairs if pair[1]).items():
            try:
                if self._heap.kind(ref).name == "cell":  # an inner function uses it
                    ref = self._memory.word(ref + _CELL_CONTENTS_AT)
                self._heap.kind(ref)
            except TORN:
                continue
            found[name] = ref
        return found

    def _visible(self, running: Running) -> tuple[dict[str, int], frozenset[str]]:
        """Its locals and the globals that its code names, and all the names that it uses."""
        names = self._memory.items(running.code.names)
        used = frozenset(filter(None, map(self._heap.text, names)))
        namespace = self._globals(self._globals_address(running), set(names))
        named = {name: ref for name, ref in namespace.items() if name in used}
        return named | self._locals(running), used

    def _results(self, running: Running) -> list[int]:
        """The interpreter keeps the operands of the running operation just after the locals."""
        count = len(self._memory.items(running.code.local_names))
        start = running.address + self._layout.frame_locals_at + WORD * count
        words = self._memory.words(start, _RESULTS_READ)
        return self._heap.objects_among(dict.fromkeys(each & UNTAGGED for each in words))
