"""Tell the lines that follow a failure anyway from those that show a program still at work."""

import re

from jupyter_tfwatch.logs import lines
from jupyter_tfwatch.record.value import Value

_AFTERMATH = re.compile(
    # Tracebacks, native stacks and memory maps.
    r"Traceback \(most|File [\"~/<]|Cell In|\w(?:Error|Exception|Warning)\b|above exception"
    r"|^\s{0,9}(?:-+> \d|at \S+\(|frame #|#\d+ |@ )|0x[0-9a-f]{6}|^[0-9a-f]{6,16}-[0-9a-f]{6,16} "
    r"|\.so\b|\[ ?\d+\] +\d+ +\d+ +\d+|Call Trace|Python error"
    # Allocators' dumps, tables, and the last words of launchers and trackers.
    r"|\.(?:cc|cpp|cu|h):\d|^\s{0,9}(?:[|+│╭╰]|[-=*_]{4})|NCCL|^(?:wandb|srun|slurmstepd):"
    r"|torch[./]distributed|\b(?:ERROR|FATAL|SIG[A-Z]{3,4})\b"
    # Crash reports of Java, macOS, Rust, MPI and debuggers, and a Jupyter front end's own notes.
    r"|^#(?: |$)|^\s{0,9}\d{1,3}: |^==\d{1,9}==|^\[\S{1,80}:\d{1,9}\]"
    r"|\[(?:debug|trace|info|warn)\]|App\] "
    r"|(?i:shut(?:ting )?down|terminat|clean(?:ing )?up|exit ?code)"
)
_LONGEST_FRAME = 12  # indented lines that a traceback shows of one call


class Line(Value):
    start: int
    rank: str | None
    is_work: bool
    opens_traceback: bool


def classify(text: bytes, offset: int) -> list[Line]:
    found = []
    since_aftermath = _LONGEST_FRAME
    for raw in text.split(b"\n"):
        line, rank = lines.without_prefix(raw[:240].decode(errors="replace"))
        if line.startswith("{"):
            line = max(lines.readings(line)[:-1], key=len, default=line)
        # An escaped line break leaves the end of its JSON record on a line of its own.
        if line.strip() and not line.startswith(('",', '"}')):
            since_aftermath = 0 if _AFTERMATH.search(line) else since_aftermath + 1
            is_frame = line[0].isspace() and since_aftermath <= _LONGEST_FRAME
            is_work = since_aftermath > 0 and not is_frame
            found.append(Line(offset, rank, is_work, "Traceback (most" in line))
        offset += len(raw) + 1
    return found
