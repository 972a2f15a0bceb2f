"""The user's loops that were running at the end, and how memory moved while they ran."""

import ast
import itertools
import math
from collections.abc import Callable

from jupyter_tfwatch.diagnose import thresholds, words
from jupyter_tfwatch.diagnose.evidence import shapes
from jupyter_tfwatch.diagnose.evidence.expression import Expression
from jupyter_tfwatch.diagnose.evidence.memory import MemoryFacts
from jupyter_tfwatch.diagnose.source import syntax, tree
from jupyter_tfwatch.record.schema import Sample, Stack
from jupyter_tfwatch.record.value import Value

_CHOICES: dict[str | None, Callable[[int, int], int]] = {
    "itertools:combinations": math.comb,
    "itertools:permutations": math.perm,
}
_MOST_CHOSEN = 20  # beyond that, the count is too long to print


class RunningLoop(Value):
    node: tree.Loop
    inside: Expression  # what was running in it
    samples: list[Sample]  # taken while it ran
    returns: int  # times that it was seen to go back to an earlier place

    @property
    def text(self) -> str:
        """Such as "`for k in range(10):` (line 1)"."""
        return f"{words.code(ast.unparse(self.node).splitlines()[0])} (line {self.node.lineno})"

    @property
    def grown_bytes(self) -> int:
        return self.samples[-1].used_bytes - self.samples[0].used_bytes if self.samples else 0

    @property
    def seconds(self) -> float:
        return self.samples[-1].t - self.samples[0].t if self.samples else 0

    @property
    def has_turned(self) -> bool:
        return self.returns >= thresholds.FEWEST_TURNS

    @property
    def body(self) -> list[ast.AST]:
        """With the user's functions that it calls."""
        nodes = (part for each in self.node.body for part in ast.walk(each))
        return self.inside.program.behind_functions(nodes)


def _measured(inside: Expression, node: tree.Loop) -> RunningLoop:
    facts, place, since = inside.facts, inside.place, inside.facts.end.t
    positions: list[tuple[int, ...]] = []
    for stack in reversed(facts.record.all(Stack)):
        users = [each for each in reversed(facts.places.of(stack.frames)) if each.users]
        if not users:
            continue
        depths = (
            depth
            for depth, each in enumerate(users)
            if (each.file, each.cell_source, each.function)
            == (place.file, place.cell_source, place.function)
            if node.lineno <= (each.line or 0) <= tree.end(node)[0]
        )
        if (depth := next(depths, None)) is None or (facts.cell and stack.t < facts.cell.t):
            break
        positions.append(tuple(each.line or 0 for each in users[depth:]))
        since = stack.t
    returns = sum(later < earlier for later, earlier in itertools.pairwise(positions))
    return RunningLoop(node, inside, [each for each in facts.samples if each.t >= since], returns)


def running(memory: MemoryFacts) -> list[RunningLoop]:
    """Innermost first."""
    return [
        _measured(each, node)
        for each in memory.stack
        if each.statement
        for node in (each.statement, *tree.loops_around(each.statement))
        if isinstance(node, tree.LOOPS)
    ]


def length(inside: Expression, items: ast.AST) -> int | None:
    """How many turns a loop over these makes, where the code or a recorded length says."""
    if shape := shapes.of(form := inside.form(items)):
        return shape[0] if form and form.family != "table" else None
    value = inside.program.value_of(items)
    if isinstance(value, ast.List | ast.Tuple):
        return None if any(isinstance(e, ast.Starred) for e in value.elts) else len(value.elts)
    if not isinstance(value, ast.Call) or not value.args or value.args[0] is items:
        return None
    if syntax.last_name(value.func) in ("enumerate", "sorted", "tqdm", "list"):
        return length(inside, value.args[0])
    return None if value.keywords else _counted(inside, value)


def _counted(inside: Expression, call: ast.Call) -> int | None:
    called = inside.program.function_called(call)
    numbers = [inside.program.integer(each) for each in call.args]
    if called == "builtins:range":
        known = [each for each in numbers if each is not None]
        return len(range(*known[:3])) if known == numbers and all(known[2:]) else None
    if called == "itertools:product":
        return math.prod(length(inside, each) or 0 for each in call.args) or None
    if called in _CHOICES and (count := length(inside, call.args[0])):
        chosen = numbers[1] if numbers[1:] else count
        return _CHOICES[called](count, chosen) if chosen and 0 < chosen <= _MOST_CHOSEN else None
    return None
