"""Find the deciding lines of a log in one pass, in memory that does not grow with it."""

import dataclasses
import itertools
import math
import re
from collections import deque
from typing import Any

from jupyter_tfwatch.diagnose.signatures import TABLE, Role, position_of, was_handled
from jupyter_tfwatch.logs import aftermath, banners, lines, pasting, search, start_tracebacks
from jupyter_tfwatch.record.value import Value

_COLOUR = re.compile(rb"(?:\x1b|\\u001[bB]|\\x1[bB]|\\033|#033)\[[0-9;?]{0,30}[A-Za-z]")
# With its backslashes single, so the line is not escaped, and \runpy.py is no line break.
_PLAIN_WINDOWS_PATH = re.compile(rb'File "[A-Za-z]:\\[^\\]')
_ESCAPED_BREAK = re.compile(rb"\\(?<!\\\\)[nr](?:\\[nr])*")
_EXCEPTION = re.compile(r"[\w.]{1,200}Error: ")
_BREAKS = bytes.maketrans(b"\r\b", b"\n\n")
_HEAD_BYTES = 32 * 1024
_ENDING_BYTES = 128 * 1024
_ENDING_LINES = 1500
# Before the ending, a word that is on many lines is everyday talk: a few of them a block are tried.
_TRIED_BYTES = 2000
_RECENT_BLOCKS = 3
# Lines of other work after which an error is past: with a later failure to blame, and without.
_SOME_WORK, _MUCH_WORK = 20, 100
_KEPT_PROGRESS = 40


class Found(Value):
    key: int
    text: str
    number: int
    start: int
    end: int
    rank: str | None
    work_then_traceback: bool = False  # the program went on, and ended in an error of its own
    banner: str | None = None  # as in Hit


class Step(Value):
    """A line that shows the program at work."""

    start: int
    rank: str | None
    fields: dict[str, bytes]  # the groups of lines.PROGRESS


class _Block(Value):
    raw: bytes
    text: bytes  # the same, with one kind of line break
    offset: int
    lines_before: int


class Scanner:
    """`feed` it every block, then call `finish`."""

    def __init__(self) -> None:
        self._latest: dict[int, Found] = {}
        self._handled: set[int] = set()  # keys of those that the very next line dismisses
        self._first_steps: list[Step] = []
        self._last_steps: deque[Step] = deque(maxlen=_KEPT_PROGRESS)
        self._recent: deque[_Block] = deque()
        self._backwards = False
        self._ending = b""  # the newest part of the log
        self._ending_lines: list[aftermath.Line] = []
        self._offset = self._lines = 0
        self.printed: list[tuple[str, str | None]] = []  # the ending's lines, each with its rank

    def feed(self, block: bytes) -> None:
        block = pasting.undone(block)
        if b"\x1b" in block or (b"[" in block and _has_escaped_colour(block)):
            block = _COLOUR.sub(b"", block)
        if b"\\" in block:
            block = _break_escaped(block)
        text = block.translate(_BREAKS)
        if not self._offset:
            self._first_steps = self._steps(text[:_ENDING_BYTES], 0, _KEPT_PROGRESS)
            self._backwards = _is_newest_first(text[:_HEAD_BYTES], self._first_steps)
        self._recent.append(_Block(block, text, self._offset, self._lines))
        if len(self._recent) > _RECENT_BLOCKS:
            older = self._recent.pop() if self._backwards else self._recent.popleft()
            self._search(older, _TRIED_BYTES, is_recent=False)
        if self._backwards:
            self._ending += block[: _ENDING_BYTES - len(self._ending)]
        else:
            self._ending = (self._ending + block[-_ENDING_BYTES:])[-_ENDING_BYTES:]
            self._note_steps(text)
        self._offset += len(text)
        self._lines += block.count(b"\n")

    def finish(self) -> None:
        for recent in self._recent:
            self._search(recent, _TRIED_BYTES)
        self._read_ending()

    def _read_ending(self) -> None:
        """Line by line."""
        text = self._ending.translate(_BREAKS)
        is_cut = len(text) < self._offset
        if self._backwards:
            kept = text.split(b"\n")
            kept = kept[: -1 if is_cut and len(kept) > 1 else None][:_ENDING_LINES]
            text = b"\n".join(kept)
            block, offset, lines_before = self._ending[: len(text)], 0, 0
        else:
            kept = text.split(b"\n")
            kept = kept[1 if is_cut and any(kept[1:]) else 0 :][-_ENDING_LINES:]
            text = b"\n".join(kept)
            block = self._ending[len(self._ending) - len(text) :]
            offset, lines_before = self._offset - len(text), self._lines - block.count(b"\n")
            earlier = [step for step in self._last_steps if step.start < offset]
            self._last_steps = deque(earlier + self._steps(text, offset), _KEPT_PROGRESS)
        self._ending = text
        ending = _Block(block, text, offset, lines_before)
        self._search(ending, math.inf)
        self._read_messages(ending)
        if self._latest:
            self._ending_lines = aftermath.classify(text, offset)

    def _read_messages(self, block: _Block) -> None:
        """Those of several lines: a failed start's traceback, and a banner with its reason."""
        pieces = block.text.split(b"\n")
        starts = itertools.accumulate((len(each) + 1 for each in pieces), initial=block.offset)
        spans = [(start, start + len(each)) for start, each in zip(starts, pieces, strict=False)]
        if self._backwards:
            pieces.reverse()
            spans.reverse()
        self.printed = [lines.printed(each) for each in pieces]
        texts = [text for text, _ in self.printed]

        def number_of(position: int) -> int:
            breaks = block.raw.count(b"\n", 0, spans[position][0] - block.offset)
            return block.lines_before + breaks + 1

        positions = {start: position for position, (start, _) in enumerate(spans)}
        for key, found in self._latest.items():
            if key >= 0 and (own := positions.get(found.start)) is not None:
                if was_handled(key, next(filter(str.strip, texts[own + 1 :]), "")):
                    self._handled.add(key)
                better = banners.reason_for(TABLE[key].id, texts, own)
                if better != own:
                    text, number = texts[better].strip(), number_of(better)
                    self._latest[key] = dataclasses.replace(
                        found, text=text, number=number, banner=found.text
                    )
        if failure := start_tracebacks.failure_in(texts):
            key, (position, text) = position_of("startup-traceback"), failure
            self._latest[key] = Found(
                key, text.strip(), number_of(position), *spans[position], None
            )

    def _search(self, block: _Block, budget: float, is_recent: bool = True) -> None:
        text = block.text
        for key, line, printed in search.matches(text, self._backwards, budget, is_recent):
            start = _position(text, line, self._backwards)
            number = block.lines_before + block.raw.count(b"\n", 0, start) + 1
            rank = lines.without_prefix(line.decode(errors="replace"))[1]
            if start and text[start - 1] != ord("\n"):
                printed = search.from_mid_line(text, start, line, printed)
            start += block.offset
            found = Found(key, printed.strip(), number, start, start + len(line), rank)
            if self._is_later(start, self._latest.setdefault(key, found).start):
                self._latest[key] = found

    def _is_later(self, start: int, other: int) -> bool:
        return start < other if self._backwards else start > other

    def _note_steps(self, text: bytes) -> None:
        """The block's last ones, or else those at its last epoch."""
        for start in (max(0, len(text) - 2048), text.rfind(b"poch") - 200):
            start = max(0, start)
            if steps := self._steps(text[start : start + 2048], self._offset + start):
                self._last_steps += steps
                return

    @staticmethod
    def _steps(text: bytes, offset: int, most: float = math.inf) -> list[Step]:
        position = 0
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
                steps.append(Step(offset + start, rank, fields))
        return steps

    def final_steps(self) -> list[Step]:
        """Oldest first."""
        return self._first_steps[::-1] if self._backwards else list(self._last_steps)

    def results(self) -> tuple[list[Found], list[Found]]:
        """The lines that still stood at the end, and those that were outlived. Oldest first."""
        steps = self.final_steps()
        current: list[Found] = []
        outlived: list[Found] = []
        ordered = sorted(self._latest.values(), key=lambda f: f.start, reverse=self._backwards)
        for found in ordered:
            own = [s for s in steps if None in (s.rank, found.rank) or s.rank == found.rank]
            later = [s for s in own if self._follows(s.start, found)]
            before = own[: len(own) - len(later)][-1:]
            work = [
                line.start
                for line in self._ending_lines
                if line.is_work
                and self._follows(line.start, found)
                and (None in (line.rank, found.rank) or line.rank == found.rank)
            ]
            tracebacks = [line.start for line in self._ending_lines if line.opens_traceback]
            failures = [each.start for each in ordered if each.key >= 0]
            is_past = found.key in self._handled or len(work) >= _MUCH_WORK
            if found.text.startswith("TERM_"):
                current.append(found)  # LSF puts its verdict above the job's output
            elif self._comes_after(work, tracebacks):
                outlived.append(dataclasses.replace(found, work_then_traceback=True))
            elif is_past or self._comes_after(work, failures):
                outlived.append(found)
            else:
                (outlived if _went_on(found, before, later) else current).append(found)
        return current, outlived

    def _follows(self, start: int, found: Found) -> bool:
        return self._is_later(start, found.start if self._backwards else found.end)

    def _comes_after(self, work: list[int], starts: list[int]) -> bool:
        if len(work) < _SOME_WORK:
            return False
        enough = work[-_SOME_WORK] if self._backwards else work[_SOME_WORK - 1]
        return any(self._is_later(start, enough) for start in starts)

    def last_lines(self, count: int) -> list[str]:
        chosen = [line for line in self._ending.split(b"\n") if line.strip(b" \t`>")]
        chosen = chosen[:count][::-1] if self._backwards else chosen[-count:]
        return [line.decode(errors="replace") for line in chosen]


def _is_newest_first(head: bytes, steps: list[Step]) -> bool:
    """By a vote of neighbours: one odd number, or a change of time zone, decides nothing."""
    ballots: list[list[tuple[Any, Any]]] = [list(itertools.pairwise(lines.times_in(head)))]
    for name, total in (("epoch", "epochs"), ("batch", "batches"), ("step", "")):
        counted = [step.fields for step in steps if name in step.fields]
        pairs = [(a, b) for a, b in itertools.pairwise(counted) if a.get(total) == b.get(total)]
        ballots.append([(int(a[name]), int(b[name])) for a, b in pairs])
    for ballot in ballots:
        rises, falls = sum(a < b for a, b in ballot), sum(a > b for a, b in ballot)
        if max(rises, falls) >= 2 and rises != falls:
            return falls > rises
    return False


def _went_on(found: Found, before: list[Step], later: list[Step]) -> bool:
    # A progress bar is often drawn again after the error that ended it, with the same numbers.
    news = {tuple(each.fields.items()) for each in later}
    news -= {tuple(each.fields.items()) for each in before}
    is_warning = found.key >= 0 and TABLE[found.key].role in (Role.OMEN, Role.HINT)
    if is_warning and not _EXCEPTION.match(found.text):
        return bool(news)
    # A batch script says "finished" whatever became of the program.
    return sum(fields[0][0] != "done" for fields in news) >= 2


def _has_escaped_colour(block: bytes) -> bool:
    return (b"\\" in block or b"#" in block) and any(
        each in block for each in (b"033[", b"1b[", b"1B[")
    )


def _break_escaped(block: bytes) -> bytes:
    """In JSON, or in a repr, one line holds many. Elsewhere \\n may be part of a Windows path."""
    if block.startswith(b'{"') and block.rstrip().endswith(b"}"):
        return _ESCAPED_BREAK.sub(b"\r", block)
    return b"\n".join(
        _ESCAPED_BREAK.sub(b"\r", line) if _is_quoted(line) else line for line in block.split(b"\n")
    )


def _is_quoted(line: bytes) -> bool:
    if _PLAIN_WINDOWS_PATH.search(line):
        return False
    return b'"' in line or line.count(b"\\n") > 2 or line.rstrip(b"'\r").endswith(b"\\n")


def _position(text: bytes, line: bytes, is_first: bool) -> int:
    """Of the whole line where there is one: "Killed" is also a part of longer lines."""
    whole = b"\n" + text + b"\n"
    find = whole.find if is_first else whole.rfind
    start = find(b"\n" + line + b"\n")
    return start if start >= 0 else find(line) - 1
