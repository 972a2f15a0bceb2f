"""Steady growth: per epoch, per fit, per cell."""

import itertools
from collections.abc import Sequence

from jupyter_tfwatch.diagnose.facts import Facts
from jupyter_tfwatch.record.schema import Epoch, Fit

_FEWEST_POINTS = 3


def steady_growth(values: Sequence[int | None], least: float) -> float | None:
    """The growth per step, where it went on through both halves. One jump is not a trend."""
    known = [value for value in values if value is not None]
    if len(known) < _FEWEST_POINTS:
        return None
    middle, last = len(known) // 2, len(known) - 1
    early = (known[middle] - known[0]) / middle
    late = (known[last] - known[middle]) / (last - middle)
    if min(early, late) < least or max(early, late) > 4 * min(early, late):
        return None
    return (known[last] - known[0]) / last


def epochs_of_last_fit(facts: Facts) -> list[Epoch]:
    fit = facts.record.last(Fit)
    epochs = [each for each in facts.record.all(Epoch) if fit and each.t >= fit.t]
    consecutive = all(b.epoch == a.epoch + 1 for a, b in itertools.pairwise(epochs))
    return epochs if facts.progress and consecutive else []
