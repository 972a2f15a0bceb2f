"""The part of the format that holds the program's own warnings. The names are the stored format."""

from jupyter_tfwatch.record.value import Value


class Warned(Value):
    """A Python warning that was shown, or a logged one that no handler was set up for."""

    t: float
    category: str  # its class, or the name of its logger
    text: str
    is_routine: bool = False  # a deprecation, an unclosed file or the like
    while_importing: bool = False
