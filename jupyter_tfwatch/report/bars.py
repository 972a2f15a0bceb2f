"""Who holds the memory, as the parts of one bar against the limit."""

from dataclasses import replace

from jupyter_tfwatch.diagnose import words
from jupyter_tfwatch.diagnose.evidence import places
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.diagnose.model import Held, Place, Verdict
from jupyter_tfwatch.diagnose.rules import gpu_state
from jupyter_tfwatch.record.schema import Cell
from jupyter_tfwatch.record.value import Value

# Each shows on a light and on a dark page. Red is kept for the limit.
_HOLDER_COLOURS = ("#1e88e5", "#ef8a17", "#1fa187", "#b565d8", "#c9b018", "#e571a5")
_CHILDREN_COLOUR, _OTHERS_COLOUR, _REST_COLOUR = "#a1745f", "#5f8296", "#9e9e9e"
_WORK_COLOUR = "#5c5fd6"
_LIMITS_ON_ONE_PROCESS = ("address-space", "data")
_NOTICED_BYTES = 8 * words.MIB  # a smaller holder may be first seen some cells after it was made
_NOTABLE_SHARE = 0.5  # of the limit
_MAIN_HOLDER_SHARE = 0.1  # of all that was in use


class Part(Value):
    name: str
    bytes: int
    detail: str
    colour: str
    is_code: bool = False  # a name that the user could type

    @property
    def text(self) -> str:
        name = f"`{self.name}`" if self.is_code else self.name
        return f"{name}: {words.size(self.bytes)}" + (f" ({self.detail})" if self.detail else "")


class Bar(Value):
    id: str
    title: str
    parts: tuple[Part, ...]
    limit_bytes: int | None
    filled_in: Place | None = None  # the cell that filled the first part, where memory ran out

    @property
    def bytes(self) -> int:
        return sum(each.bytes for each in self.parts)

    @property
    def summary(self) -> str:
        limit = f" of {words.size(self.limit_bytes)}" if self.limit_bytes else ""
        return f"{words.size(self.bytes)}{limit}"

    @property
    def heading(self) -> str:
        return f"{self.title} ({self.summary})"


def of_incident(facts: Facts, verdict: Verdict) -> tuple[Bar, ...]:
    """Left out where memory had no part in it, and there was plenty of room."""
    cause = verdict.cause
    found = [of_gpu(facts)] if cause == "gpu-out-of-memory" or facts.live else []
    if ram := of_ram(facts, verdict.work_bytes):
        is_notable = ram.limit_bytes and ram.bytes > _NOTABLE_SHARE * ram.limit_bytes
        if cause == "out-of-memory" or (facts.holders and (facts.live or is_notable)):
            found.append(ram)
    if cause in ("out-of-memory", "gpu-out-of-memory") and (short := found and found[0]):
        holders = facts.holders if cause == "out-of-memory" else facts.gpu_holders
        found[0] = replace(short, filled_in=_filling_cell(facts, holders, short))
    return tuple(filter(None, found))


def _filling_cell(facts: Facts, holders: tuple[Held, ...], bar: Bar) -> Place | None:
    """Of the largest holder, if that is a variable and large enough to matter."""
    if not (holders and holders[0].holding.is_variable):
        return None
    if holders[0].bytes < max(_NOTICED_BYTES, _MAIN_HOLDER_SHARE * bar.bytes):
        return None
    count = holders[0].execution_count
    runs = [each for each in facts.record.all(Cell) if count and each.execution_count == count]
    # Code that a front end runs unseen takes the number of the user's next cell, and has no id.
    cell = next((each for each in runs if each.cell_id), None)
    return places.of_cell(cell) if cell else None


def of_ram(facts: Facts, work_bytes: int = 0) -> Bar | None:
    if facts.sample is None or facts.unexplained_bytes is None:
        return None
    processes = _processes(facts, facts.unexplained_bytes)
    rest_bytes = facts.unexplained_bytes - sum(each.bytes for each in processes)
    work_bytes = min(work_bytes, rest_bytes) if min(work_bytes, rest_bytes) >= words.MIB else 0
    rest_bytes -= work_bytes
    work = Part("the line's own work", work_bytes, "not yet in any variable", _WORK_COLOUR)
    rest = Part("not accounted for", rest_bytes, "includes Python and its libraries", _REST_COLOUR)
    parts = (*_holders(facts.holders), *([work] if work_bytes else []), *processes, rest)
    return Bar("holders", _title(facts, "the RAM"), parts, facts.sample.limit_bytes)


def of_gpu(facts: Facts) -> Bar | None:
    if not facts.gpu_holders:
        return None
    parts = _holders(facts.gpu_holders)
    if facts.sample and facts.sample.gpu_bytes:
        rest_bytes = max(0, facts.sample.gpu_bytes - sum(each.bytes for each in parts))
        parts.append(Part("not accounted for", rest_bytes, "", _REST_COLOUR))
    limit_bytes = sum(each.total_bytes or 0 for each in gpu_state.devices(facts)) or None
    return Bar("gpu_holders", _title(facts, "the GPU's memory"), tuple(parts), limit_bytes)


def _title(facts: Facts, memory: str) -> str:
    return f"Who {'holds' if facts.live else 'held'} {memory}"


def _holders(holders: tuple[Held, ...]) -> list[Part]:
    parts = []
    for position, held in enumerate(holders):
        is_dated = held.execution_count and held.bytes >= _NOTICED_BYTES
        cell = f", cell [{held.execution_count}]" if is_dated else ""
        colour = _HOLDER_COLOURS[position % len(_HOLDER_COLOURS)]
        is_code = held.holding.is_variable
        parts.append(Part(held.name, held.bytes, held.what + cell, colour, is_code))
    return parts


def _processes(facts: Facts, most_bytes: int) -> list[Part]:
    """They share pages, so their sizes are cut down to what the limit counts beyond this one."""
    sample, survey = facts.sample, facts.survey
    if not sample or facts.limits.memory_kind in _LIMITS_ON_ONE_PROCESS:
        return []
    foreign_bytes = min(most_bytes, max(0, sample.used_bytes - sample.rss_bytes))
    children_bytes = min(survey.children_bytes if survey else 0, foreign_bytes)
    others = "other programs and the system"
    parts = [
        Part("its child processes", children_bytes, "", _CHILDREN_COLOUR),
        Part("outside this process", foreign_bytes - children_bytes, others, _OTHERS_COLOUR),
    ]
    return [each for each in parts if each.bytes >= words.MIB]
