"""The running expression took the memory itself: for all pairs, an expansion, a copy or a file."""

import ast
import math
from collections.abc import Iterator
from dataclasses import replace

from jupyter_tfwatch.diagnose import knowledge, thresholds, words
from jupyter_tfwatch.diagnose.evidence import shapes, sleeping
from jupyter_tfwatch.diagnose.evidence.memory import MemoryFacts, Request
from jupyter_tfwatch.diagnose.knowledge.entries import Entry
from jupyter_tfwatch.diagnose.mechanisms import agreement, lengths
from jupyter_tfwatch.diagnose.mechanisms.explanation import AboutHolder, Explanation
from jupyter_tfwatch.diagnose.mechanisms.predictions import Kind, Prediction
from jupyter_tfwatch.diagnose.model import Mechanism, Reason
from jupyter_tfwatch.diagnose.source import tree
from jupyter_tfwatch.diagnose.words import size

_COLLECTORS = tuple(f"builtins:{each}" for each in ("dict", "list", "set", "sorted", "tuple"))


class Operation(Explanation, kw_only=True):
    prediction: Prediction | None = None
    entry: Entry | None = None


def subject(memory: MemoryFacts) -> str:
    """The running expression, or where that is long, what it calls."""
    expression = memory.expression
    if expression.node is None:
        return "This line" if expression.place.line else "The running code"
    if sleeping.is_a_sleep(memory.program, expression.node):
        return "The running code"  # just before it, or in another thread
    text = words.one_line(tree.code(expression.node))
    if expression.call and len(text) > 50:
        function = words.one_line(tree.code(expression.call.func))
        text = f"{function if len(function) < 40 else '.' + function.rpartition('.')[2]}(…)"
    return words.code(text, 50)


def took(memory: MemoryFacts, who: str | None = None) -> str:
    """Only what was measured."""
    who, amount = who or subject(memory), size(memory.work_bytes)
    if request := next((each for each in memory.requests if each.shape), None):
        return f"{who} {_asked(request)}."
    if memory.request_bytes > memory.work_bytes:
        return f"{who} asked for {size(memory.request_bytes)} at once."
    if memory.may_span_turns:
        return f"{who} was running, once or many times, while memory grew by {amount}."
    return f"{who} had taken {amount} when the memory ran out, and had not finished."


def _asked(request: Request) -> str:
    numbers = f"{words.dimensions(request.shape or ())} {request.dtype or ''}".strip()
    return f"asked for {size(request.bytes)} at once, enough for {numbers} numbers"


def _was_given(memory: MemoryFacts) -> str:
    expression = memory.expression
    given = list(dict.fromkeys(each.text for each in expression.operands if each.shape))[:3]
    made = [each.text for each in expression.ingredients][:2]
    parts = [f"It was given {words.listing(given)}."] if given else []
    counts = (e for o in expression.operands if len(o.shape) == 1 for e in lengths.categories(o))
    parts += [f"There are {each.text.removeprefix('the ')}." for each in counts][:1]
    if made and (opaque := next((each for each in expression.operands if not each.shape), None)):
        parts.append(f"{opaque.quoted} was made from {words.listing(made)}.")
    return " ".join(parts)


def _built_inside(memory: MemoryFacts) -> str:
    """A container in the library's own frames that has most of what the call took."""
    inside = (each for each in memory.facts.holders if each.holding.library)
    held = max(inside, key=lambda each: each.bytes, default=None)
    if not held or not held.holding.form.items or 2 * held.bytes < memory.need_bytes:
        return ""
    return f"{words.capitalised(held.name)} had grown to {size(held.bytes)} ({held.what})."


def _reading(memory: MemoryFacts) -> str:
    """Of a file that is too large to be a setting or a library's own."""
    files = (file for look in memory.expression.looks for file in look.files)
    file = max(files, key=lambda each: each.bytes, default=None)
    if not file or file.bytes < thresholds.LEAST_FILE_SHARE * memory.need_bytes:
        return ""
    return f"It had {words.basename(file.path)} open, which has {size(file.bytes)} on disk."


def _padded_strings(memory: MemoryFacts) -> str:
    expression = memory.expression
    has_strings = any(each.form.item_type == "str" for each in expression.operands)
    is_numpy = (expression.callee or "").startswith("numpy:")
    is_larger = memory.request_bytes > thresholds.FAR_LARGER * memory.operand_bytes
    text = "In a NumPy array, every string gets as much room as the longest."
    return text if has_strings and is_numpy and is_larger else ""


def _takes_everything(memory: MemoryFacts) -> str:
    """Python's own ways to make the whole of something that comes piece by piece."""
    expression = memory.expression
    source = next((each for each in expression.operands if not each.shape), None)
    if source and expression.callee in _COLLECTORS:
        return f"It keeps every item that {source.quoted} gives."
    node, is_whole = expression.node, expression.callee in ("numpy:array", "numpy:asarray")
    is_whole |= isinstance(node, ast.Subscript) and ast.unparse(node.slice) in (":", "...", "()")
    return f"It takes all the values of {source.quoted} at once." if source and is_whole else ""


def _times_its_input(memory: MemoryFacts) -> str:
    arrays = [each for each in memory.expression.operands if each.form.family == "array"]
    given_bytes = sum(shapes.dense_bytes(each.form) for each in arrays)
    times = memory.request_bytes / given_bytes if given_bytes else 0
    is_telling = len(arrays) == 1 and times > 2 * thresholds.MOST_WORKING_COPIES
    is_telling &= memory.request_bytes > memory.work_bytes
    return f"The request is {times:,.0f} times {arrays[0].quoted}." if is_telling else ""


def _is_more_than_copies(memory: MemoryFacts) -> bool:
    given = [each.form for each in memory.expression.operands if each.shape]
    are_arrays = bool(given) and all(each.family == "array" for each in given)
    values = sum(math.prod(shapes.of(each)) for each in given)
    return are_arrays and memory.request_bytes > thresholds.MOST_COPIED_BYTES * values


def _reason(memory: MemoryFacts, prediction: Prediction | None, entry: Entry | None) -> Reason:
    known, reading = entry.why if entry else "", _reading(memory)
    if prediction:
        asked = _asked(Request(prediction.bytes, prediction.shape, prediction.dtypes[0]))
        why = prediction.text
        mechanism = entry.mechanism if entry else prediction.kind.mechanism
        if reading and prediction.kind is Kind.DENSE:
            mechanism, why = Mechanism.AT_ONCE, f"{why} {reading}"
        return Reason(mechanism, words.sentences(f"{subject(memory)} {asked}.", why, known), True)
    facts = words.sentences(took(memory), _was_given(memory))
    if reading and (not entry or entry.mechanism is Mechanism.AT_ONCE):
        return Reason(Mechanism.AT_ONCE, words.sentences(took(memory), reading, known), not known)
    if padded := _padded_strings(memory):
        return Reason(Mechanism.EXPANSION, words.sentences(facts, padded), False)
    if entry and known.startswith("It "):
        told = (
            f"{subject(memory)}{known.removeprefix('It')}",
            took(memory, "It"),
            _was_given(memory),
        )
        return Reason(entry.mechanism, words.sentences(*told), False)
    if entry:
        return Reason(entry.mechanism, words.sentences(known, facts), False)
    if taken := _takes_everything(memory):
        return Reason(Mechanism.AT_ONCE, words.sentences(facts, taken), False)
    if built := _built_inside(memory):
        return Reason(Mechanism.ACCUMULATION, words.sentences(facts, built), True)
    held = [(e, h) for e in memory.expression.operands if (h := memory.holder(e.node))]
    given, largest = max(held, key=lambda pair: pair[1].bytes, default=(None, None))
    if (
        given
        and largest
        and memory.is_large(largest.bytes)
        and memory.need_bytes < thresholds.MOST_WORKING_COPIES * largest.bytes
    ):
        text = (
            f"{given.text} holds {size(largest.bytes)}, and stays in memory while the result is "
            "made."
        )
        return Reason(Mechanism.COPY, words.sentences(text, took(memory)), False)
    return Reason(None, words.sentences(facts, _times_its_input(memory)), True)


def _warning(memory: MemoryFacts) -> str:
    """A library has often named the trouble itself, in this cell or where an operand was made."""
    expression, cell = memory.expression, memory.facts.cell
    units = (tree.unit_of(each) for each in memory.behind if isinstance(each, ast.Call))
    counts = {each.cell.execution_count for each in units if each}
    counts.add(cell.execution_count if cell else None)
    near = (each for each in memory.facts.warnings if each.execution_count in counts)
    found = (each for each in near if each.can_matter and not each.while_importing)
    if not expression.operands or not (newest := next(found, None)):
        return ""
    return f'Shortly before, there was a warning: "{words.shortened(newest.text, 300)}"'


def _filled_late(memory: MemoryFacts) -> Iterator[Explanation]:
    """`np.zeros` and `np.empty` succeed at any size: RAM is taken as the array is written to."""
    for held in memory.holders[:1]:
        form = held.holding.form
        whole_bytes = shapes.dense_bytes(form)
        is_growing = memory.facts.cell and held.execution_count == memory.facts.cell.execution_count
        is_unfilled = (
            whole_bytes - held.bytes
            > memory.limit_bytes - memory.used_bytes + thresholds.LEAST_REQUEST_BYTES
        )
        if (
            form.family in ("array", "tensor")
            and form.shape
            and is_growing
            and is_unfilled
            and memory.is_large(held.bytes)
        ):
            text = (
                f"`{held.name}` ({held.what}) takes {size(whole_bytes)} once it is filled. It took "
                f"no RAM when it was made, and had reached {size(held.bytes)}."
            )
            yield Unfilled(
                Reason(Mechanism.AT_ONCE, text, True),
                whole_bytes + held.bytes + memory.need_bytes,
                held=held,
            )


class Unfilled(AboutHolder):
    """An array that takes its RAM only as it is written to."""


def explain(memory: MemoryFacts) -> Iterator[Explanation]:
    yield from _filled_late(memory)
    found = agreement.measured(memory, knowledge.mechanisms_of(memory.expression))
    prediction = found or agreement.certain(memory)
    entry = knowledge.entry_for(
        memory.expression, prediction.kind.mechanism if prediction else None
    )
    if entry and entry.mechanism is Mechanism.COPY and _is_more_than_copies(memory):
        entry = None
    need_bytes = max(memory.need_bytes, prediction.bytes if prediction else 0)
    if prediction and not found:
        text = f"{subject(memory)} makes {words.dimensions(prediction.shape)} numbers."
        reason = Reason(prediction.kind.mechanism, f"{text} {prediction.text}", False)
    elif memory.share(need_bytes) < thresholds.NOTABLE_SHARE:
        return
    else:
        reason = _reason(memory, found, entry)
    if not entry:
        reason = replace(reason, text=words.sentences(reason.text, _warning(memory)))
    # What a copy is made of is part of the same trouble.
    yield Operation(reason, need_bytes + memory.operand_bytes, prediction=prediction, entry=entry)
