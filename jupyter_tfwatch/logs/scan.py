"""Find the deciding lines of a log in one pass, in memory that does not grow with it."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from jupyter_tfwatch.diagnose import signatures
from jupyter_tfwatch.diagnose.signatures import TABLE, Role
from jupyter_tfwatch.logs import lines

STATUS = -1  # beside the table's positions: a line that gives an exit status

_COLOUR = re.compile(rb"(?:\x1b|\\u001[bB]|\\x1[bB]|\\033|#033)\[[0-9;?]{0,30}[A-Za-z]")
_ESCAPED_BREAK = re.compile(rb"(?<!\\)(?:\\[nr])+")
_BREAKS = bytes.maketrans(b"\r\b", b"\n\n")
# Lines that differ only in their numbers have one shape, and only its first and last are read.
_SHAPE = bytes.maketrans(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZ123456789", b"abcdefghijklmnopqrstuvwxyz000000000"
)
_KEYWORDS: dict[bytes, list[int]] = {word: [STATUS] for word in lines.STATUS_WORDS}
for _index, _signature in enumerate(TABLE):
    for _word in _signature.keywords.split("|"):
        _KEYWORDS.setdefault(_word.encode(), []).append(_index)

_LONGEST_LINE = 3000
_PIECE_OVERLAP = 600
_EDGE_BYTES = 32 * 1024
_KEPT_PROGRESS = 40


@dataclass(frozen=True)
class Found:
    key: int
    text: str
    number: int
    start: int
    end: int
    rank: str | None


@dataclass(frozen=True)
class Step:
    """A line that shows the program at work."""

    start: int
    rank: str | None
    counters: tuple[int | None, ...]
    is_final: bool


def _pieces(text: bytes) -> list[bytes]:
    found = text.split(b"\n")
    if max(map(len, found)) <= _LONGEST_LINE:
        return found
    stride = _LONGEST_LINE - _PIECE_OVERLAP
    return [
        line[start : start + _LONGEST_LINE]
        for line in found
        for start in range(0, max(1, len(line) - _PIECE_OVERLAP), stride)
    ]


class Scanner:
    def __init__(self) -> None:
        self._first: dict[int, Found] = {}
        self._last: dict[int, Found] = {}
        self._first_steps: list[Step] = []
        self._last_steps: deque[Step] = deque(maxlen=_KEPT_PROGRESS)
        self._head = self._tail = b""
        self._offset = self._lines = 0

    def feed(self, block: bytes) -> None:
        if b"\x1b" in block or b"033[" in block or b"1b[" in block or b"1B[" in block:
            block = _COLOUR.sub(b"", block)
        if b"\\n" in block or b"\\r" in block:
            block = b"\n".join(map(_break_escaped, block.split(b"\n")))
        text = block.translate(_BREAKS)
        for key, line, printed, is_first in self._matches(text):
            start = _position(text, line, is_first)
            number = self._lines + block.count(b"\n", 0, start) + 1
            rank = lines.without_prefix(line.decode(errors="replace"))[1]
            start += self._offset
            found = Found(key, printed.strip(), number, start, start + len(line), rank)
            if start < self._first.setdefault(key, found).start:
                self._first[key] = found
            if start > self._last.setdefault(key, found).start:
                self._last[key] = found
        self._note_steps(text)
        self._head += text[: _EDGE_BYTES - len(self._head)]
        self._tail = (self._tail + text[-_EDGE_BYTES:])[-_EDGE_BYTES:]
        self._offset += len(text)
        self._lines += block.count(b"\n")

    def _matches(self, text: bytes) -> Iterator[tuple[int, bytes, str, bool]]:
        pieces = _pieces(text)
        shapes = b"\n".join(pieces).translate(_SHAPE).split(b"\n")
        last = dict(zip(shapes, pieces, strict=True))
        everything = b"\n".join(last)
        words = [word for word in _KEYWORDS if word in everything]
        if not words:
            return
        first = dict(zip(reversed(shapes), reversed(pieces), strict=True))
        for key in {key for word in words for key in _KEYWORDS[word]}:
            own = [word for word in words if key in _KEYWORDS[word]]
            for is_first, chosen in ((True, first), (False, last)):
                # Both dictionaries hold the shapes in the order in which they were first met.
                order = last if is_first else first
                candidates = (chosen[s] for s in order if any(word in s for word in own))
                hit = next(filter(None, (_match(key, line) for line in candidates)), None)
                if hit:
                    yield key, *hit, is_first

    def _note_steps(self, text: bytes) -> None:
        if len(self._first_steps) < _KEPT_PROGRESS:
            self._first_steps += self._steps(text, 0, _KEPT_PROGRESS - len(self._first_steps))
        near_the_end = self._steps(text, max(0, len(text) - 2048), len(text))
        self._last_steps += (
            near_the_end if len(near_the_end) > 8 else self._steps(text, 0, len(text))
        )

    def _steps(self, text: bytes, position: int, most: int) -> list[Step]:
        spans: deque[tuple[int, re.Match[bytes]]] = deque(maxlen=_KEPT_PROGRESS)
        while most and (found := lines.PROGRESS.search(text, position)):
            spans.append((text.rfind(b"\n", position, found.start()) + 1 or position, found))
            position = text.find(b"\n", found.end()) + 1 or len(text)
            most -= 1
        return [
            Step(
                self._offset + start,
                lines.without_prefix(text[start : start + 200].decode(errors="replace"))[1],
                tuple(int(each) if each else None for each in found.groups()[:3]),
                found["done"] is not None,
            )
            for start, found in spans
        ]

    def is_newest_first(self) -> bool:
        first, last = lines.times_in(self._head)[:1], lines.times_in(self._tail)[-1:]
        if first and last and first != last:
            return first > last
        for position in range(3):  # epochs, then batches, then steps
            early = [step.counters[position] for step in self._first_steps]
            late = [step.counters[position] for step in self._last_steps]
            counts = [count for count in early + late if count is not None]
            if counts and counts[0] != counts[-1]:
                return counts[0] > counts[-1]
        return False

    def results(self) -> tuple[list[Found], list[Found]]:
        """The lines that still stood at the end, and those that were outlived. Oldest first."""
        backwards = self.is_newest_first()
        current: list[Found] = []
        outlived: list[Found] = []
        latest = (self._first if backwards else self._last).values()
        for found in sorted(latest, key=lambda each: each.start, reverse=backwards):
            if backwards:
                later = [step for step in self._first_steps if step.start < found.start]
            else:
                later = [step for step in self._last_steps if step.start > found.end]
            later = [s for s in later if None in (s.rank, found.rank) or s.rank == found.rank]
            # A progress bar is often drawn once more after the error that ended it.
            is_warning = found.key != STATUS and TABLE[found.key].role in (Role.OMEN, Role.HINT)
            went_on = len(later) >= (1 if is_warning else 2) or any(s.is_final for s in later)
            (outlived if went_on else current).append(found)
        return current, outlived

    def last_lines(self, count: int) -> list[str]:
        if self.is_newest_first():
            chosen = [line for line in self._head.split(b"\n") if line.strip()][:count][::-1]
        else:
            chosen = [line for line in self._tail.split(b"\n") if line.strip()][-count:]
        return [line.decode(errors="replace") for line in chosen]


def _break_escaped(line: bytes) -> bytes:
    """In JSON, or in a repr, one line holds many. Elsewhere \\n may be part of a Windows path."""
    is_quoted = b'"' in line or line.count(b"\\n") > 2 or line.rstrip(b"'\r").endswith(b"\\n")
    return _ESCAPED_BREAK.sub(b"\r", line) if is_quoted else line


def _position(text: bytes, line: bytes, is_first: bool) -> int:
    """Of the whole line where there is one: "Killed" is also a part of longer lines."""
    whole = b"\n" + text + b"\n"
    find = whole.find if is_first else whole.rfind
    start = find(b"\n" + line + b"\n")
    return start if start >= 0 else find(line) - 1


def _match(key: int, line: bytes) -> tuple[bytes, str] | None:
    readings = lines.readings(line.decode(errors="replace"))
    if any(map(signatures.is_harmless, readings)):
        return None
    for printed in readings:
        if lines.status_in(printed) if key == STATUS else signatures.matches(key, printed):
            return line, printed
    return None
