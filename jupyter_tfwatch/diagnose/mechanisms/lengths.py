"""The lengths that an expression was given, from which the size of its result may come."""

import ast
import enum
import math
from collections.abc import Iterator

from jupyter_tfwatch.diagnose import thresholds, words
from jupyter_tfwatch.diagnose.evidence.expression import Expression, Given
from jupyter_tfwatch.diagnose.source import tree
from jupyter_tfwatch.record.value import Value


class Of(enum.Enum):
    ROWS = enum.auto()
    AXIS = enum.auto()  # any but the first
    VALUES = enum.auto()  # all of them
    CATEGORIES = enum.auto()
    NUMBER = enum.auto()  # in the call, or a setting of the library


class Length(Value):
    count: int
    of: Of
    text: str  # such as "the 9,000 rows of `X`"
    given: Given | None = None
    column: str | None = None
    is_estimate: bool = False

    @property
    def is_literal(self) -> bool:
        return self.text == f"{self.count:,}"

    def matches(self, count: int) -> bool:
        """A table of categories has a few other columns too."""
        if self.of is not Of.CATEGORIES:
            return self.count == count
        share = thresholds.ESTIMATE_AGREEMENT if self.is_estimate else thresholds.CLOSE_AGREEMENT
        return abs(self.count - count) <= share * count


def axis(given: Given, position: int) -> Length:
    count, form = given.shape[position], given.form
    noun = "rows" if len(given.shape) > 1 or form.family == "table" else "values"
    if position:
        noun = "columns" if len(given.shape) == 2 else f"positions on axis {position}"
    if form.items and not position:
        noun = "items"
    if form.dims and len(form.dims) == len(given.shape):
        noun = f"steps along {form.dims[position]}"
    kind = Of.AXIS if position else Of.ROWS
    return Length(count, kind, f"the {count:,} {noun} of {given.quoted}", given)


def values(given: Given) -> Length:
    count = math.prod(given.shape)
    return Length(
        count, Of.VALUES, f"the {words.dimensions(given.shape)} values of {given.quoted}", given
    )


def categories(given: Given) -> Iterator[Length]:
    for each in given.form.columns or ():
        if each.distinct and each.distinct > 1:
            count = f"{'about ' * each.is_estimate}{each.distinct:,}"
            where = f"the column {each.name} of " if len(given.shape) > 1 else ""
            text = f"the {count} different values in {where}{given.quoted}"
            yield Length(each.distinct, Of.CATEGORIES, text, given, each.name, each.is_estimate)


def spelled(expression: Expression, node: ast.expr) -> Length | None:
    """A number in the code, or a length that the code takes from a variable."""
    count = expression.program.integer(node)
    match node:
        case ast.Call(ast.Name("len"), [inner]) | ast.Subscript(
            ast.Attribute(inner, "shape"), ast.Constant(0)
        ):
            form = expression.form(inner)
            count = (form.shape[0] if form.shape else form.items) if form else None
    if not count or count < 0:
        return None
    is_literal = isinstance(node, ast.Constant)
    text = f"{count:,}" if is_literal else f"{words.code(tree.code(node), 30)} ({count:,})"
    return Length(count, Of.NUMBER, text)


def numbers(expression: Expression, least: int = thresholds.LEAST_TELLING_LENGTH) -> list[Length]:
    """In its own arguments, in those that made its receiver, and in the library's settings."""
    made = expression.program.value_of(expression.receiver.node) if expression.receiver else None
    nodes = [*expression.inputs]
    if isinstance(made, ast.Call):
        nodes += [*made.args, *(each.value for each in made.keywords)]
    parts = (part for node in nodes for part in getattr(node, "elts", [node]))
    found = [each for part in parts if (each := spelled(expression, part))]
    for call in expression.library_calls:
        for setting in call.operands:
            if setting.number and setting.number == int(setting.number) > 0:
                name, count = setting.name.rpartition(".")[2], int(setting.number)
                found.append(Length(count, Of.NUMBER, f"`{name}` ({count:,})"))
        for inside in call.operands:
            if inside.form.items and inside.form.family in ("list", "dict", "set"):
                text = f"the {inside.form.items:,} items of its `{inside.name.rpartition('.')[2]}`"
                found.append(Length(inside.form.items, Of.NUMBER, text))
    telling = (each for each in reversed(found) if each.count >= least)
    return list({each.count: each for each in telling}.values())[::-1]


def of_data(expression: Expression) -> list[Length]:
    data = [each for each in (*expression.operands, *expression.ingredients) if each.shape]
    found = [axis(each, position) for each in data for position in range(len(each.shape))]
    return found + [length for each in data for length in categories(each)]
