"""Joins whose keys repeat on both sides, and so multiply the rows."""

import ast
import itertools
import re
from collections.abc import Iterator

from jupyter_tfwatch.diagnose import thresholds, words
from jupyter_tfwatch.diagnose.evidence.expression import Expression, Given
from jupyter_tfwatch.diagnose.evidence.memory import MemoryFacts
from jupyter_tfwatch.diagnose.mechanisms import operations
from jupyter_tfwatch.diagnose.mechanisms.explanation import Explanation
from jupyter_tfwatch.diagnose.model import Mechanism, Reason
from jupyter_tfwatch.diagnose.source import syntax
from jupyter_tfwatch.record.holdings import Column

_JOINS = (
    "pandas:merge",
    "pandas:DataFrame.merge",
    "pandas:DataFrame.join",
    "polars:DataFrame.join",
)
_SUFFIXES = ("suffixes", "suffix", "lsuffix", "rsuffix")
_INDEX_BYTES = 8
Keys = tuple[str, ...]


class Join(Explanation, kw_only=True):
    left: Given
    right: Given
    keys: tuple[str, ...]
    forgotten: tuple[str, ...] = ()  # both tables have these too
    renamed: tuple[str, str] | None = None  # a further key, as the left and the right table name it
    is_cross: bool = False


def _sides(expression: Expression) -> tuple[Given, Given] | None:
    call, given = expression.call, {each.node: each for each in expression.operands}
    if call is None or not set(_JOINS) & set(expression.called[:3]):
        return None
    is_function = expression.callee == "pandas:merge"
    nodes = [*([] if is_function else [getattr(call.func, "value", call.func)]), *call.args]
    nodes += filter(None, (syntax.keyword(call, name) for name in ("left", "right", "other")))
    sides = []
    for name, node in zip(("left", "right"), nodes, strict=False):
        inside = expression.library_variable(name, f"self.{name}")
        sides.append(
            given.get(node) or (inside and Given(node, inside.form, inside.distinct_on_shared))
        )
    found = [each for each in sides if each and each.shape]
    return (found[0], found[1]) if len(found) == 2 else None


def _labels(expression: Expression, keyword: str) -> tuple[str, ...]:
    node = expression.call and syntax.keyword(expression.call, keyword)
    return syntax.strings(expression.program.value_of(node)) if node else ()


def columns(table: Given) -> dict[str, Column]:
    return {each.name: each for each in table.form.columns or ()}


def _result_rows(memory: MemoryFacts, left: Given, right: Given, distinct: int) -> int:
    """Counted, or estimated as if keys were evenly spread, where a request bears that out."""
    counted = memory.expression.library_variable("left_indexer", "right_indexer", "lidx")
    if counted and counted.form.shape:
        return counted.form.shape[0]
    estimate = left.shape[0] * right.shape[0] // distinct if distinct else 0
    indexes = [each.bytes / (_INDEX_BYTES * estimate) for each in memory.requests if estimate]
    is_near = (
        abs(each / whole - 1) < thresholds.ESTIMATE_AGREEMENT
        for each in indexes
        for whole in (1, 2)
    )
    return estimate if any(is_near) else 0


def _renamed(left: Given, right: Given, key: Column) -> tuple[str, str] | None:
    """The only two columns that look alike, if with the key they can tell all right rows apart."""
    own, other = columns(left), columns(right)
    pairs = [
        (a.name, b.name)
        for a, b in itertools.product(own.values(), other.values())
        if a.name not in other and b.name not in own
        if (a.dtype, a.distinct) == (b.dtype, b.distinct)
        if (key.distinct or 0) * (b.distinct or 0) == right.shape[0]
    ]
    return pairs[0] if len(pairs) == 1 else None


def _keys(expression: Expression, call: ast.Call, shared: list[str]) -> tuple[str, ...]:
    is_implied = (
        syntax.has_only(call, "how suffixes")
        and expression.callee != "pandas:DataFrame.join"
        and len(call.args) <= 1 + (expression.callee == "pandas:merge")
    )
    named = _labels(expression, "on") or _labels(expression, "right_on")
    return named or tuple(shared if is_implied else ())


def _multiplies(memory: MemoryFacts, left: Given, right: Given, rows: int, held_bytes: int) -> bool:
    """With the key unique on one side, there are never more rows than both tables have."""
    both_rows = left.shape[0] + right.shape[0]
    if rows:
        return rows > both_rows
    width = sum(each.shape[-1] for each in (left, right) if len(each.shape) > 1)
    return memory.need_bytes >= max(
        thresholds.MATCHING_BYTES_PER_ROW * both_rows,
        thresholds.FAR_LARGER * held_bytes,
        2 * _INDEX_BYTES * both_rows * width,
    )


def _forgotten(memory: MemoryFacts, left: Given, right: Given, keys: Keys) -> Keys:
    """The other columns that both tables have, where they could complete the key."""
    other = columns(right)
    shared = (each for each in columns(left) if each in other and each not in keys)
    found = tuple(each for each in shared if not (other[each].dtype or "").startswith("float"))
    # Code that names `date_x` or `date_y` wants both.
    wants_both = any(memory.program.has_name(f"{re.escape(e)}_(?:x|y|right)") for e in found)
    # A table that is joined to itself shares every column, and its pairs are meant.
    is_itself = ast.unparse(left.node) == ast.unparse(right.node)
    still_repeats = right.distinct_on_shared not in (None, right.shape[0])
    return () if wants_both or is_itself or still_repeats else found


def _sizes(left: Given, right: Given) -> str:
    return f"{left.quoted} has {left.shape[0]:,} rows, and {right.quoted} has {right.shape[0]:,}."


def _why(memory: MemoryFacts, right: Given, keys: Keys, key: Column | None, rows: int) -> str:
    name = words.listing(list(keys)) or "key"
    repeats = f"a join makes a row for each pair that matches, and the {name} repeats on both sides"
    if not rows:
        return f"{operations.took(memory)} That is far more than its tables hold: {repeats}."
    if key and key.distinct and (times := round(right.shape[0] / key.distinct)) > 1:
        repeats = f"each {name} is in {right.quoted} {times:,} times on average"
    return f"{operations.subject(memory)} makes about {words.many(rows)} rows: {repeats}."


def _also(right: Given, keys: Keys, forgotten: Keys, renamed: tuple[str, str] | None) -> str:
    if renamed:
        return f"Their columns {renamed[0]} and {renamed[1]} have equally many different values."
    if not forgotten:
        return ""
    unique = f", and ({', '.join(keys + forgotten)}) is unique in {right.quoted}"
    is_unique = right.distinct_on_shared == right.shape[0]
    return f"Both tables also have {words.listing(list(forgotten))}{unique * is_unique}."


def explain(memory: MemoryFacts) -> Iterator[Explanation]:
    expression = memory.expression
    if not (sides := _sides(expression)) or not (call := expression.call):
        return
    left, right = sides
    held_bytes = sum(held.bytes for each in sides if (held := memory.holder(each.node)))
    weight = max([memory.need_bytes, *(e.bytes for e in memory.requests)]) + held_bytes + 1
    if _labels(expression, "how") == ("cross",):
        pairs = words.many(left.shape[0] * right.shape[0])
        text = f"{operations.subject(memory)} makes a row for every pair of rows: {pairs}."
        reason = Reason(Mechanism.ALL_PAIRS, f"{text} {_sizes(left, right)}", True)
        yield Join(reason, weight, left=left, right=right, keys=(), is_cross=True)
        return
    other = columns(right)
    keys = _keys(expression, call, [name for name in columns(left) if name in other])
    key = other.get(keys[0]) if len(keys) == 1 else None
    counted = expression.library_variable("count")
    distinct = int((counted and counted.number) or (key and key.distinct) or 0)
    rows = _result_rows(memory, left, right, distinct)
    is_unique = key and key.distinct == right.shape[0]
    if is_unique or not _multiplies(memory, left, right, rows, held_bytes):
        return
    is_plain = _labels(expression, "on") and not syntax.keyword(call, *_SUFFIXES)
    forgotten = _forgotten(memory, left, right, keys) if is_plain else ()
    renamed = _renamed(left, right, key) if key and is_plain and not forgotten else None
    why = f"{_why(memory, right, keys, key, rows)} {_sizes(left, right)}"
    text = words.sentences(why, _also(right, keys, forgotten, renamed))
    reason = Reason(Mechanism.EXPANSION, text, bool(rows))
    yield Join(
        reason, weight, left=left, right=right, keys=keys, forgotten=forgotten, renamed=renamed
    )
