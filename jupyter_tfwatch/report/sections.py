"""A report's parts, their titles and their order, for the writers and the panel alike.

A new section is a line in `of`. A new kind of section is also a class here, a case in
`report/panel.py`, and a case in the panel's `components/Section.tsx`.
"""

import re

from jupyter_tfwatch.diagnose import words
from jupyter_tfwatch.diagnose.evidence import delegated_work
from jupyter_tfwatch.diagnose.model import Place
from jupyter_tfwatch.record import secrets
from jupyter_tfwatch.record.value import Value
from jupyter_tfwatch.report.bars import Bar
from jupyter_tfwatch.report.charts import Chart
from jupyter_tfwatch.report.document import Document
from jupyter_tfwatch.report.remedies import Shown, shown
from jupyter_tfwatch.report.rescued import Rescued

FOLD_TITLE = "The rest of the report"

_CAUSES_OF_USAGE = ("out-of-memory", "gpu-out-of-memory", "thread-limit")
_MOST_WARNINGS = 3
_MOST_FRAMES = 30
_MOST_FRAMES_UNFOLDED = 6
_LONGEST_NATIVE_FRAME = 200
_ASSIGNS_OR_RETURNS = re.compile(r"([\w, ]+=|return)?\s*")
_HIDDEN_EDITS = (
    "An edit is left out, because its code has a secret or a home folder in it. "
    "`tfwatch report {id} --no-mask` shows it."
)


class Line(Value):
    """A description, perhaps of a place in the code."""

    text: str
    place: Place | None = None
    code: str | None = None  # to quote where there is no place

    @property
    def source(self) -> str | None:
        return self.place.source if self.place else self.code


class Where(Value):
    id: str
    lines: tuple[Line, ...]


class Why(Value):
    id: str
    title: str
    text: str
    basis: str

    @property
    def label(self) -> str:
        return f"{self.title} ({self.basis})"


class Remedies(Value):
    id: str
    title: str
    items: tuple[Shown, ...]
    note: str | None


class Bullets(Value):
    """In the items, `backticks` mark code."""

    id: str
    title: str
    items: tuple[str, ...]


class Restorable(Bullets):
    """The panel has a button in place of the command."""

    rescued: Rescued


class Offer(Value):
    """The panel's button that watches every kernel."""

    id: str


class Holders(Value):
    id: str
    bar: Bar


class Charts(Value):
    id: str
    charts: tuple[Chart, ...]


class Stack(Value):
    """`printed` is for the writers, which cannot scroll and so leave some of it out."""

    id: str
    title: str
    frames: tuple[Line, ...]
    printed: str
    open: bool


class Cells(Value):
    id: str
    title: str
    places: tuple[Place, ...]


class Preformatted(Value):
    """`printed` is as in `Stack`. A placeholder says that there was nothing to show."""

    id: str
    title: str
    text: str
    printed: str
    open: bool = False
    is_placeholder: bool = False


class Block(Value):
    """Text that the writers print as it is."""

    text: str
    language: str = "text"
    caption: str | None = None


Section = (
    Where
    | Why
    | Remedies
    | Bullets
    | Restorable
    | Offer
    | Holders
    | Charts
    | Stack
    | Cells
    | Preformatted
)


def of(document: Document) -> list[Section]:
    """The sections that have something to show."""
    verdict = document.verdict
    lines = where(document)
    usage: list[Section | None] = [
        *(Holders(bar.id, bar) for bar in document.bars),
        Charts("charts", document.charts) if document.charts else None,
    ]
    evidence = _bullets("evidence", "Evidence", verdict.evidence)
    found = [
        Where("where", lines) if lines else None,
        why(document),
        remedies(document),
        rescue(document),
        experiments(document),
        Offer("offer") if document.kind == "outside" and not document.is_a_server_stop else None,
        *([*usage, evidence] if _is_about_usage(document) else [evidence, *usage]),
        _warnings(document),
        _bullets("ranks", "Ranks", verdict.ranks),
        _bullets("ruled_out", "Ruled out", verdict.ruled_out),
        _bullets("not_checked", "Not checked", verdict.not_checked),
        _stack(document),
        _cells(document),
        _native_stack(document),
        _last_output(document),
        _environment(document),
    ]
    return [each for each in found if each]


def _is_about_usage(document: Document) -> bool:
    return document.live or document.verdict.cause in _CAUSES_OF_USAGE


def is_explained(document: Document) -> bool:
    """Otherwise the evidence has to say why, or what the reason was inferred from."""
    verdict = document.verdict
    return verdict.confidence == "confirmed" and bool(verdict.reason and verdict.reason.is_measured)


def key_unchecked(document: Document) -> list[str]:
    """What was not checked, as far as that leaves the report in doubt."""
    verdict = document.verdict
    is_in_doubt = verdict.confidence != "confirmed" and not document.live
    return [each for each in verdict.not_checked if is_in_doubt or each in verdict.key_evidence]


def is_folded(document: Document, section: Section) -> bool:
    """Whether a cell and the panel keep it under `FOLD_TITLE`, after the others."""
    verdict = document.verdict
    if document.live:
        return False
    match section.id:
        case "evidence":
            return is_explained(document) and set(verdict.evidence).isdisjoint(verdict.key_evidence)
        case "not_checked":
            return not key_unchecked(document)
        case "charts":
            return not _is_about_usage(document)
        case "warnings" | "ruled_out":
            return True
    return isinstance(section, Stack | Cells | Preformatted)


def where(document: Document) -> tuple[Line, ...]:
    """The lines under the headline."""
    verdict = document.verdict
    location, running = verdict.location, verdict.running
    lines = [Line(words.place(location), location)] if location else []
    if part := _part_of_the_line(document):
        lines.append(Line("The part that was running", code=part))
    if location and running and _lie_apart(location, running, verdict.stack):
        cell = words.place(running).replace("Cell", "cell")
        text = f"Called from {cell}" if running.line else f"While {cell} was running"
        lines.append(Line(text, running))
    if verdict.progress:
        lines.append(Line(f"At {words.step(verdict.progress)}"))
    return tuple(lines)


def _part_of_the_line(document: Document) -> str | None:
    """The running expression, unless there is no other that the line could have meant."""
    location, expression = document.verdict.location, document.verdict.expression
    if not (location and location.source and expression):
        return None
    before, found, after = location.source.partition(expression)
    is_all = _ASSIGNS_OR_RETURNS.fullmatch(before) and after.lstrip()[:1] in ("", "#")
    return expression if found and not is_all else None


def why(document: Document) -> Why | None:
    reason = document.verdict.reason
    return Why("reason", "Why", reason.text, reason.basis) if reason else None


def remedies(document: Document, most: int | None = None) -> Remedies | None:
    items = tuple(map(shown, document.verdict.remedies[:most]))
    note = _HIDDEN_EDITS.format(id=document.id) if document.has_hidden_edits else None
    return Remedies("fixes", "What to do", items, note) if items else None


def _lie_apart(location: Place, running: Place, stack: tuple[Place, ...]) -> bool:
    if location.file or location.cell_source != running.cell_source:
        return True
    is_a_workers = any(delegated_work.is_of_a_pool(each.file) for each in stack)
    return is_a_workers and location.line != running.line


def lists(document: Document) -> list[tuple[str, tuple[str, ...]]]:
    """For the writers that cannot draw, to whom a bar is a list too."""
    found = []
    for each in of(document):
        if isinstance(each, Bullets):
            found.append((each.title, each.items))
        elif isinstance(each, Holders):
            found.append((each.bar.heading, tuple(part.text for part in each.bar.parts)))
    return found


def appendices(document: Document) -> list[tuple[str, list[Block]]]:
    """Preformatted text, under each title."""
    found = []
    for each in of(document):
        if isinstance(each, Cells):
            found.append((each.title, list(map(_cell_block, each.places))))
        elif isinstance(each, Stack | Preformatted) and each.printed:
            found.append((each.title, [Block(each.printed)]))
    return found


def _cell_block(place: Place) -> Block:
    return Block((place.cell_source or "").rstrip("\n"), "python", words.place(place))


def _bullets(section_id: str, title: str, items: tuple[str, ...]) -> Bullets | None:
    return Bullets(section_id, title, items) if items else None


def experiments(document: Document) -> Bullets | None:
    items = tuple(f"{each.tried}: {each.outcome}" for each in document.experiments)
    return _bullets("experiments", "What was tried", items)


def _warnings(document: Document) -> Bullets | None:
    items = [
        (f"Cell [{each.execution_count}], " if each.execution_count else "")
        + f"{each.category}: {each.text}"
        for each in document.verdict.warnings
        if each.can_matter
    ]
    return _bullets("warnings", "Recent warnings", tuple(items[:_MOST_WARNINGS]))


def rescue(document: Document) -> Bullets | None:
    rescued, title = document.rescued, "Your variables"
    if rescued is None:
        return None
    if not rescued.can_restore:
        return Bullets("rescue", title, (rescued.summary, *rescued.notes))
    first = f"{rescued.summary} To bring them back, run `%tfwatch restore {document.id}`."
    return Restorable("rescue", title, (first, *rescued.notes), rescued)


def _stack(document: Document) -> Stack | None:
    stack = document.verdict.stack
    if not stack:
        return None
    frames = tuple(Line(words.place(each), each) for each in stack)
    printed = "\n".join(
        words.place(each) + (f"\n    {each.source}" if each.source else "")
        for position, each in enumerate(stack)
        if position < _MOST_FRAMES or (each.users and each not in stack[:position])
    )
    is_short = len(frames) <= _MOST_FRAMES_UNFOLDED
    return Stack("stack", "Python stack, innermost first", frames, printed, open=is_short)


def _cells(document: Document) -> Cells | None:
    by_source: dict[str, Place] = {}
    for place in (document.verdict.location, document.verdict.running):
        if place and place.cell_source:
            by_source.setdefault(place.cell_source, place)
    return Cells("cell", "The cell as it ran", tuple(by_source.values())) if by_source else None


def _native_stack(document: Document) -> Preformatted | None:
    native = document.verdict.native
    if not native or not native.frames:
        return None
    cut = [secrets.head(each, _LONGEST_NATIVE_FRAME) for each in native.frames[:_MOST_FRAMES]]
    return Preformatted("native", "Native stack", "\n".join(native.frames), "\n".join(cut))


def _last_output(document: Document) -> Preformatted | None:
    if document.last_output is None:
        return None
    printed = document.last_output.strip("\n")
    is_blank = not printed.strip()
    text = "Native code printed nothing." if is_blank else printed
    return Preformatted(
        "output", "Last output", text, printed, open=not document.live, is_placeholder=is_blank
    )


def _environment(document: Document) -> Preformatted | None:
    lines = [f"{name}: {value}" for name, value in document.environment.items()]
    if document.packages:
        loaded = ", ".join(f"{name} {version}" for name, version in document.packages.items())
        lines.append(f"Loaded packages: {loaded}")
    text = "\n".join(lines)
    return Preformatted("environment", "Environment", text, text) if text else None
