"""Memory that was taken earlier and is still held: the fatal line was only the last straw."""

from collections.abc import Iterator

from jupyter_tfwatch.diagnose import thresholds, words
from jupyter_tfwatch.diagnose.evidence.memory import MemoryFacts
from jupyter_tfwatch.diagnose.mechanisms.explanation import AboutHolder, Explanation
from jupyter_tfwatch.diagnose.model import Held, Mechanism, Reason
from jupyter_tfwatch.diagnose.source import feeders
from jupyter_tfwatch.diagnose.source.program import Program
from jupyter_tfwatch.diagnose.words import size
from jupyter_tfwatch.record.holdings import FIGURES, OUT, TRACEBACK

_MOST_NAMED = 3


class Retained(AboutHolder, kw_only=True):
    others: tuple[Held, ...] = ()


def origin(program: Program, held: Held) -> str:
    """Where a holder comes from, or nothing."""
    feeder, count = feeders.of(program, held), held.execution_count
    if feeder is None:
        return f"`{held.name}` grew most in cell [{count}]." if count else ""
    if count and count != feeder.unit.cell.execution_count:
        return f"`{held.name}` was filled by cell [{count}], through {feeder.text}."
    return f"`{held.name}` {'is fed by' if feeder.adds else 'was made by'} {feeder.text}."


def _unmeant(held: Held) -> str | None:
    found, amount = held.holding, size(held.bytes)
    if found.form.family == "cache":
        return f"The cache of {held.name}() holds {amount} ({held.what})."
    if found.is_hidden and found.name == OUT:
        return f"IPython keeps every displayed result in `Out`, and those hold {amount}."
    if found.is_hidden and found.name == TRACEBACK:
        cell = f" in cell [{held.execution_count}]" if held.execution_count else ""
        names = words.listing([f"`{each}`" for each in found.members]) or "they"
        return (
            f"Python keeps the variables of the last error, the {found.form.type}{cell}, and "
            f"{names} held {amount}."
        )
    if found.is_hidden and found.name == FIGURES and (found.form.items or 0) > 1:
        return (
            f"pyplot keeps every figure until it is closed, and {found.form.items:,} open figures "
            f"hold {amount}."
        )
    return None


def _last_straw(memory: MemoryFacts, held_bytes: int) -> str:
    if not memory.request_bytes or memory.need_bytes >= held_bytes:
        return ""
    who = "The running code" if memory.facts.around_the_sleep else "This line"
    return f"{who} asked for only {size(memory.request_bytes)}."


def explain(memory: MemoryFacts) -> Iterator[Explanation]:
    notable = [
        each for each in memory.holders if memory.share(each.bytes) >= thresholds.NOTABLE_SHARE
    ]
    for held in notable:
        if text := _unmeant(held):
            reason = Reason(
                Mechanism.RETENTION, words.sentences(text, _last_straw(memory, held.bytes)), True
            )
            would_help = memory.need_bytes < memory.room_bytes + held.bytes
            weight = thresholds.UNMEANT_WEIGHT * held.bytes + memory.need_bytes if would_help else 0
            yield Retained(reason, weight, held=held)
    is_the_lines = memory.share(memory.need_bytes) >= thresholds.NOTABLE_SHARE
    used = (
        {memory.holder(each.node) for each in memory.expression.operands} if is_the_lines else set()
    )
    named = [
        e
        for e in notable
        if e not in used and not (e.holding.is_hidden or e.holding.is_pending or _unmeant(e))
    ]
    named = named[:_MOST_NAMED]
    held_bytes = sum(each.bytes for each in named)
    # The line needed more than was free, even where no look saw it ask.
    if memory.is_large(held_bytes) and held_bytes > memory.room_bytes:
        who = words.listing([f"`{each.name}`" for each in named])
        text = (
            f"{who} hold {size(held_bytes)}."
            if named[1:]
            else f"{who} ({named[0].what}) holds {size(held_bytes)}."
        )
        first, *rest = (origin(memory.program, each) for each in named)
        text = words.sentences(text, first, _last_straw(memory, held_bytes))
        reason = Reason(Mechanism.RETENTION, text, True)
        yield Retained(
            reason, held_bytes, tuple(filter(None, rest)), held=named[0], others=tuple(named[1:])
        )
