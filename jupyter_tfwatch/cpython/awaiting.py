"""Read the frames of a cell that is suspended in `await`, which are on no thread's stack."""

import sys

from jupyter_tfwatch.cpython.memory import INT_BYTES, TORN, UNTAGGED, WORD
from jupyter_tfwatch.cpython.stack import MOST_FRAMES, Code, StackReader
from jupyter_tfwatch.record.schema import Frame

_HAVE_FRAMES = ("coroutine", "generator", "async_generator")
_WRAPPERS = (
    "async_generator_asend",
    "async_generator_athrow",
    "anext_awaitable",
    "coroutine_wrapper",
    "_asyncio.FutureIter",
)
_TASK = "_asyncio.Task"
_FIRST_FIELD_AT = 2 * WORD  # what a wrapper wraps; in 3.10, a coroutine's frame
_TASK_WORDS = 19  # its coroutine lies within these, at a place that varies
_FRAME_AT = 10 * WORD if sys.version_info < (3, 12) else 9 * WORD  # gi_iframe
_STATE_AT = _FRAME_AT - 5  # gi_frame_state, which is negative until it runs or ends
_VALUES_AT_310, _DEPTH_AT_310 = 8 * WORD, 10 * WORD  # f_valuestack, f_stackdepth


class AwaitReader:
    def __init__(self, reader: StackReader) -> None:
        self._reader, self._memory, self._layout = reader, reader.memory, reader.layout

    def stack(self, run_code: int) -> tuple[Frame, ...] | None:
        """Innermost first. Empty unless IPython's coroutine at this address is suspended.

        None if the process died meanwhile, since the chain may then have been cut short.
        """
        found: list[tuple[Code, Frame]] = []
        awaited = run_code
        try:
            for _ in range(MOST_FRAMES):
                kind = self._memory.type_name(awaited)
                if kind in _WRAPPERS:
                    awaited = self._memory.word(awaited + _FIRST_FIELD_AT)
                elif kind == _TASK:
                    awaited = self._coroutine_of(awaited)
                elif kind in _HAVE_FRAMES and (address := self._suspended_frame(awaited)):
                    found.append(self._reader.frame_at(address))
                    awaited = self._awaited_by(address, found[-1][0])
                else:
                    break
        except TORN:
            pass  # it has resumed or ended meanwhile, but did stand in the frames read so far
        try:
            self._memory.word(run_code)
        except TORN:
            return None
        if not found or not found[0][0].is_bottom:
            return ()
        return tuple(frame for _, frame in found[:0:-1])

    def _int(self, address: int, size: int = INT_BYTES) -> int:
        return int.from_bytes(self._memory.read(address, size), sys.byteorder, signed=True)

    def _suspended_frame(self, coroutine: int) -> int:
        if sys.version_info >= (3, 11):
            return coroutine + _FRAME_AT if self._int(coroutine + _STATE_AT, 1) < 0 else 0
        address = self._memory.word(coroutine + _FIRST_FIELD_AT)
        return address if address and self._int(address + _DEPTH_AT_310) > 0 else 0

    def _awaited_by(self, frame: int, code: Code) -> int:
        """It is on top of the frame's stack of values."""
        # Until 3.12 wait_for() awaits a stand-in, and keeps the real task in a variable.
        task = self._reader.local(frame, code, "fut") if code.name == "wait_for" else 0
        if task and self._memory.type_name(task) == _TASK:
            return task
        top_at = frame + self._layout.frame_position_at + WORD  # stacktop, or stackpointer
        if sys.version_info >= (3, 14):
            end = self._memory.word(top_at)
        elif sys.version_info >= (3, 11):
            end = frame + self._layout.frame_locals_at + WORD * self._int(top_at)
        else:
            values = self._memory.word(frame + _VALUES_AT_310)
            end = values + WORD * self._int(frame + _DEPTH_AT_310)
        return self._memory.word(end - WORD) & UNTAGGED

    def _coroutine_of(self, task: int) -> int:
        for field in self._memory.words(task + _FIRST_FIELD_AT, _TASK_WORDS):
            try:
                if field and self._memory.type_name(field) == "coroutine":
                    return field
            except TORN:
                continue  # a number, not a pointer
        return 0
