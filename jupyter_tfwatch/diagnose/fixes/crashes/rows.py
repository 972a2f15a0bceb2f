"""A row of the table of crashes: the facts that identify a reason, and what to say of it."""

from collections.abc import Callable

from jupyter_tfwatch.diagnose.fixes.crashes.crash import Crash
from jupyter_tfwatch.diagnose.model import Remedy
from jupyter_tfwatch.record.value import Value

# The causes as which a wild read or write can show.
MEMORY_FAULTS = ("segfault", "heap-corruption")


class Answer(Value):
    why: str | None  # the reason, as a sentence
    fixes: tuple[Remedy | str, ...]  # the first must be enough
    evidence: tuple[str, ...] = ()
    is_measured: bool = False  # the record itself shows the reason
    clause: str | None = None  # for the headline, so only what was recorded
    blames_earlier_code: bool = False  # and so yields to what the crash itself shows
    is_circumstantial: bool = False  # true of the environment, but nothing ties it to this crash


class Row(Value):
    id: str
    causes: tuple[str, ...]  # it is asked only about these
    explain: Callable[[Crash], Answer | None]
