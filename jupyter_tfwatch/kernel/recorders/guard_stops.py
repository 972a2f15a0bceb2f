"""Where the guard stopped a cell, noted at that moment: a library may catch the error."""

from types import FrameType

from jupyter_tfwatch.cpython import stack
from jupyter_tfwatch.record.schema import Frame, Sample
from jupyter_tfwatch.record.value import Value


class Stop(Value):
    text: str  # the error, as a traceback would end
    frames: tuple[Frame, ...]
    sample: Sample
    has_interrupted_growth: bool = False  # of memory; the line that it stopped may be innocent


def frames_from(frame: FrameType | None) -> tuple[Frame, ...]:
    """Innermost first. The frames themselves would keep their variables alive."""
    found = []
    while frame and not stack.is_bottom(frame.f_code.co_filename, frame.f_code.co_name):
        found.append(Frame(frame.f_code.co_filename, frame.f_lineno or 0, frame.f_code.co_name))
        frame = frame.f_back
    return tuple(found[: stack.MOST_FRAMES])
