"""Which lines of a cell raised the kernel's memory to its peak.

The sampled line is only the busiest. So growth is charged to a top-level statement, whose start
the kernel has measured, and to a line within it only if that line cannot have run twice.
"""

import ast
import bisect
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from jupyter_tfwatch.diagnose import thresholds
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.diagnose.model import Place
from jupyter_tfwatch.diagnose.source import tree
from jupyter_tfwatch.record.schema import Frame, Sample, Stack
from jupyter_tfwatch.record.value import Value


class Start(Value):
    """Of a top-level statement, in compiled line numbers."""

    first_line: int
    last_line: int
    sample: Sample


class Rise(Value):
    place: Place
    last_line: int | None
    bytes: int
    is_at_the_peak: bool
    mostly_in: Place | None


def rises(facts: Facts, starts: Sequence[Start], least_bytes: int) -> list[Rise]:
    """The statement that reached the peak, and then an earlier one that added more, if any did."""
    spans = list(_samples_of_each(facts, starts))
    highs = [max(each.rss_bytes for each in span) for span in spans]
    if not (highs and facts.cell):
        return []
    last = next(n for n, high in enumerate(highs) if high > max(highs) - least_bytes)
    # What was freed again before the peak is no part of it.
    levels = [highs[last], *(span[0].rss_bytes for span in spans[last::-1])]
    floors = list(itertools.accumulate(levels, min))[::-1]
    added = [after - before for before, after in itertools.pairwise(floors)]
    found = []
    for n in dict.fromkeys([last, max(range(last, -1, -1), key=added.__getitem__)]):
        lines = starts[n].first_line, starts[n].last_line
        first, end = facts.places.of(tuple(Frame(facts.cell.file, e, "<module>") for e in lines))
        if added[n] >= least_bytes and first.source and not first.source.startswith("%%"):
            inner = _mostly_in(facts, spans[n], added[n])
            found.append(Rise(first, end.line, added[n], n == last, inner))
    return found


def _samples_of_each(facts: Facts, starts: Sequence[Start]) -> Iterator[list[Sample]]:
    """Each ends with the start of the next."""
    samples = sorted(facts.samples, key=lambda each: each.t)
    times = [each.t for each in samples]
    for start, following in itertools.zip_longest(starts, starts[1:]):
        ends = [following.sample] if following else []
        stop = bisect.bisect_left(times, ends[0].t) if ends else None
        yield [start.sample, *samples[bisect.bisect_right(times, start.sample.t) : stop], *ends]


def _mostly_in(facts: Facts, samples: list[Sample], added_bytes: int) -> Place | None:
    stacks = facts.record.all(Stack)
    times = [each.t for each in stacks]
    # The watcher reads the stack just after each sample.
    seen = [bisect.bisect_left(times, each.t) - 1 for each in samples[1:]]
    places = {
        n: _run_once(facts, stacks[n]) for n in set(seen) if n >= 0 and times[n] >= samples[0].t
    }
    highs = itertools.accumulate((each.rss_bytes for each in samples), max)
    grown = Counter[Place]()
    for (before, after), (n, m) in zip(
        itertools.pairwise(highs), itertools.pairwise(seen), strict=False
    ):
        if (place := places.get(n)) and place == places.get(m):
            grown[place] += after - before
    enough_bytes = thresholds.MOST_OF_IT * added_bytes
    return next((each for each, total in grown.most_common(1) if total > enough_bytes), None)


def _run_once(facts: Facts, stack: Stack) -> Place | None:
    """The innermost line of a cell that plain calls lead to, outside any loop."""
    if stack.started_by:  # several threads may run the same line
        return None
    found, called = None, set[str]()
    for place in reversed(facts.places.of(stack.frames)):
        statement = facts.code.statement_at(place) if place.cell_source else None
        is_reached = found is None or place.function in called
        if statement is None or not is_reached or tree.loops_around(statement):
            break
        if found is None and not (place.function or "").startswith(("<module", "<cell line")):
            break  # the stack was cut
        found, nodes = place, list(ast.walk(statement))
        if any(isinstance(each, tree.COMPREHENSIONS) for each in nodes):
            break
        callees = (each.func for each in nodes if isinstance(each, ast.Call))
        called = {getattr(each, "id", getattr(each, "attr", "")) for each in callees}
    return found
