"""Find the deciding lines of a log in one pass, in memory that does not grow with it."""

import itertools
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from jupyter_tfwatch.diagnose import signatures
from jupyter_tfwatch.diagnose.signatures import TABLE, Role
from jupyter_tfwatch.logs import lines

# Beside the table's positions: lines that give a telling exit status, and a plain one.
STATUS, PLAIN_CODE = -1, -2

_COLOUR = re.compile(rb"(?:\x1b|\\u001[bB]|\\x1[bB]|\\033|#033)\[[0-9;?]{0,30}[A-Za-z]")
_ESCAPED_BREAK = re.compile(rb"(?<!\\)(?:\\[nr])+")
_EXCEPTION = re.compile(r"[\w.]{1,200}Error: ")
_BREAKS = bytes.maketrans(b"\r\b", b"\n\n")
# Lines that differ only in their numbers have one shape, and only its first and last are read.
_SHAPE = bytes.maketrans(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZ123456789", b"abcdefghijklmnopqrstuvwxyz000000000"
)
_KEYWORDS: dict[bytes, list[int]] = {word: [STATUS, PLAIN_CODE] for word in lines.STATUS_WORDS}
for _word, _index in signatures.KEYWORDS:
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
    fields: dict[str, bytes]  # the groups of lines.PROGRESS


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
        steps = []
        for start, found in spans:
            opening = text[start : min(start + 200, found.end())].decode(errors="replace")
            line, rank = lines.without_prefix(opening)
            if not lines.NOT_PROGRESS.match(line):
                fields = {name: value for name, value in found.groupdict().items() if value}
                steps.append(Step(self._offset + start, rank, fields))
        return steps

    def is_newest_first(self) -> bool:
        """By a vote of neighbours: one odd number, or a change of time zone, decides nothing."""
        ballots: list[list[tuple[Any, Any]]] = [
            list(itertools.pairwise(lines.times_in(self._head)))
        ]
        for name, total in (("epoch", "epochs"), ("batch", "batches"), ("step", "")):
            counted = [step.fields for step in self._first_steps if name in step.fields]
            pairs = [(a, b) for a, b in itertools.pairwise(counted) if a.get(total) == b.get(total)]
            ballots.append([(int(a[name]), int(b[name])) for a, b in pairs])
        for ballot in ballots:
            rises, falls = sum(a < b for a, b in ballot), sum(a > b for a, b in ballot)
            if max(rises, falls) >= 2 and rises != falls:
                return falls > rises
        return False

    def final_steps(self) -> list[Step]:
        """Oldest first."""
        return self._first_steps[::-1] if self.is_newest_first() else list(self._last_steps)

    def results(self) -> tuple[list[Found], list[Found]]:
        """The lines that still stood at the end, and those that were outlived. Oldest first."""
        backwards, steps = self.is_newest_first(), self.final_steps()
        current: list[Found] = []
        outlived: list[Found] = []
        latest = (self._first if backwards else self._last).values()
        for found in sorted(latest, key=lambda each: each.start, reverse=backwards):
            own = [s for s in steps if None in (s.rank, found.rank) or s.rank == found.rank]
            later = [
                s for s in own if (s.start < found.start if backwards else s.start > found.end)
            ]
            before = own[: len(own) - len(later)][-1:]
            (outlived if _went_on(found, before, later) else current).append(found)
        return current, outlived

    def last_lines(self, count: int) -> list[str]:
        if self.is_newest_first():
            chosen = [line for line in self._head.split(b"\n") if line.strip()][:count][::-1]
        else:
            chosen = [line for line in self._tail.split(b"\n") if line.strip()][-count:]
        return [line.decode(errors="replace") for line in chosen]


def _went_on(found: Found, before: list[Step], later: list[Step]) -> bool:
    # A progress bar is often drawn again after the error that ended it, with the same numbers.
    news = {tuple(each.fields.items()) for each in later}
    news -= {tuple(each.fields.items()) for each in before}
    is_warning = found.key >= 0 and TABLE[found.key].role in (Role.OMEN, Role.HINT)
    if is_warning and not _EXCEPTION.match(found.text):
        return bool(news)
    # A batch script says "finished" whatever became of the program.
    return sum(fields[0][0] != "done" for fields in news) >= 2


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
        if key == PLAIN_CODE:
            if lines.plain_code_in(printed) is not None:
                return line, printed
        elif lines.status_in(printed) if key == STATUS else signatures.matches(key, printed):
            return line, printed
    return None
