"""A memory death in numbers: the room that there was, and what the running expression took."""

import ast
import itertools
import re
from functools import cached_property

from jupyter_tfwatch.diagnose import thresholds
from jupyter_tfwatch.diagnose.evidence import requests, shapes
from jupyter_tfwatch.diagnose.evidence.expression import Expression
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.diagnose.model import Held, Place
from jupyter_tfwatch.diagnose.source import syntax, tree
from jupyter_tfwatch.record.holdings import Form
from jupyter_tfwatch.record.schema import Sample
from jupyter_tfwatch.record.value import Value

_OWN_ALLOCATORS = {"pyarrow", "polars", "duckdb", "_duckdb"}


class Request(Value):
    """Memory that was asked for at once."""

    bytes: int
    shape: shapes.Shape | None = None  # where the array itself was seen, or an error states it
    dtype: str | None = None
    slack_bytes: int = 0  # so much of it may belong to code that ran just before


def newly_mapped_bytes(before: Sample, after: Sample) -> int:
    """Apart from what new threads account for."""
    jump = (after.mapped_bytes or 0) - (before.mapped_bytes or 0)
    return jump - thresholds.THREAD_BYTES * max(0, after.threads - before.threads)


def _is_close(size: int, other: int) -> bool:
    return abs(size - other) < thresholds.CLOSE_AGREEMENT * other


class MemoryFacts:
    def __init__(self, facts: Facts, depth: int = 0) -> None:
        """`depth` of the user's innermost frames are passed over."""
        self.facts, self.program = facts, facts.code
        self.limit_bytes = facts.limits.memory_bytes or 0
        self.used_bytes = facts.sample.used_bytes if facts.sample else 0
        # The arrays in libraries' frames are the expression's own work.
        self.holders = tuple(each for each in facts.holders if not each.holding.library)
        # Sizes are measured by the lines that were sampled, and a loop's first line was not.
        seen = facts.stack if facts.around_the_sleep else (facts.location, *facts.stack)
        users = [each for each in seen if each and each.users]
        lines = {(each.line, each.source, each.function): each for each in users}
        self.stack = [Expression(facts, each) for each in [*lines.values()][depth:] or [Place()]]
        self.expression = self.stack[0]

    @classmethod
    def of(cls, facts: Facts) -> "MemoryFacts":
        """The innermost line may be only the last step of a call that took far more."""
        inner = cls(facts)
        for depth in range(1, len(inner.stack)):
            statement = inner.stack[depth - 1].statement
            if statement and tree.loops_around(statement) and not inner.stack[depth].beneath:
                break  # the user's own loop says more
            outer = cls(facts, depth)
            is_more = outer.work_bytes > thresholds.FAR_LARGER * inner.need_bytes
            if is_more and outer.is_large(outer.work_bytes) and not outer.may_span_turns:
                return outer
        return inner

    @property
    def is_limit_shared(self) -> bool:
        """Whether other processes count against it too."""
        return self.facts.limits.memory_kind not in ("address-space", "data")

    def share(self, size: float) -> float:
        return size / self.limit_bytes if self.limit_bytes else 0.0

    def is_large(self, size: float) -> bool:
        return self.share(size) >= thresholds.LARGE_SHARE

    def holder(self, node: ast.AST) -> Held | None:
        name = ast.unparse(node)
        return next((each for each in self.holders if each.name == name), None)

    @cached_property
    def samples(self) -> list[Sample]:
        """From the last one before the expression began."""
        facts = self.facts
        if not facts.header.python:
            return []
        since = self.expression.began() - thresholds.SAMPLING_SLACK_S
        first = sum(each.t < since for each in facts.samples)
        return facts.samples[max(0, min(first, len(facts.samples) - 1) - 1) :]

    @cached_property
    def _jumps(self) -> list[tuple[Sample, int]]:
        pairs = itertools.pairwise(self.samples)
        jumps = ((before, newly_mapped_bytes(before, after)) for before, after in pairs)
        return [each for each in jumps if each[1] >= thresholds.LEAST_REQUEST_BYTES]

    @cached_property
    def refused(self) -> Request | None:
        if not (hit := self.facts.said("out-of-memory")) or not (
            size := requests.stated_bytes(hit.line)
        ):
            return None
        if stated := re.search(r"shape \(([\d, ]{1,200})\) and data type (\w{1,20})", hit.line):
            return Request(size, tuple(map(int, re.findall(r"\d+", stated[1]))), stated[2])
        return Request(size)

    @property
    def is_in_tensorflow(self) -> bool:
        """With oneDNN it maps pools that double in size, however small its tensors."""
        return not self.refused and self.facts.stack_mentions("tensorflow/python/")

    @cached_property
    def _last_may_be_a_pool(self) -> bool:
        """Some allocators map far more than they were asked for. Arrow's takes 1 GiB at a time."""
        if self.refused or not self.last_jump:
            return False
        size, called = self.last_jump[0], self.expression.called
        if any(_is_close(each.bytes, size) for each in self._arrays):
            return False
        is_an_arena = 0 <= size - thresholds.ARENA_BYTES < thresholds.ARENA_BYTES / 2
        packages = {each.partition(":")[0] for each in called}
        return (
            self.is_in_tensorflow
            or bool(packages & _OWN_ALLOCATORS)
            or (is_an_arena and "pandas" in packages)
        )

    @cached_property
    def last_jump(self) -> tuple[int, int] | None:
        """Its size, and the part that was still empty. Gradual growth fills as it maps."""
        if self.refused:
            return self.refused.bytes, self.refused.bytes
        if not self._jumps:
            return None
        last = self.samples[-1]
        before, jump = max(
            self._jumps[-3:], key=lambda each: each[1] - (last.rss_bytes - each[0].rss_bytes)
        )
        grown = last.used_bytes - self.samples[0].used_bytes
        if jump <= thresholds.POOL_BYTES and grown > 2 * jump:
            return None  # an allocator's next pool
        still_mapped = (last.mapped_bytes or 0) - (before.mapped_bytes or 0)
        empty = min(jump, still_mapped) - max(0, last.rss_bytes - before.rss_bytes)
        return (jump, empty) if empty > thresholds.LEAST_REQUEST_BYTES / 4 else None

    @property
    def request_bytes(self) -> int:
        """What it is known to have asked for at once, or zero."""
        return self.last_jump[0] if self.last_jump and not self._last_may_be_a_pool else 0

    @cached_property
    def _arrays(self) -> list[Request]:
        """Those that it had made in libraries' frames, largest first, and holders before views."""
        mapped_bytes = sum(jump for _, jump in self._jumps) + self.work_bytes * bool(self.refused)
        given = [e.form for e in self.expression.operands] + [e.holding.form for e in self.holders]
        own = {(each.shape, each.dtype) for each in given}
        working = [each.holding.form for each in self.facts.holders if each.holding.library]
        seen = [each.form for call in self.expression.library_calls for each in call.operands]

        def rank(form: Form) -> float:
            return shapes.dense_bytes(form) * (1 + thresholds.CLOSE_AGREEMENT * (form in working))

        return [
            Request(shapes.dense_bytes(form), form.shape, form.dtype)
            for form in sorted(working + seen, key=rank, reverse=True)
            if form.family in ("array", "tensor") and shapes.dtype_of(form)
            if form in working or (form.shape, form.dtype) not in own
            if shapes.dense_bytes(form) <= mapped_bytes * (1 + thresholds.CLOSE_AGREEMENT)
        ]

    def _as_request(self, before: Sample, jump: int) -> Request:
        if before is not self.samples[0]:
            return Request(jump)
        # What that code mapped, it mostly filled. A library that is imported fills less.
        filled_bytes = max(0, self.samples[1].rss_bytes - before.rss_bytes)
        return Request(jump, slack_bytes=min(2 * filled_bytes, int(thresholds.MOST_SLACK * jump)))

    @cached_property
    def requests(self) -> list[Request]:
        """Those that are much of what it needed, to compare predictions with. Arrays come first."""
        jumps = [self._as_request(*e) for e in reversed(self._jumps) if not self.is_in_tensorflow]
        seen = [*filter(None, [self.refused]), *self._arrays]
        # Where the array itself was seen, no other shape may be fitted to its size.
        sizes = [each.bytes for each in seen if each.shape]
        found = seen + [e for e in jumps if not any(_is_close(e.bytes, size) for size in sizes)]
        least_bytes = max(self.need_bytes / 5, thresholds.LEAST_REQUEST_BYTES)
        return [each for each in dict.fromkeys(found) if each.bytes >= least_bytes]

    @cached_property
    def work_bytes(self) -> int:
        """What the expression had taken, and no variable holds."""
        grown = self.used_bytes - self.samples[0].used_bytes if self.samples else 0
        unexplained, sample = self.facts.unexplained_bytes, self.facts.sample
        if unexplained is None or sample is None:
            return max(0, grown)
        own_grown = sample.rss_bytes - self.samples[0].rss_bytes if self.samples else 0
        working = sum(each.bytes for each in self.facts.holders if each.holding.library)
        return max(
            0, min(grown, own_grown if self.is_limit_shared else grown, unexplained + working)
        )

    @property
    def need_bytes(self) -> int:
        """The least that it needed."""
        empty = self.last_jump[1] if self.last_jump and self.request_bytes else 0
        return max(self.request_bytes, self.work_bytes + empty)

    @property
    def operand_bytes(self) -> int:
        """What its operands hold."""
        used = {self.holder(each.node) for each in self.expression.operands}
        return sum(each.bytes for each in used if each)

    @cached_property
    def may_span_turns(self) -> bool:
        """A loop that spends its time on one expression looks like one long call."""
        if 2 * self.request_bytes >= self.work_bytes:
            return False
        places = [each.node or each.statement for each in self.stack]
        around: list[ast.AST] = [
            e for node in places if node for e in (node, *tree.loops_around(node))
        ]
        around += [
            e for n in places if n for e in tree.ancestors(n) if not isinstance(e, tree.LOOPS)
        ]
        inside = [e for each in self.stack if not each.node for e in self.program.at(each.place)]
        functions = [each.place.function for each in self.stack]
        is_recursive = sum(each.users for each in self.facts.stack) > 2 * len(functions)
        is_called_back = any(
            each.beneath and not each.is_in("torch/nn/") for each in self.stack[1:]
        )
        return (
            is_recursive
            or is_called_back
            or any(isinstance(e, (*tree.LOOPS, *tree.COMPREHENSIONS)) for e in around + inside)
        )

    @property
    def room_bytes(self) -> int:
        """What was free for it."""
        return max(0, self.limit_bytes - self.used_bytes + self.work_bytes)

    def fits(self, size: float, freed_bytes: int = 0) -> bool:
        return size < thresholds.FITTING_SHARE * (self.room_bytes + freed_bytes)

    @cached_property
    def running_code(self) -> list[ast.AST]:
        """The nodes of each running statement. Of a loop or a `with`, only its first line."""
        return [
            node
            for each in self.stack
            if each.statement
            for part in ast.iter_child_nodes(each.statement)
            if not isinstance(part, ast.stmt)
            for node in ast.walk(part)
        ]

    @cached_property
    def behind(self) -> list[ast.AST]:
        """Those, and the code that gave their names a value."""
        return self.program.behind(self.running_code)

    def setting(self, *names: str) -> ast.expr | None:
        """The code for a keyword of a call that led here."""
        calls = (each for each in self.behind if isinstance(each, ast.Call))
        return next(filter(None, (syntax.keyword(each, *names) for each in calls)), None)
