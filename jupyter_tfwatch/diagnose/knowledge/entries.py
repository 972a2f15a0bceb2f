"""What is known about a library's function. docs/reference/libraries.md is made from it.

In new code, `<numpy>` and `<scipy.sparse:diags>` are imported as needed. `{self}` is the call's
receiver, and `{argument}` its only argument. `{fit:N}` is how many things of N bytes may be worked
on at once, and `{fit:values}` how many copies of the largest operand.
"""

from dataclasses import field

from jupyter_tfwatch.diagnose.model import Effect, Mechanism
from jupyter_tfwatch.record.value import Value


class SetKeyword(Value):
    name: str
    value: str
    # With more arguments by position than this, one of them may be that very setting.
    most_arguments: int = field(default=1, kw_only=True)


class MakeSparse(SetKeyword):
    """The result becomes a sparse matrix, so its uses must be among these functions."""

    takers: str


class DropSecond(SetKeyword):
    """The second of two results is no longer made, so nothing may use it."""


class Reduce(SetKeyword):
    """The results lose their last rows or columns, so nothing may pick those."""


class Swap(Value):
    """Another expression for the call. It is not made if that would drop an argument."""

    code: str
    takers: str = ""  # only if the result goes to nothing but these methods, or `@`


class Before(Value):
    """A statement to insert."""

    code: str


class Slices(Value):
    """Each row of the result depends on that row of the first argument alone."""

    pairs_with_itself: bool = False  # given one argument, it takes that for the second too


class UsedColumns(Value):
    """The keyword that chooses the columns to read."""

    name: str


class Defer(Value):
    """The call makes a lazy result real, and can wait until after the next step."""


class StaySparse(Value):
    """The call makes a sparse matrix dense, and can go if its uses are among these functions."""

    takers: str


class WithoutIds(Value):
    """The first argument is a table, whose columns with very many values can be left out."""


Edit = StaySparse | WithoutIds | SetKeyword | Swap | Before | Slices | UsedColumns | Defer


class Fix(Value):
    title: str
    effect: Effect
    edit: Edit | None = None
    on: str | None = None  # an earlier call that led to this one, where the edit belongs there
    needs_light_use: bool = False  # only where later code would not make the result dense again
    unless: str = ""  # a pattern of names. Where any code has one, the edit is not made.
    since: str | None = None  # the first version of the package that has it


class Entry(Value):
    names: str  # `package:function` or `package:Class.method`, with spaces between. `*` is any.
    mechanism: Mechanism
    why: str = ""  # true of the function whenever it needs much memory
    fixes: tuple[Fix, ...] = ()
    given: tuple[str, object] | None = None  # only where a call that led here has this keyword
    is_measured_only: bool = False  # only where a size of this mechanism agreed with the request
    only_called: bool = False  # only as the user's own call, and not inside another function
