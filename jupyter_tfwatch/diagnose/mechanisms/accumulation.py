"""Memory that piled up turn by turn: in a variable, in unfinished calls, or out of sight."""

import ast
import math
from collections import Counter
from collections.abc import Iterator

from jupyter_tfwatch.diagnose import thresholds, words
from jupyter_tfwatch.diagnose.evidence import loops, shapes, trends
from jupyter_tfwatch.diagnose.evidence.loops import RunningLoop
from jupyter_tfwatch.diagnose.evidence.memory import MemoryFacts
from jupyter_tfwatch.diagnose.mechanisms.explanation import AboutHolder, Explanation
from jupyter_tfwatch.diagnose.model import Held, Mechanism, Reason
from jupyter_tfwatch.diagnose.source import feeders, syntax, tree
from jupyter_tfwatch.diagnose.source.feeders import Feeder
from jupyter_tfwatch.diagnose.words import size
from jupyter_tfwatch.record import derived
from jupyter_tfwatch.record.holdings import FIGURES, Holding

FIGURE_MAKERS = ("figure", "subplots", "subplot_mosaic")
_PRINTING = ("ipykernel/iostream.py", "jupyter_client/session.py")
_COMPREHENSIONS = {"list": ast.ListComp, "dict": ast.DictComp, "set": ast.SetComp}
_EXITS = (ast.Break, ast.Return, ast.Raise, ast.Yield)
# What an item keeps alive, by a family that the walk found in it.
_KEPT_WITH_IT = {
    "history": "A History keeps its whole model, with the optimizer.",
    "figure": "A figure keeps its pixels until it is closed and collected.",
}


class Pile(AboutHolder, kw_only=True):
    feeder: Feeder | None = None
    maker: ast.expr | None = None  # the comprehension or call that was building it
    turns: int | None = None  # that there would have been in all
    has_views: bool = False
    feeds_its_own_loop: bool = False


class Unseen(Explanation, kw_only=True):
    loop: RunningLoop | None = None
    is_output: bool = False
    makes_figures: bool = False


class Recursion(Explanation):
    """Unfinished calls of one function."""


def _building(memory: MemoryFacts, held: Holding) -> tuple[ast.expr, int | None] | None:
    """The outermost running comprehension, or `list(...)`, that makes it. And its length."""
    kind = _COMPREHENSIONS.get(held.form.type, ())
    for each in reversed(memory.stack):
        function = each.statement and tree.function_of(each.statement)
        if held.function and getattr(function, "name", None) != held.function:
            continue
        around = (
            [each.node, *tree.ancestors(each.node)] if each.node else each.program.at(each.place)
        )
        for node in around:
            if isinstance(node, tree.COMPREHENSIONS) and isinstance(node, kind):
                counts = (0 if e.ifs else loops.length(each, e.iter) or 0 for e in node.generators)
                return node, math.prod(counts) or None
        if each.call and each.call.args and each.callee in ("builtins:list", "builtins:tuple"):
            return each.call, loops.length(each, each.call.args[0])
    return None


def _never_ends(loop: tree.Loop, name: str) -> str | None:
    nodes = list(ast.walk(loop))
    if any(isinstance(each, _EXITS) for each in nodes):
        return None
    if isinstance(loop, ast.While):
        parts = list(ast.walk(loop.test))
        names = sorted({each.id for each in parts if isinstance(each, ast.Name)})
        is_plain = not any(
            isinstance(e, ast.Call | ast.Attribute | ast.Subscript | ast.NamedExpr) for e in parts
        )
        changed = {e.id for e in nodes if isinstance(e, ast.Name) and isinstance(e.ctx, ast.Store)}
        changed |= {syntax.last_name(e.value) or "" for e in nodes if isinstance(e, ast.Attribute)}
        is_fixed = (
            is_plain and isinstance(loop.test, ast.Compare) and names and not changed & set(names)
        )
        return (
            f"The loop itself never changes {words.listing(names)}, which its condition tests."
            if is_fixed
            else None
        )
    return (
        f"The loop adds to `{name}` while it goes through `{name}`."
        if ast.unparse(loop.iter) == name
        else None
    )


def _pile(memory: MemoryFacts, held: Held) -> Pile | None:
    form, running = held.holding.form, loops.running(memory)
    if held.holding.is_pending:
        maker, turns = _building(memory, held.holding) or (None, None)
        feeder, source = None, f"It comes from {words.code(tree.code(maker), 50)}." if maker else ""
    else:
        feeder, maker = feeders.of(memory.program, held), None
        # `x = f(x)` piles up over calls only if a loop makes them, and `x` outlives each.
        outlives_calls = feeder and (feeder.adds or (running and not held.holding.function))
        is_repeated = feeder and (
            tree.loops_around(feeder.statement)
            or (tree.function_of(feeder.statement) and outlives_calls)
        )
        if not feeder or not is_repeated or not (feeder.adds or feeder.builds_on_itself):
            return None
        inside = {each.node: each.inside for each in running}
        counts = [
            loops.length(inside[e], e.iter) if e in inside and isinstance(e, ast.For) else None
            for e in tree.loops_around(feeder.statement)
        ]
        turns = math.prod(each or 0 for each in counts or [0]) or None
        source = f"{feeder.text} adds to it again and again."
    if form.items is None and not (feeder and feeder.builds_on_itself):
        return None
    name = words.capitalised(held.name) if held.holding.is_pending else f"`{held.name}`"
    told = [f"{name} had grown to {size(held.bytes)} ({held.what}).", source]
    item_bytes = held.bytes / (form.items or 1)
    if form.items and form.items > 1 and item_bytes >= thresholds.MIB:
        told.append(f"Each item takes about {size(item_bytes)}.")
    has_views = (
        bool(form.item_shape)
        and held.bytes > thresholds.FAR_LARGER * shapes.dense_bytes(form)
        and item_bytes > thresholds.MIB / 16
    )
    if has_views:
        told.append(
            f"An item is only {words.dimensions(form.item_shape or ())} numbers, but keeps the "
            "larger array that it was cut from."
        )
    told += [text for family, text in _KEPT_WITH_IT.items() if family in held.holding.contains]
    is_copied = bool(
        feeder and feeder.builds_on_itself and feeder.statement is memory.expression.statement
    )
    if is_copied:
        told.append("That statement copies all of it each time, so it needs the room twice.")
    elif feeder and feeder.builds_on_itself and not tree.loops_around(feeder.statement):
        return None
    loop = next(iter(tree.loops_around(feeder.statement)), None) if feeder else None
    endless = loop and _never_ends(loop, held.name)
    if form.items and turns and turns > form.items and not endless:
        total = words.many(turns)
        told.append(f"The loop has {total} turns." if feeder else f"It would have {total} items.")
    # The step in hand is one more turn, unless it is larger than all the earlier ones together.
    is_a_turn = is_copied or memory.need_bytes < held.bytes
    parts_bytes = memory.operand_bytes * is_copied
    return Pile(
        Reason(Mechanism.ACCUMULATION, words.sentences(*told, endless or ""), True),
        max(held.bytes, parts_bytes) + max(parts_bytes, memory.need_bytes * is_a_turn) + 1,
        held=held,
        feeder=feeder,
        maker=maker,
        turns=turns,
        has_views=has_views,
        # One that adds only now and then, or several at a time, is a list of work, as in a search.
        feeds_its_own_loop=isinstance(loop, ast.For)
        and bool(endless and feeder and feeder.item and feeder.statement in loop.body),
    )


def _is_still_growing(memory: MemoryFacts, held: Held) -> bool:
    cell, now = memory.facts.cell, memory.program.now
    if not cell or held.execution_count != cell.execution_count:
        return False
    feeder = feeders.of(memory.program, held)
    if held.holding.is_pending or not feeder or tree.function_of(feeder.statement) or not now:
        return True
    return any(tree.is_within(now, each) for each in tree.loops_around(feeder.statement))


def _recursion(memory: MemoryFacts) -> Iterator[Explanation]:
    depths = Counter(each.function for each in memory.facts.stack if each.users)
    locals_ = Counter((e.name, e.holding.function) for e in memory.holders if e.holding.function)
    for (name, function), copies in locals_.most_common(1):
        if copies >= thresholds.FEWEST_RECURSIONS:
            largest = max(each.bytes for each in memory.holders if each.name == name)
            depth = max(copies, depths[function])
            text = (
                f"{function}() calls itself, and each unfinished call keeps its own `{name}`: at "
                f"least {depth} calls, with up to {size(largest)} each."
            )
            yield Recursion(
                Reason(Mechanism.ACCUMULATION, text, True), min(depth * largest, memory.used_bytes)
            )


def _unseen(memory: MemoryFacts) -> Iterator[Explanation]:
    """Growth over the turns of a loop, which no variable has."""
    facts = memory.facts
    for loop in reversed(loops.running(memory)):
        count = facts.cell.execution_count if facts.cell else None
        grown = [
            e for e in memory.holders if e.execution_count == count and e.holding.name != FIGURES
        ]
        grown = [each for each in grown if "figure" not in each.holding.contains]
        unseen_bytes = loop.grown_bytes - sum(each.holding.grown_bytes for each in grown)
        if not memory.is_large(unseen_bytes) or unseen_bytes < 2 * memory.request_bytes:
            continue
        growth = (
            f"Memory grew by {size(unseen_bytes)} in {words.duration(loop.seconds)} while "
            f"{loop.text} ran, and no variable holds that."
        )
        called = {memory.program.qualified(e.func) for e in loop.body if isinstance(e, ast.Call)}
        is_printing = "builtins.print" in called and facts.header.kind == "kernel"
        is_steady = derived.steady_growth([each.used_bytes for each in loop.samples], 1)
        is_one_step = len(loop.node.body) == 1 and loop.seconds > thresholds.STEADY_S and is_steady
        weight = unseen_bytes + memory.need_bytes + 1
        if is_printing and (facts.stack_mentions(*_PRINTING) or _is_mostly_printing(memory, loop)):
            text = (
                "The loop prints faster than the notebook takes its output, which piles up. "
                f"{growth}"
            )
            yield Unseen(
                Reason(Mechanism.ACCUMULATION, text, False), weight, loop=loop, is_output=True
            )
        elif called & {f"matplotlib.pyplot.{e}" for e in FIGURE_MAKERS} and loop.returns:
            text = f"Each turn makes a figure. {_KEPT_WITH_IT['figure']} {growth}"
            yield Unseen(
                Reason(Mechanism.ACCUMULATION, text, False), weight, loop=loop, makes_figures=True
            )
        elif (
            loop.has_turned and is_steady and 2 * memory.work_bytes < unseen_bytes
        ) or is_one_step:
            text = f"{growth} Something that the loop calls keeps a part from each turn."
            yield Unseen(Reason(Mechanism.ACCUMULATION, text, False), unseen_bytes + 1, loop=loop)
        else:
            continue
        return


def _is_mostly_printing(memory: MemoryFacts, loop: RunningLoop) -> bool:
    """Nothing else in the loop could take memory."""
    calls = (each for each in loop.body if isinstance(each, ast.Call))
    return all((memory.program.qualified(e.func) or "").startswith("builtins.") for e in calls)


def _over_training(memory: MemoryFacts) -> Iterator[Explanation]:
    for step, grown_bytes, count in trends.of_training(memory):
        named_bytes = max(
            (each.bytes for each in memory.holders if each.holding.form.items), default=0
        )
        if memory.is_large(grown_bytes * count - named_bytes):
            text = (
                f"Memory grew by {size(grown_bytes)} with each of {count} {step}s, and no "
                "variable holds that."
            )
            yield Unseen(
                Reason(Mechanism.ACCUMULATION, text, True), grown_bytes * count - named_bytes
            )


def explain(memory: MemoryFacts) -> Iterator[Explanation]:
    for held in memory.holders[:3]:
        is_notable = (
            memory.share(held.bytes) >= thresholds.NOTABLE_SHARE and not held.holding.is_hidden
        )
        if is_notable and _is_still_growing(memory, held) and (pile := _pile(memory, held)):
            yield pile
    yield from _recursion(memory)
    yield from _unseen(memory)
    yield from _over_training(memory)
