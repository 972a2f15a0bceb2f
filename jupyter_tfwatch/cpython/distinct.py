"""Count the different values in a column, or the different rows in several, in a few MB."""

import bisect
import itertools
import math
import time
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from jupyter_tfwatch.record.value import Value

_MOST_KEPT = 70_000  # with one more piece, a set of these still has a table of 2 MiB
_PIECE_ROWS = 4096
_STRETCHES = 64
_SAMPLED_SHARE, _LONGEST_STRETCH = 0.5, 512
_ENOUGH_RUNS, _RUNS_MEASURED = 300, 16
_JITTER = (math.sqrt(5) - 1) / 2  # even steps could keep meeting the same place in a cycle


class OutOfTime(Exception):
    pass


class Values(Value):
    rows: int
    # Takes the first row and a count. What it gives is equal where the rows are.
    read: Callable[[int, int], Sequence[Hashable]]
    cheap_rows: int  # how many can be read in about 15 ms


class Count(Value):
    distinct: int
    is_estimate: bool = False


def together(columns: Sequence[Values]) -> Values:
    def read(first: int, count: int) -> list[int]:
        return list(map(hash, zip(*(each.read(first, count) for each in columns), strict=True)))

    cheap_rows = 1 / sum(1 / each.cheap_rows for each in columns)
    return Values(columns[0].rows, read, int(cheap_rows))


def of_column(values: Values, deadline: float) -> Count:
    """`deadline` is in this thread's CPU time. A missing value counts as a value."""
    exact = _exactly(values, deadline) if values.rows <= values.cheap_rows else None
    return Count(_estimate(values, deadline), True) if exact is None else Count(exact)


def of_key(values: Values, deadline: float) -> Count | None:
    """A sample cannot show that a key is unique, so all the rows are worth a longer read."""
    exact = _exactly(values, deadline) if values.rows <= 2 * values.cheap_rows else None
    if exact is not None:
        return Count(exact)
    estimate = _estimate(values, deadline)
    return Count(estimate, True) if estimate < values.rows else None


def _read(values: Values, first: int, count: int, deadline: float) -> Sequence[Hashable]:
    if time.thread_time() > deadline:
        raise OutOfTime
    return values.read(first, min(count, values.rows - first))


def _exactly(values: Values, deadline: float) -> int | None:
    seen: set[Hashable] = set()
    for first in range(0, values.rows, _PIECE_ROWS):
        if len(seen) > _MOST_KEPT:
            return None
        seen.update(_read(values, first, _PIECE_ROWS, deadline))
    return len(seen)


def _estimate(values: Values, deadline: float) -> int:
    """From stretches all along the column. A run of equal neighbours counts as one draw, in the
    stretch where it starts: otherwise sorted data would seem to have shown all its values.
    """
    gap = (values.rows - 1) // _STRETCHES
    length = min(int(values.cheap_rows * _SAMPLED_SHARE) // _STRETCHES, _LONGEST_STRETCH, gap)
    length = max(1, length)
    firsts = [n * gap + int(n * _JITTER % 1 * (gap - length)) for n in range(_STRETCHES)]
    starts: Counter[Hashable] = Counter()
    leading = []
    for first in firsts:
        runs = [key for key, _ in itertools.groupby(_read(values, first, length + 1, deadline))]
        leading.append(runs[0])
        starts.update(runs[1:])
    draws, seen = starts.total(), len(starts.keys() | leading)
    if draws < _ENOUGH_RUNS:
        comes_back = len(list(itertools.groupby(leading))) > len(set(leading))
        if comes_back or len(set(leading)) < _STRETCHES:  # its runs are longer than the gaps
            return seen
        lengths = [
            _run_length(values, at, deadline) for at in firsts[:: _STRETCHES // _RUNS_MEASURED]
        ]
        return max(seen, round(values.rows * sum(1 / each for each in lengths) / len(lengths)))
    if len(starts) == draws == _STRETCHES * length:
        return values.rows
    # Haas and Stokes' first-order jackknife: values seen only once speak for those not seen.
    share, once = _STRETCHES * length / values.rows, list(starts.values()).count(1)
    estimate = round(len(starts) / (1 - (1 - share) * once / draws))
    return min(max(seen, estimate), values.rows - 1)


def _run_length(values: Values, row: int, deadline: float) -> int:
    own = _read(values, row, 1, deadline)

    def differs(other: int) -> bool:
        return _read(values, other, 1, deadline) != own

    sides = (range(row + 1, values.rows), range(row - 1, -1, -1))
    return 1 + sum(bisect.bisect_left(side, True, key=differs) for side in sides)
