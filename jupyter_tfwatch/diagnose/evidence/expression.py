"""The expression that a line of the user's was running: what it called, and what it was given."""

import ast
import itertools
from dataclasses import replace
from functools import cached_property

from jupyter_tfwatch.diagnose import model, thresholds, words
from jupyter_tfwatch.diagnose.evidence import holders, shapes
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.diagnose.model import Place
from jupyter_tfwatch.diagnose.source import syntax, tree
from jupyter_tfwatch.record.holdings import Call, Calls, Form, Holdings, Operand
from jupyter_tfwatch.record.schema import Stack
from jupyter_tfwatch.record.value import Value

_WORK = (ast.Call, ast.BinOp, ast.Compare, ast.Subscript, *tree.COMPREHENSIONS)
_BINDING_TOOLS = ("nanobind:", "pybind11")
_NOT_DATA = ("number", "text", "function", "ignored", "unknown")


class Given(Value):
    """An operand, under the user's own name for it."""

    node: ast.expr
    form: Form
    distinct_on_shared: int | None = None
    function: str | None = None  # the library's own, where this is a variable of that function

    @property
    def name(self) -> str:
        return words.one_line(tree.code(self.node))

    @property
    def quoted(self) -> str:
        return words.code(self.name, 40) + (f" in {self.function}()" if self.function else "")

    @property
    def shape(self) -> shapes.Shape:
        return shapes.of(self.form)

    @property
    def text(self) -> str:
        return f"{self.quoted} ({holders.described(self.form)})"


def package_of(file: str | None) -> str:
    """Of an installed file, or one of the standard library."""
    path = file or ""
    _, found, inside = path.rpartition("-packages/")
    if not found:
        inside = path.rpartition("/lib/python")[2].partition("/")[2] or path.rpartition("/Lib/")[2]
    return inside.partition("/")[0].removesuffix(".py")


class Expression:
    def __init__(self, facts: Facts, place: Place) -> None:
        self.facts, self.place, self.program = facts, place, facts.code
        self.statement = self.program.statement_at(place)

    def _is_here(self, other: Place, exactly: bool = True) -> bool:
        here = self.place
        is_same_line = (other.line, other.source, other.function) == (
            here.line,
            here.source,
            here.function,
        )
        return is_same_line and (
            not exactly or None in (here.span, other.span) or here.span == other.span
        )

    def began(self, exactly: bool = True) -> float:
        """When the stack last came to this expression, or else to its line."""
        since = self.facts.end.t
        for stack in reversed(self.facts.record.all(Stack)):
            places = self.facts.places.of(stack.frames + (stack.started_by or ()))
            if places and not any(each.users for each in places):
                continue  # a torn read, or a stack too deep to reach the user's frames
            if not any(self._is_here(each, exactly) for each in places):
                break
            since = stack.t
        return since

    @cached_property
    def _recent_looks(self) -> list[Calls]:
        """Newest first."""
        facts = self.facts
        if facts.failure and facts.failure.calls:
            return [facts.failure.calls]
        since = facts.cell.t if facts.cell else 0
        return [each for each in reversed(facts.record.all(Calls)) if each.t >= since]

    def _own_call(self, look: Calls, exactly: bool = True) -> Call | None:
        calls = (*look.calls[-1:], *(look.callers or ()))
        found = (c for c in calls for e in self.facts.places_of((c,)) if self._is_here(e, exactly))
        return next(found, None)

    @cached_property
    def looks(self) -> list[Calls]:
        """Those taken while it ran, newest first."""
        return [each for each in self._recent_looks if self._own_call(each)]

    @cached_property
    def _call(self) -> Call | None:
        calls = [call for each in self.looks if (call := self._own_call(each))]
        return next((each for each in calls if each.given is not None), calls[0] if calls else None)

    @cached_property
    def beneath(self) -> list[Place]:
        """The library's frames under it at the end, from the one that it called."""
        stack = self.facts.stack
        depth = next((n for n, each in enumerate(stack) if each.users and self._is_here(each)), 0)
        return list(itertools.takewhile(lambda each: not each.users, stack[:depth][::-1]))

    @cached_property
    def library_calls(self) -> list[Call]:
        """The latest look at each library frame under it, outermost first."""
        found: dict[tuple[str, str], Call] = {}
        for look in self.looks[: thresholds.RECENT_STACKS]:
            if self._own_call(look) is look.calls[-1]:
                for call in reversed(look.calls[:-1]):
                    found.setdefault((call.file, call.function), call)
        return list(found.values())

    @cached_property
    def node(self) -> ast.expr | None:
        """With no position recorded: the call of the frame beneath, or the only operation."""
        if exact := self.program.expression_at(self.place):
            return exact
        statement = self.statement
        heads = (
            [e for e in ast.iter_child_nodes(statement) if not isinstance(e, ast.stmt)]
            if statement
            else []
        )
        work = [each for head in heads for each in ast.walk(head) if isinstance(each, _WORK)]
        entered = {each.function for each in self.beneath[:3]}
        called = [
            e for e in work if isinstance(e, ast.Call) and syntax.last_name(e.func) in entered
        ]
        on_the_line = [e for e in called if e.func.end_lineno == self.place.line]
        return next((each[0] for each in (called, on_the_line, work) if len(each) == 1), None)

    @property
    def call(self) -> ast.Call | None:
        return self.node if isinstance(self.node, ast.Call) else None

    @property
    def text(self) -> str | None:
        found = self.node or (None if hasattr(self.statement, "body") else self.statement)
        return tree.code(found) if found else None

    @property
    def _is_wrapped(self) -> bool:
        """The type of a native function names its binding tool, and not its library."""
        return bool(self._call and (self._call.callee or "").startswith(_BINDING_TOOLS))

    @cached_property
    def callee(self) -> str | None:
        """Such as `pandas:DataFrame.merge`. As recorded, or else by what the code imports."""
        if self._call and self._call.callee and not self._is_wrapped:
            return self._call.callee
        if self.call is None:
            return None
        if isinstance(function := self.call.func, ast.Attribute):
            if form := self.form(function.value):
                return f"{form.package or 'numpy'}:{form.type}.{function.attr}"
            # In a chain of native methods, the first object names the library.
            forms = map(self.form, ast.walk(function.value) if self._is_wrapped else ())
            if native := next((e for e in forms if e and e.family == "object"), None):
                return f"{native.package}:?.{function.attr}"
        return self.program.function_called(self.call)

    @cached_property
    def called(self) -> list[str]:
        """The callee, and then the library functions that it had reached."""
        found = [self.callee or ""]
        frames = [(each.file, each.function) for each in self.beneath]
        seen = {(each.file, each.function): each for each in self.library_calls}
        for file, function in frames or seen:
            call = seen.get((file or "", function or ""))
            for own in (
                each.form for each in (call.operands if call else ()) if each.name == "self"
            ):
                found.append(f"{package_of(file)}:{own.type}.{function}")
            found.append(f"{package_of(file)}:{function}")
        return list(dict.fromkeys(filter(None, found)))

    def is_in(self, *paths: str) -> bool:
        """Whether it was inside a library file whose path has one of these."""
        files = [each.file or "" for each in self.beneath or self.library_calls]
        return any(path in file for file in files for path in paths)

    def library_variable(self, *names: str) -> Operand | None:
        found = (
            e for name in names for c in self.library_calls for e in c.operands if e.name == name
        )
        return next(found, None)

    def form(self, node: ast.AST) -> Form | None:
        """Of a variable as recorded, or of a simple view of one."""
        match node:
            case ast.Name() | ast.Attribute() if found := self._variable(ast.unparse(node)):
                return found
            case ast.Attribute(inner, "T") if (whole := self.form(inner)) and whole.shape:
                return replace(whole, shape=whole.shape[::-1], columns=None, dims=None)
            case ast.Subscript(inner, index) if (whole := self.form(inner)) and whole.shape:
                shape = self._indexed(whole.shape, index)
                return replace(whole, shape=shape, dims=None) if shape else None
            case ast.Call(ast.Attribute(inner, "reshape"), sizes) if whole := self.form(inner):
                counts = [self.program.integer(e) for s in sizes for e in getattr(s, "elts", [s])]
                shape = shapes.reshaped(whole.shape or (), counts)
                return replace(whole, shape=shape) if shape else None
        return None

    def _indexed(self, whole: shapes.Shape, index: ast.expr) -> shapes.Shape | None:
        remaining, shape = list(whole), []
        for part in index.elts if isinstance(index, ast.Tuple) else [index]:
            match part:
                case ast.Constant(None) | ast.Attribute(_, "newaxis"):
                    shape.append(1)
                case ast.Slice(None, stop, None) if remaining:
                    length, count = remaining.pop(0), self.program.integer(stop)
                    if stop and count is None:
                        return None
                    shape.append(len(range(length)[:count]))
                case _:
                    return None
        return (*shape, *remaining)

    def _seen(self, name: str) -> Operand | None:
        calls = (self._own_call(each, exactly=False) for each in self._recent_looks)
        call = self._call or next(filter(None, calls), None)
        return next((e for e in (call.operands if call else ()) if e.name == name), None)

    def _variable(self, name: str) -> Form | None:
        seen = self._seen(name)
        if seen and shapes.of(seen.form):
            return seen.form
        # The last look also has those that are too small to be holders.
        look = self.facts.record.last(Holdings)
        known = (*(each.holding for each in self.facts.holders), *(look.ram if look else ()))
        visible = sorted((e for e in known if e.name == name), key=lambda e: e.function is None)
        held = next((e.form for e in visible if e.function in (None, self.place.function)), None)
        return seen.form if seen and (not held or held.type != seen.form.type) else held

    @cached_property
    def inputs(self) -> list[ast.expr]:
        """The code of its operands, in the order in which Python makes them."""
        match self.node:
            case ast.Call(_, arguments, keywords):
                return [*arguments, *(each.value for each in keywords)]
            case (
                ast.BinOp(left, _, right)
                | ast.Compare(left, _, [right])
                | ast.Subscript(left, right)
            ):
                return [left, right]
            case ast.UnaryOp(_, inner) | ast.Attribute(inner):
                return [inner]
            case None if self.statement and not hasattr(self.statement, "body"):
                names = (e for e in ast.walk(self.statement) if isinstance(e, ast.Name))
                return list(
                    {each.id: each for each in names if isinstance(each.ctx, ast.Load)}.values()
                )
        return [self.statement.iter] if isinstance(self.statement, ast.For) else []

    @cached_property
    def receiver(self) -> Given | None:
        """The object whose method it called, or which it called itself, as a model is."""
        if self.call is None:
            return None
        function, seen = self.call.func, not self._is_wrapped and self._call and self._call.receiver
        is_called_itself = (self.callee or "").endswith(".__call__")
        node = (
            function.value
            if isinstance(function, ast.Attribute) and not is_called_itself
            else function
        )
        return self._given(node, seen or None)

    @cached_property
    def operands(self) -> list[Given]:
        """The data among them, with the receiver first. `[a, b]` stands for `a` and `b`."""
        seen = self._call.given if self._call and self._call.given else ()
        recorded = seen if len(seen) == len(self.inputs) else [None] * len(self.inputs)
        found = [self.receiver]
        for node, operand in zip(self.inputs, recorded, strict=True):
            if isinstance(node, ast.List | ast.Tuple):
                found += [self._given(each, None) for each in node.elts]
            elif not isinstance(node, ast.Constant | ast.Slice):
                found.append(self._given(node, operand))
        return [each for each in found if each]

    def _given(self, node: ast.expr, seen: Operand | None) -> Given | None:
        seen = seen or self._seen(ast.unparse(node))
        form, known = seen.form if seen else None, self.form(node)
        # Some native types can be read only from inside, between statements.
        if (
            form is None
            or form.family == "unknown"
            or (known and known.type == form.type and known.shape and not form.shape)
        ):
            form = known
        if form is None or form.family in _NOT_DATA:
            return None
        return Given(node, form, seen.distinct_on_shared if seen else None)

    @cached_property
    def ingredients(self) -> list[Given]:
        """What an operand that is no array was made from, such as the data given to a model."""
        opaque = [each.node for each in self.operands if not each.shape]
        made = [self.program.value_of(each) for each in opaque]
        names = [e for value in made if isinstance(value, ast.Call) for e in ast.walk(value)]
        found = {e.id: self._given(e, None) for e in names if isinstance(e, ast.Name)}
        own = {each.name for each in self.operands}
        return [each for name, each in found.items() if each and each.shape and name not in own]

    @cached_property
    def inner(self) -> list[list[Given]]:
        """The arrays of each library frame, innermost first, for operands that hide their data."""
        return [
            [
                Given(ast.Name(each.name.removeprefix("self.")), each.form, function=call.function)
                for each in call.operands
                if each.form.shape and each.form.family in ("array", "tensor", "sparse", "shape")
            ]
            for call in reversed(self.library_calls)
        ]

    def described(self) -> tuple[model.Given, ...]:
        """Its operands, for a report."""
        held = {each.name: each.bytes for each in self.facts.holders}
        return tuple(
            model.Given(
                words.shortened(each.name, 200),
                holders.described(each.form),
                each.shape or None,
                each.form.dims,
                each.form.columns,
                each.form.dtype or each.form.item_dtype,
                held.get(each.name)
                or (
                    shapes.dense_bytes(each.form)
                    if each.form.family in ("array", "tensor") and each.shape
                    else None
                ),
            )
            for each in self.operands
        )
