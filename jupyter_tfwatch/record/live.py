"""The part of the format that says how a run stands now. As in schema.py, the names are stored."""

from jupyter_tfwatch.record.libraries import Replacements
from jupyter_tfwatch.record.schema import Alert, Frame
from jupyter_tfwatch.record.value import Value

TIMER, LOCK, CHILD = "timer", "lock", "child"


class Activity(Value):
    """What the running cell's thread does. It holds until the next one."""

    t: float
    statement_line: int = 0  # where the top-level statement starts, as compiled
    in_await: bool = False
    is_awake: bool | None = None  # it has run since the look before
    still_since: float | None = None
    waits_for: str = ""  # TIMER, LOCK, CHILD, or not known
    # Since then it has waited for a lock with no timeout, as has all that could release it.
    blocked_since: float | None = None
    longest_pause_s: float = 0.0  # of those in this statement that did end


class Deadlock(Value):
    """The running cell waits for forked workers that nothing can wake."""

    t: float
    pids: tuple[int, ...] = ()
    frames: tuple[Frame, ...] = ()  # of the first of them
    plain_variables: tuple[str, ...] = ()  # the globals that could be sent to a new process


class Dangers(Value):
    """The early warnings that still hold. Each has the `t` at which it was first given."""

    t: float
    alerts: tuple[Alert, ...] = ()
    replacements: tuple[Replacements, ...] = ()
