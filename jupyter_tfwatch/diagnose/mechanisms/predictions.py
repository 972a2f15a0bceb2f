"""Predict the size of an expression's result from its operands, whatever its library."""

import ast
import enum
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

from jupyter_tfwatch.diagnose import thresholds, words
from jupyter_tfwatch.diagnose.evidence import shapes
from jupyter_tfwatch.diagnose.evidence.expression import Expression, Given
from jupyter_tfwatch.diagnose.evidence.memory import MemoryFacts
from jupyter_tfwatch.diagnose.mechanisms import lengths
from jupyter_tfwatch.diagnose.mechanisms.lengths import Length, Of
from jupyter_tfwatch.diagnose.model import Mechanism
from jupyter_tfwatch.diagnose.source import syntax, tree
from jupyter_tfwatch.record.value import Value

_MAKERS = (":zeros", ":ones", ":full", ":fill")


class Kind(enum.Enum):
    BROADCAST = enum.auto()
    MISMATCH = enum.auto()  # a broadcast that nobody can have meant
    PAIRS = enum.auto()
    CATEGORIES = enum.auto()
    DENSE = enum.auto()
    WINDOWS = enum.auto()
    REPEATS = enum.auto()
    COPY = enum.auto()
    RESHAPED = enum.auto()  # about as large as an operand, in another shape
    SPELLED = enum.auto()

    @property
    def mechanism(self) -> Mechanism:
        others = {
            "PAIRS": Mechanism.ALL_PAIRS,
            "COPY": Mechanism.COPY,
            "RESHAPED": Mechanism.COPY,
            "SPELLED": Mechanism.AT_ONCE,
        }
        return others.get(self.name, Mechanism.EXPANSION)


class Prediction(Value):
    kind: Kind
    shape: shapes.Shape
    dtypes: tuple[str, ...]  # those that the result may have; once it is checked, the one
    why: str
    operands: tuple[Given, ...] = ()
    tolerance: float = thresholds.EXACT_AGREEMENT
    is_certain: bool = False  # Python's own rules give this shape, whatever was measured

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * shapes.item_bytes(self.dtypes[0])

    @property
    def text(self) -> str:
        own = self.kind is Kind.COPY and shapes.dtype_of(self.operands[0].form)
        times = shapes.item_bytes(self.dtypes[0]) // shapes.item_bytes(own) if own else 1
        if times < 2 or self.operands[1:]:
            return self.why
        return (
            f"That is a {self.dtypes[0]} copy of {self.operands[0].text}, {times} times its size."
        )


def _dtypes(*given: Given | None) -> tuple[str, ...]:
    own = [dtype for each in given if each and (dtype := shapes.dtype_of(each.form))]
    widest = max(own, key=shapes.item_bytes, default="float64")
    is_tensor = any(each and each.form.family == "tensor" for each in given)
    return tuple(dict.fromkeys([widest, "float32" if is_tensor else "float64"]))


def _product(kind: Kind, parts: tuple[Length, ...], *more_dtypes: str) -> Prediction:
    first, *rest = parts
    why = f"That is {' times '.join(each.text for each in parts)}."
    if kind is Kind.PAIRS and len(rest) > 1:
        why = f"That is one for every combination of {words.listing([e.text for e in parts])}."
    if kind is Kind.PAIRS and len(rest) == 1:
        pairs = f"each of {first.text} with each of {rest[0].text}"
        why = f"That is one for {f'each pair of {first.text}' if first == rest[0] else pairs}."
    elif kind is Kind.CATEGORIES:
        why = f"That is one for each of {' and each of '.join(each.text for each in parts)}."
    given = tuple(each.given for each in parts if each.given)
    tolerance = thresholds.EXACT_AGREEMENT
    if any(each.is_estimate for each in parts):
        tolerance = thresholds.CLOSE_AGREEMENT
    dtypes = (*(("float64",) if kind is Kind.CATEGORIES else _dtypes(*given)), *more_dtypes)
    return Prediction(kind, tuple(each.count for each in parts), dtypes, why, given, tolerance)


def _adds_an_axis(expression: Expression, given: Given) -> bool:
    """The code for it asks for the broadcast, as `x[:, None]` and `x.T` do."""
    nodes = list(ast.walk(expression.program.value_of(given.node)))
    is_none = any(isinstance(each, ast.Constant) and each.value is None for each in nodes)
    asked = ("newaxis", "unsqueeze", "expand_dims", "T")
    return is_none or any(getattr(each, "attr", None) in asked for each in nodes)


def _uses_the_pairs(expression: Expression, column: Given) -> bool:
    """The column is made on the spot, or the result is used as only a matrix can be."""
    node = expression.node
    if node is None or any(syntax.calls([column.node], "reshape", "view")):
        return True
    statement = tree.statement_of(node)
    name = tree.assigned_name(getattr(statement, "value", node))
    uses = [node, *(expression.program.uses(name, node) if name else ())]
    calls = (e for use in uses for e in tree.ancestors(use) if isinstance(e, ast.Call))
    axes = (syntax.keyword(each, "axis", "dim") for each in calls)
    return any(expression.program.integer(each) == 1 for each in axes)


def flat_and_column(left: Given, right: Given) -> list[Given]:
    return sorted((left, right), key=lambda each: (len(each.shape), each.shape[:1]))


def _is_a_row_by_chance(expression: Expression, given: Given) -> bool:
    """It came with the shape (1, n), as from a MATLAB file."""
    made = [expression.program.value_of(given.node)]
    is_asked = _adds_an_axis(expression, given) or any(syntax.calls(made, "reshape", "view"))
    return given.shape[:-1] == (1,) and not is_asked


def _broadcast(expression: Expression, left: Given, right: Given) -> Iterator[Prediction]:
    node, both = expression.node, (left, right)
    shape, kind = shapes.broadcast(left.shape, right.shape), Kind.BROADCAST
    why = (
        f"{left.quoted} has shape {left.shape} and {right.quoted} has {right.shape}, so they "
        "broadcast."
    )
    flat, column = flat_and_column(left, right)
    if left.form.dims and right.form.dims:
        sizes = {d: n for e in both for d, n in zip(e.form.dims or (), e.shape, strict=False)}
        shape = tuple(sizes.values())
        why = " and ".join(
            f"{e.quoted} has the dimensions ({', '.join(e.form.dims or ())})" for e in both
        )
        why += ". Dimensions are matched by name, so those that differ are all combined."
        own = [
            {sizes[d] for d in a.form.dims or () if d not in (b.form.dims or ())}
            for a, b in (both, both[::-1])
        ]
        kind = Kind.MISMATCH if own[0] & own[1] else kind
    elif (column.form.type, flat.form.type) == (
        "DataFrame",
        "Series",
    ) and flat.shape == column.shape[:1]:
        kind, shape = Kind.MISMATCH, (column.shape[0], sum(column.shape))
        why = (
            f"{flat.quoted} has a value for each row of {column.quoted}, but pandas matched it to "
            "the "
            "columns, and made a new column of each."
        )
    elif column.shape == (*flat.shape[-1:], 1) and (
        len(flat.shape) == 1 or _is_a_row_by_chance(expression, flat)
    ):
        is_own = ast.unparse(flat.node) in map(ast.unparse, ast.walk(column.node))
        is_asked = _adds_an_axis(expression, column) or _uses_the_pairs(expression, column)
        if not is_own and not is_asked:
            kind, why = (
                Kind.MISMATCH,
                f"{why} Each value meets every other, not just its own partner.",
            )
    if shape and math.prod(shape) >= thresholds.FAR_LARGER * max(math.prod(e.shape) for e in both):
        dtypes = ("bool",) if isinstance(node, ast.Compare) else (*_dtypes(*both), "bool")
        if isinstance(getattr(node, "op", None), ast.Div):
            dtypes = tuple(each for each in dtypes if "int" not in each)
        is_certain = not isinstance(node, ast.Call) and column.form.family != "table"
        yield Prediction(kind, shape, dtypes, why, both, thresholds.CLOSE_AGREEMENT, is_certain)


def _of_an_operator(expression: Expression, data: list[Given]) -> Iterator[Prediction]:
    if len(data) != 2:
        return
    left, right = data
    if isinstance(expression.node, ast.Subscript):
        if "int" in (right.form.dtype or "") and left.form.family in ("array", "tensor"):
            why = f"That is a row of {left.text} for each of {lengths.values(right).text}."
            kind = Kind.REPEATS if math.prod(right.shape) > 2 * left.shape[0] else Kind.RESHAPED
            yield Prediction(
                kind,
                right.shape + left.shape[1:],
                _dtypes(left)[:1],
                why,
                (left, right),
                thresholds.CLOSE_AGREEMENT,
                True,
            )
        return
    is_operator = isinstance(expression.node, ast.BinOp)
    is_product = isinstance(getattr(expression.node, "op", None), ast.MatMult)
    if not is_product:
        yield from _broadcast(expression, left, right)
    if (
        len(right.shape) == 2 == len(left.shape)
        and left.shape[1] == right.shape[0]
        and (is_product or not is_operator)
    ):
        found = _product(Kind.PAIRS, (lengths.axis(left, 0), lengths.axis(right, 1)))
        if math.prod(found.shape) > max(math.prod(each.shape) for each in data):
            is_dense = "sparse" not in (left.form.family, right.form.family)
            yield replace(
                found, tolerance=thresholds.CLOSE_AGREEMENT, is_certain=is_product and is_dense
            )


def _copies(memory: MemoryFacts, data: list[Given]) -> Iterator[Prediction]:
    for each in data:
        held, own = memory.holder(each.node), shapes.dtype_of(each.form)
        kind, why = Kind.COPY, f"That is a copy of {each.text}."
        if each.form.family == "sparse":
            kind, why = (
                Kind.DENSE,
                f"That is the sparse matrix {each.quoted} with every zero written out.",
            )
        elif each.form.item_shape and shapes.dense_bytes(each.form) > thresholds.FAR_LARGER * (
            held.bytes if held else memory.used_bytes
        ):
            kind = Kind.WINDOWS
            why = f"The items of {each.quoted} share their values, and here each gets its own copy."
        elif not own:
            continue
        elif shapes.dense_bytes(each.form) > max(memory.used_bytes, held.bytes if held else 0):
            kind = Kind.DENSE
            why = f"That is every value of {each.text}, which so far took much less RAM."
        dtypes = (*_dtypes(each), *(["float32"] if shapes.item_bytes(own) < 4 else []))
        yield Prediction(kind, each.shape, dtypes, why, (each,), thresholds.CLOSE_AGREEMENT / 2)
    if len(data) > 1 and len({each.shape[1:] for each in data}) == 1:
        shape = (sum(each.shape[0] for each in data), *data[0].shape[1:])
        why = f"That is a copy of {words.listing([each.quoted for each in data])} together."
        yield Prediction(Kind.COPY, shape, _dtypes(*data), why, tuple(data))


def _with_a_number(expression: Expression, data: list[Given]) -> Iterator[Prediction]:
    node = expression.node
    if not isinstance(node, ast.BinOp) or not isinstance(node.right, ast.Constant):
        return
    for each in data:
        if each.form.family == "array" and (own := shapes.dtype_of(each.form)):
            is_float = isinstance(node.op, ast.Div) or isinstance(node.right.value, float)
            dtype = "float64" if is_float and "int" in own else own
            why = f"That is a copy of {each.text}."
            yield Prediction(Kind.COPY, each.shape, (dtype,), why, (each,), is_certain=True)


def _spelled(expression: Expression) -> Iterator[Prediction]:
    tuples = [each.elts for each in expression.inputs if isinstance(each, ast.Tuple | ast.List)]
    singles = [[each] for each in expression.inputs]
    for nodes in (*tuples, *([expression.call.args] if expression.call else []), *singles):
        parts = [each for node in nodes if (each := lengths.spelled(expression, node))]
        if parts and len(parts) == len(nodes):
            found = _product(Kind.SPELLED, tuple(parts), "float32", "uint8")
            asked = words.listing(list(dict.fromkeys(e.text for e in parts if "`" in e.text)))
            why = f"That is the shape in the call{asked and f', from {asked}'}."
            is_certain = nodes in tuples[:1] and (expression.callee or "").endswith(_MAKERS)
            tolerance = thresholds.CLOSE_AGREEMENT / 2
            yield replace(found, why=why, tolerance=tolerance, is_certain=is_certain)


def _are_one_set(one: Length, other: Length) -> bool:
    axes = {len(each.given.shape) for each in (one, other) if each.given}
    return one.count == other.count and len(axes) > 1


def _products(expression: Expression, data: list[Given]) -> Iterator[Prediction]:
    known = [e for e in lengths.of_data(expression) if e.count >= thresholds.LEAST_TELLING_LENGTH]
    rows = [each for each in known if each.of is Of.ROWS]
    categories = [each for each in known if each.of is Of.CATEGORIES]
    narrow = [] if all(each.form.dtype == "float64" for each in data) else ["float32"]
    for row, category in itertools.product(rows, categories):
        if row.given is category.given:
            yield _product(Kind.CATEGORIES, (row, category), "bool")
    # Two tables before one with itself: where they are equally long, the call is about both.
    # A table with one value for each of its rows is a data set with its labels.
    both = (pair for pair in itertools.combinations(rows, 2) if not _are_one_set(*pair))
    yield from (_product(Kind.PAIRS, pair, *narrow) for pair in both)
    yield from (_product(Kind.PAIRS, (e, e)) for e in known if e.of is not Of.CATEGORIES)
    for each in rows:
        whole = _product(Kind.PAIRS, (each, each))
        yield replace(whole, shape=(each.count * (each.count - 1) // 2,))
    for grid in (each for each in data if len(each.shape) > 1):
        cells = lengths.values(grid)
        yield _product(Kind.PAIRS, (cells, cells))
        lists = (e for e in rows if e.given and len(e.given.shape) == 1)
        others = (each for each in lists if each.count != grid.shape[0])
        yield from (_product(Kind.REPEATS, (each, cells)) for each in others)
    for three in itertools.combinations(rows, 3):
        yield _product(Kind.PAIRS, three, *narrow)
    for count in (2, 3):
        for parts in itertools.combinations(categories, count):
            if all(each.column and each.column in (expression.text or "") for each in parts):
                yield _product(Kind.CATEGORIES, parts, "bool")
    for number in lengths.numbers(expression):
        yield _product(Kind.SPELLED, (number, number))
        yield from (_product(Kind.REPEATS, (each, number)) for each in rows)
        yield from (
            _product(Kind.REPEATS, (number, lengths.values(e))) for e in data if len(e.shape) > 1
        )


def from_the_library(expression: Expression) -> Iterator[Prediction]:
    """From the library's own variables. They name no operand, since no edit can reach them."""
    settings = [each for each in lengths.numbers(expression) if not each.is_literal]
    for frame in reversed(expression.inner):
        arrays = [each for each in frame if each.form.family != "shape"]
        for left, right in itertools.combinations(arrays, 2):
            shape = shapes.broadcast(left.shape, right.shape) or ()
            if math.prod(shape) > thresholds.FAR_LARGER * max(
                map(math.prod, (left.shape, right.shape))
            ):
                why = (
                    f"Inside it, {left.quoted} has shape {left.shape} and `{right.name}` has "
                    f"{right.shape}, so each value of one meets every value of the other."
                )
                yield Prediction(Kind.PAIRS, shape, _dtypes(left, right), why)
        largest = sorted((e for e in arrays if e.shape[1:]), key=lambda e: math.prod(e.shape))[-1:]
        for number, array in itertools.product(settings, largest):
            yield replace(_product(Kind.REPEATS, (number, lengths.values(array))), operands=())
        for each in (e for e in frame if e.form.family == "shape"):
            why = f"That is {each.quoted}."
            yield Prediction(Kind.SPELLED, each.shape, ("float64", "float32", "uint8"), why)


def is_plausible(product: Prediction, expected: set[Mechanism]) -> bool:
    """Some product matches by chance now and then, so it must not contradict what is known."""
    return not expected or bool(expected & {product.kind.mechanism, Mechanism.AT_ONCE})


def from_operands(memory: MemoryFacts, expected: set[Mechanism]) -> Iterator[Prediction]:
    expression = memory.expression
    data = [each for each in expression.operands if each.shape]
    yield from _of_an_operator(expression, data)
    yield from _copies(memory, data)
    yield from (e for each in expression.ingredients for e in _copies(memory, [each]))
    yield from _with_a_number(expression, data)
    yield from _spelled(expression)
    if not isinstance(expression.node, ast.BinOp | ast.Compare) or not data[1:]:
        held = [each for each in expression.ingredients if each.shape]
        yield from (e for e in _products(expression, [*data, *held]) if is_plausible(e, expected))
