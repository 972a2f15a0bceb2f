"""A crash, arranged for the rows to ask questions of."""

import ast
import re
from collections.abc import Callable
from functools import cached_property

from jupyter_tfwatch.diagnose import thresholds, words
from jupyter_tfwatch.diagnose.evidence import last_words
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.diagnose.model import Effect, Remedy
from jupyter_tfwatch.diagnose.rules import crashes
from jupyter_tfwatch.diagnose.source import editing, syntax, tree
from jupyter_tfwatch.diagnose.source.editing import CannotEdit
from jupyter_tfwatch.record.crashes import Surroundings
from jupyter_tfwatch.record.holdings import Calls, Operand
from jupyter_tfwatch.record.schema import Cell, Environment, Modules

_ALLOCATOR = re.compile(
    r"(?:__libc_)?(?:(?:m|c|re)alloc|c?free)$|_?Py(?:Object|Mem)_\w*(?:lloc|Free)"
)


class Crash:
    def __init__(self, facts: Facts, cause: str) -> None:
        self.facts, self.cause, self.code = facts, cause, facts.code
        if cause == "bus-error" and facts.end.fault and facts.end.fault.code == crashes.NO_ADDRESS:
            self.cause = "segfault"  # x86 gives either signal for a wild pointer
        self.native = crashes.native_of(facts)
        self.frames = facts.end.fault.frames if self.native and facts.end.fault else ()
        self._files = set(map(words.basename, {each.path for each in self.frames}))
        self.surroundings = facts.record.last(Surroundings) or Surroundings(0.0)

    @property
    def library(self) -> str:
        """The file of the native code at fault, or nothing."""
        return (self.native and self.native.library) or ""

    def is_in(self, pattern: str) -> bool:
        """Whether the file of any native frame has a name that begins like this."""
        return any(map(re.compile(pattern).match, self._files))

    def was_called_from(self, *parts: str) -> bool:
        """The report's stack lacks a pool's thread once the cell has stopped waiting for it."""
        stack = (*self.facts.stack, *self.facts.crashed_thread)
        return any(part in (each.file or "") for each in stack for part in parts)

    @property
    def is_aftermath(self) -> bool:
        """The crash came where memory that was damaged earlier is found out."""
        if self.cause == "heap-corruption":
            return True
        if self.cause != "segfault" or self.is_in("_ctypes") or self.facts.end.sent_by_itself:
            return False
        innermost = self.frames[: thresholds.ALLOCATOR_FRAMES]
        in_allocator = any(_ALLOCATOR.match(each.symbol) for each in innermost)
        return in_allocator or bool(crashes.INTERPRETER.match(self.library))

    @cached_property
    def last_words(self) -> str | None:
        return last_words.of(self.facts)

    @property
    def top_statement(self) -> ast.stmt:
        """The running statement of the cell or script, for an edit to go before."""
        if self.code.now is None or tree.function_of(self.code.now):
            raise CannotEdit
        return self.code.now

    def remedy(
        self, title: str, effect: Effect, edit: Callable[..., object], *arguments: object
    ) -> Remedy:
        """`edit` is given the change to make, this crash and the arguments."""
        return editing.remedy(self.code, title, effect, lambda new: edit(new, self, *arguments))

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """The expressions of the fatal line, with their parts."""
        return self.code.at(self.facts.location)

    @cached_property
    def behind(self) -> list[ast.AST]:
        """Those of every running line of the user's, and the code that gave them their values."""
        lines = [each for each in self.facts.stack if each.users]
        return self.code.behind(node for each in lines for node in self.code.at(each))

    @property
    def operands(self) -> tuple[Operand, ...]:
        """The variables that the user's innermost frame could see."""
        calls = self.facts.record.last(Calls)
        is_fresh = calls and calls.calls and calls.t >= self.surroundings.t > 0
        return calls.calls[-1].operands if calls and is_fresh else ()

    def has_loaded(self, package: str) -> bool:
        modules, environment = self.facts.record.last(Modules), self.facts.record.last(Environment)
        names = {*(modules.names if modules else ()), *(environment.owners if environment else ())}
        cell = self.facts.record.last(Cell)
        return package in names or package in syntax.imported(cell.source if cell else "")
