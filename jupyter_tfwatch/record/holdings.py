"""The part of the format that says who held memory, and what the running calls were given.

As in schema.py, the names are the stored format. No value of a user's variable is ever an entry.
"""

from jupyter_tfwatch.record.value import Value

# Holders that the user has no name for.
OUT, TRACEBACK, FIGURES = "out", "traceback", "figures"


class Column(Value):
    name: str
    dtype: str | None = None
    distinct: int | None = None  # how many different values, where it could be a key or a category
    is_estimate: bool = False  # that count comes from a part of the rows


class Form(Value):
    """What an object is, without what it contains."""

    type: str
    family: str = "object"  # see holders/kinds.py
    package: str = ""
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    items: int | None = None  # of a container
    item_type: str | None = None
    item_shape: tuple[int, ...] | None = None  # where its items are arrays that look alike
    item_dtype: str | None = None
    dims: tuple[str, ...] | None = None  # the names of its dimensions
    columns: tuple[Column, ...] | None = None  # of a table that is an operand


class Holding(Value):
    name: str  # as the user would type it, or one of the hidden holders
    bytes: int
    form: Form
    function: str | None = None  # for a local variable
    is_hidden: bool = False
    graph_bytes: int = 0  # the part that autograd graphs hold
    # The families found inside. "opaque" stands for native data that could not be sized.
    contains: tuple[str, ...] = ()
    members: tuple[str, ...] = ()  # of a traceback: the names of its large variables
    is_cut: bool = False  # time ran out, so there may be more
    address: int = 0  # tells a name that was bound again from one that was not
    execution_count: int | None = None  # of the cell that made it grow most,
    grown_bytes: int = 0  # and by how much
    # Whether displayed results keep most of it alive too. None where not all of them were seen.
    is_in_out: bool | None = None
    is_pending: bool | None = None  # it has no name yet, as the list of a running comprehension
    library: str | None = None  # `package:function`, where it is a variable of that frame

    @property
    def is_variable(self) -> bool:
        """Whether its name is code that the user could type."""
        return not (self.is_hidden or self.is_pending or self.library)


class Holdings(Value):
    t: float
    ram: tuple[Holding, ...] = ()
    gpu: tuple[Holding, ...] = ()
    rss_bytes: int | None = None
    live: bool = False  # read from outside while the code ran


class Operand(Value):
    """A variable of a running frame. With no name, a result that the line had just computed."""

    name: str
    form: Form
    # Only for the sizes and settings of library functions that holders/calls.py lists.
    number: float | None = None
    label: str | None = None
    # Of a table beside another: its different rows, in the columns of both that could be keys.
    distinct_on_shared: int | None = None


class Call(Value):
    file: str
    line: int
    function: str
    operands: tuple[Operand, ...] = ()
    # The rest is only for a frame of the user's, and is about its running instruction.
    span: tuple[int, ...] | None = None  # as in Frame
    callee: str | None = None  # `package:function`, or `package:Class.method`
    receiver: Operand | None = None  # whose method that is, or the object that is called itself
    given: tuple[Operand, ...] | None = None  # one for each argument or operand, in their order


class OpenFile(Value):
    path: str
    bytes: int
    position: int


class Calls(Value):
    """The library calls beneath the user's innermost line, innermost first, and then that line."""

    t: float
    calls: tuple[Call, ...] = ()
    files: tuple[OpenFile, ...] = ()  # the largest that were open for reading
    callers: tuple[Call, ...] | None = None  # the user's further frames, innermost first
