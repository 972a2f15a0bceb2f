"""What a mechanism has to say about a memory death."""

from jupyter_tfwatch.diagnose.model import Held, Reason
from jupyter_tfwatch.record.value import Value


class Explanation(Value):
    """Its subclasses carry what their fixes need."""

    reason: Reason
    bytes: float  # how much of the memory that was used or asked for it accounts for
    evidence: tuple[str, ...] = ()


class AboutHolder(Explanation, kw_only=True):
    held: Held
