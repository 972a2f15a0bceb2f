"""What the charts show: points, a limit and marks. svg.py draws them."""

from jupyter_tfwatch.diagnose.causes import CAUSES
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.diagnose.rules import gpu_state
from jupyter_tfwatch.record.schema import Cell, Epoch, Gap
from jupyter_tfwatch.record.value import Value

_RECENT_S = 10.0
_MOST_POINTS = 150


class Chart(Value):
    resource: str  # ram, gpu, threads
    span: str  # run, recent, cell
    start: float
    end: float
    points: tuple[tuple[float, int], ...]
    limit: int | None
    cells: tuple[tuple[float, int], ...] = ()
    epochs: tuple[Epoch, ...] = ()
    gaps: tuple[tuple[float, float], ...] = ()
    ends_in_death: bool = False

    @property
    def is_one_moment(self) -> bool:
        return self.end <= self.start


def _thinned(points: list[tuple[float, int]]) -> tuple[tuple[float, int], ...]:
    """Keeps the lowest and highest point of each stretch, so that no spike is lost."""
    if len(points) <= 2 * _MOST_POINTS:
        return tuple(points)
    width = max(1e-6, (points[-1][0] - points[0][0]) / _MOST_POINTS)
    stretches: dict[int, list[tuple[float, int]]] = {}
    for point in points:
        stretches.setdefault(int((point[0] - points[0][0]) / width), []).append(point)
    kept = {pick(each, key=lambda p: p[1]) for each in stretches.values() for pick in (min, max)}
    return tuple(sorted(kept | {points[-1]}))


def chart(facts: Facts, resource: str, span: str, since: float) -> Chart | None:
    buckets = [each for each in facts.timeline if each.until >= since]
    limit = facts.sample.limit_bytes if facts.sample else facts.limits.memory_bytes
    points = [(each.until, each.high_bytes) for each in buckets]
    if resource == "threads":
        bound = facts.thread_bound
        limit, points = (bound and bound.threads) or None, [(b.until, b.threads) for b in buckets]
    elif resource == "gpu":
        limit = sum(each.total_bytes or 0 for each in gpu_state.devices(facts)) or None
        points = [(b.until, b.gpu_bytes) for b in buckets if b.gpu_bytes is not None]
    if not points:
        return None
    start, record = points[0][0], facts.record
    cells = [each for each in record.all(Cell) if each.t >= start and not each.nested]
    return Chart(
        resource,
        span,
        start,
        max(points[-1][0], start),
        _thinned(points),
        limit,
        tuple((each.t, each.execution_count) for each in cells if each.execution_count),
        tuple(each for each in record.all(Epoch) if each.t >= start),
        tuple((each.t, each.until) for each in record.all(Gap) if each.t >= start),
        ends_in_death=not facts.live and not facts.failure,
    )


def of_incident(facts: Facts, cause: str) -> tuple[Chart, ...]:
    """The one that bears on the cause comes first."""
    first = CAUSES[cause].chart
    last_t = facts.sample.t if facts.sample else facts.end.t
    found = [
        chart(facts, resource, span, since)
        for resource in sorted(("ram", "gpu", "threads"), key=lambda name: name != first)
        for span, since in (("run", 0.0), ("recent", last_t - _RECENT_S))
    ]
    return tuple(filter(None, found))
