"""Figures derived from entries, which the watcher's warnings and the diagnosis must share."""

from collections.abc import Sequence

from jupyter_tfwatch.record.schema import Cell, CellEnd, Limits, Sample, Survey
from jupyter_tfwatch.record.value import Value

MAPS_PER_THREAD = 2
FASTEST_RISE_BYTES_PER_S = 20e9  # numpy fills huge pages at over 15 GB a second
_MIB = 2**20
_FEWEST_POINTS = 3


def seconds_to_fill(sample: Sample) -> float:
    """The least time in which the memory that is left could be used up."""
    if not sample.limit_bytes:
        return float("inf")
    return max(0, sample.limit_bytes - sample.used_bytes) / FASTEST_RISE_BYTES_PER_S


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


class Bound(Value):
    name: str
    used: int
    limit: int
    threads: int  # roughly how many threads it allows this process
    unit: str = "tasks"

    @property
    def fullness(self) -> float:
        return self.used / self.limit


def thread_bound(sample: Sample, survey: Survey, limits: Limits) -> Bound | None:
    """The limit that leaves room for the fewest threads."""
    own, bounds = sample.threads, []
    for name, used, limit in (
        ("the limit on threads (pids.max)", survey.cgroup_tasks, limits.cgroup_tasks),
        (
            "the user's limit (ulimit -u)",
            own,
            limits.user_tasks if limits.user_tasks_bind else None,
        ),
        ("the system's limit (kernel.threads-max)", survey.host_tasks, limits.threads_max),
        ("the system's limit (kernel.pid_max)", survey.host_tasks, limits.pid_max),
    ):
        if limit and limit > 0:
            used = max(used or 0, own)
            bounds.append(Bound(name, used, limit, limit - used + own))
    if survey.maps and (limits.max_map_count or 0) > 0 and limits.max_map_count:
        room = (limits.max_map_count - survey.maps) // MAPS_PER_THREAD
        name = "the limit on memory maps (vm.max_map_count)"
        bounds.append(Bound(name, survey.maps, limits.max_map_count, own + room, "maps"))
    if sample.mapped_bytes and (space := (limits.address_space_bytes or 0) // _MIB) > 0:
        mapped = sample.mapped_bytes // _MIB
        room = (space - mapped) * _MIB // max(_MIB, limits.stack_bytes or 8 * _MIB)
        bounds.append(
            Bound("the address-space limit (ulimit -v)", mapped, space, own + room, "MiB")
        )
    return min(bounds, key=lambda each: each.threads, default=None)


def unfinished_cell(cells: list[Cell], ends: list[CellEnd]) -> Cell | None:
    """Both are oldest first."""
    cell = next((each for each in reversed(cells) if not each.nested), None)
    return None if cell is None or (ends and ends[-1].t >= cell.t) else cell
