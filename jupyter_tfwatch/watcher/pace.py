"""How long to wait before the next sample."""

from jupyter_tfwatch.record.schema import Sample

IDLE_S = 0.25
BUSY_S = 0.1
FINE_S = 0.02
FASTEST_S = 0.003
EAGER_FOR_S = 0.4  # after a cell starts

_FASTEST_RISE_BYTES_PER_S = 4e9
_LOOKS_BEFORE_THE_LIMIT = 8


def seconds_to_limit(before: Sample, now: Sample) -> float:
    """At the present rate of growth."""
    grown = max(now.used_bytes - before.used_bytes, now.rss_bytes - before.rss_bytes)
    if not now.limit_bytes or grown <= 0 or now.t <= before.t:
        return float("inf")
    return max(0, now.limit_bytes - now.used_bytes) / grown * (now.t - before.t)


def interval_s(before: Sample, now: Sample, busy: bool, fine: bool) -> float:
    interval = FINE_S if fine else BUSY_S if busy else IDLE_S
    if busy and now.limit_bytes:
        # With little room left, a line can fill it between two ordinary samples.
        room_s = (now.limit_bytes - now.used_bytes) / _FASTEST_RISE_BYTES_PER_S
        interval = min(interval, max(FINE_S, room_s))
    return min(interval, max(FASTEST_S, seconds_to_limit(before, now) / _LOOKS_BEFORE_THE_LIMIT))
