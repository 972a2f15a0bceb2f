"""How long to wait before the next sample."""

from collections.abc import Callable

from jupyter_tfwatch.record.derived import seconds_to_fill
from jupyter_tfwatch.record.schema import Sample

IDLE_S = 0.25
BUSY_S = 0.1
FINE_S = 0.02
FASTEST_S = 0.003
AWAKE_FOR_S = 0.4  # after a cell starts

_LOOKS_BEFORE_THE_LIMIT = 8
_FASTEST_GLANCE_S = 0.005
_LEAST_JUMP_BYTES = 4 * 2**20


def seconds_to_limit(before: Sample, now: Sample) -> float:
    """At the present rate of growth."""
    grown = max(now.used_bytes - before.used_bytes, now.rss_bytes - before.rss_bytes)
    if not now.limit_bytes or grown <= 0 or now.t <= before.t:
        return float("inf")
    return max(0, now.limit_bytes - now.used_bytes) / grown * (now.t - before.t)


def interval_s(before: Sample, now: Sample, busy: bool, fine: bool) -> float:
    interval = FINE_S if fine else BUSY_S if busy else IDLE_S
    return min(interval, max(FASTEST_S, seconds_to_limit(before, now) / _LOOKS_BEFORE_THE_LIMIT))


def wait_for_a_jump(
    wait: Callable[[float], list[int]], glance: Callable[[], int], seconds: float, now: Sample
) -> list[int]:
    """`wait(seconds)`, cut short where memory jumps.

    With little room left, one line can fill it between two samples. A glance costs far less.
    """
    steps = int(seconds / max(_FASTEST_GLANCE_S, seconds_to_fill(now))) + 1
    if steps == 1:
        return wait(seconds)
    room = (now.limit_bytes or 0) - now.used_bytes
    tripped_at = glance() + max(_LEAST_JUMP_BYTES, room // _LOOKS_BEFORE_THE_LIMIT)
    for _ in range(steps):
        if (ready := wait(seconds / steps)) or glance() > tripped_at:
            break
    return ready
