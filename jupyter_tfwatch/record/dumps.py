"""Parse the raw files of a record: stderr, faulthandler's dump and the native handler's."""

import re

from jupyter_tfwatch.record.schema import Frame
from jupyter_tfwatch.record.value import Value
from jupyter_tfwatch.record.writer import TIME_MARK

_MARK = re.compile(re.escape(TIME_MARK) + rb"(\d{1,12}\.\d{4})\0")
_DUMP_START = re.compile(r"(Fatal Python error|Windows fatal exception): (.*)")
_DUMP_FRAME = re.compile(r'\s+File "(.*)", line (\d{1,9}) in (.*)')
_ESCAPE = re.compile(r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|U(000[0-9a-f]{5}))")
_NATIVE_FIELD = re.compile(r"(\w+)=(-?\d{1,20})\b")
_NATIVE_FRAME = re.compile(r"([^\[]*?)(?:\(([^()+]*)([+-](?:0x)?[0-9a-f]+)?\))? ?\[0x[0-9a-f]+\]")


class OutputLine(Value):
    t: float | None  # None: still on its way when the process died
    text: str


class Dump(Value):
    error: str
    current: tuple[Frame, ...]
    others: tuple[tuple[Frame, ...], ...]
    # Of a Windows exception, which is dumped before anybody has had the chance to handle it.
    is_first_chance: bool = False


class NativeFrame(Value):
    path: str
    symbol: str
    offset: str


class NativeFault(Value):
    t: float
    signal: str | None  # None for a call of exit()
    code: int
    address: int
    stack_pointer: int
    sender: int | None
    sender_name: str | None
    thread: int
    pthread: int
    mapping: str | None
    frames: tuple[NativeFrame, ...]
    message: str | None = None  # glibc's own reason for an abort
    has_jumped: bool = False  # to `address`, which holds no code. The frames begin at the caller.


class WorkerCrash(Value):
    """Of a forked child."""

    pid: int
    fault: NativeFault
    frames: tuple[Frame, ...]


def parse_output(data: bytes) -> tuple[OutputLine, ...]:
    pieces = _MARK.split(data)
    times: list[float | None] = [*map(float, pieces[1::2]), None]
    lines: list[OutputLine] = []
    pending, pending_t = b"", None
    for piece, t in zip(pieces[::2], times, strict=True):
        if piece:
            *whole, pending = (pending + piece).split(b"\n")
            pending_t = t
            texts = (line.removesuffix(b"\r").decode(errors="replace") for line in whole)
            lines += [OutputLine(t, text) for text in texts]
    if pending:
        lines.append(OutputLine(pending_t, pending.decode(errors="replace")))
    return tuple(lines)


def _unescape(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        found = chr(int(match[1] or match[2] or match[3], 16))
        # Plain characters are never escaped: that is a Windows folder, such as \x64.
        return match[0] if " " <= found <= "~" else found

    return _ESCAPE.sub(character, text)


def parse_dump(text: str) -> Dump | None:
    """The last dump in the text: Windows also prints one for an exception that is handled."""
    starts = list(_DUMP_START.finditer(text))
    if not starts:
        return None
    current: list[Frame] = []
    others: list[list[Frame]] = []
    frames = current
    for line in text[starts[-1].end() :].splitlines():
        if line.startswith(("Current thread", "Stack (most")):
            frames = current
        elif line.startswith("Thread 0x"):
            frames = []
            others.append(frames)
        elif match := _DUMP_FRAME.fullmatch(line):
            if match[3] == "run_code" and match[1].endswith("interactiveshell.py"):
                frames = []  # below it lies only the kernel's event loop
            frames.append(Frame(_unescape(match[1]), int(match[2]), _unescape(match[3])))
    heading, error = starts[-1].groups()
    is_first_chance = heading.startswith("Windows")
    return Dump(error.strip(), tuple(current), tuple(map(tuple, others)), is_first_chance)


def parse_native(text: str) -> NativeFault | None:
    """The last block that faults.c wrote."""
    start = ("\n" + text).rfind("\nfault ")
    if start < 0:
        return None
    first, *rest = text[start:].splitlines()
    numbers = {name: int(value) for name, value in _NATIVE_FIELD.findall(first)}
    if "time_ms" not in numbers:
        return None
    labelled = {line.partition(" ")[0]: line.partition(" ")[2].strip() for line in rest}
    mapping = labelled.get("mapping", "").split(None, 5)
    name = first.split()[1]
    return NativeFault(
        t=numbers["time_ms"] / 1000,
        signal=None if name == "exit" else name,
        code=numbers.get("code", 0),
        address=numbers.get("address", 0),
        stack_pointer=numbers.get("stack", 0),
        sender=numbers.get("sender") or None,
        sender_name=labelled.get("sender") or None,
        thread=numbers.get("thread", 0),
        pthread=numbers.get("pthread", 0),
        mapping=mapping[5] if len(mapping) == 6 else None,
        frames=tuple(
            NativeFrame(match[1], match[2] or "", match[3] or "")
            for line in rest
            if (match := _NATIVE_FRAME.fullmatch(line[:2000]))
        ),
        message=labelled.get("message") or None,
        has_jumped=bool(numbers.get("jumped")),
    )


def parse_workers(text: str) -> tuple[WorkerCrash, ...]:
    """Each worker wrote a block of faults.c, and then perhaps faulthandler's dump."""
    found = []
    for block in re.split(r"(?m)^(?=fault )", text):
        fault, dump = parse_native(_DUMP_START.split(block)[0]), parse_dump(block)
        pid = dict(_NATIVE_FIELD.findall(block.partition("\n")[0])).get("pid")
        if fault and pid:
            found.append(WorkerCrash(int(pid), fault, dump.current if dump else ()))
    return tuple(found)
