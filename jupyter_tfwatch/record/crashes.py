"""The part of the format that says what else was found at a crash.

As in schema.py, the names are the stored format. No value of a user's variable is ever an entry.
"""

from jupyter_tfwatch.record.holdings import Call, Form
from jupyter_tfwatch.record.value import Value


class SparseCheck(Value):
    """A sparse matrix that the crashing code could see, and whether its indices fit its shape."""

    name: str
    form: Form
    function: str | None = None  # for a local variable
    is_users: bool = True  # otherwise it is a variable of a library's function
    faulty: str | None = None  # the attribute that points outside, such as "indices"
    is_whole: bool = True  # every index was read


class Surroundings(Value):
    """Read while the dying process waited in the native handler."""

    t: float
    # For each other thread: its innermost frame, and then its innermost one of the user's.
    threads: tuple[tuple[Call, ...], ...] = ()
    sparse: tuple[SparseCheck, ...] = ()
