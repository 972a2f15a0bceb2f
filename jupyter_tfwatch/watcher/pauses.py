"""Whether to pause for another save: there must be new work, and a reason to fear for it."""

from jupyter_tfwatch.record.value import Value

_MIB = 2**20
_WORK_PER_PAUSE = 5
_LONG_STATEMENT_S = 10.0
_LONG_WORK_S, _LONG_WORK_PER_PAUSE = 60.0, 100
_REQUEST_S = 1.0
_LEAST_FALL_BYTES, _FALLEN_TO = 16 * _MIB, 2 / 3
_LEAST_ROOM_BYTES, _LEAST_ROOM_SHARE = 16 * _MIB, 0.005  # with less, a copy could save nothing


class Moment(Value):
    t: float  # monotonic
    cpu_s: float
    cell: int  # 0 between cells
    line: int  # of the top-level statement
    limit_bytes: int
    room_bytes: float
    coming_bytes: float  # what will be taken before a pause can begin
    is_near: bool
    is_too_much: bool  # a request that cannot fit is being filled
    is_far: bool


class Pauses:
    def __init__(self) -> None:
        self._last: Moment | None = None
        self._first_cpu_s = self._resumed_at = self._least_room_bytes = 0.0
        self._has_receded = self._has_worked = False

    def note_saving(self, t: float) -> None:
        self._resumed_at = t

    def begins(self, now: Moment) -> bool:
        """To be asked at every sample."""
        self._has_receded |= now.is_far
        self._has_worked |= bool(now.cell)
        if not (now.is_near or now.is_too_much):
            return False
        if self._last is None:
            self._first_cpu_s = now.cpu_s
        elif not self._is_due(self._last, now):
            return False
        self._last, self._resumed_at = now, now.t
        self._has_receded = self._has_worked = False
        self._least_room_bytes = now.room_bytes
        return True

    def _is_due(self, last: Moment, now: Moment) -> bool:
        pause_s, since_s = self._resumed_at - last.t, now.t - self._resumed_at
        is_another_cell = now.cell not in (0, last.cell)
        if now.is_near and not last.is_near:  # a false alarm must not cost the real save
            return is_another_cell or since_s > _REQUEST_S
        is_rested = since_s > _WORK_PER_PAUSE * pause_s
        if not (now.is_near or last.is_near or is_rested):  # one false alarm after another
            return False
        has_moved_on = bool(now.cell) and (now.cell, now.line) != (last.cell, last.line)
        if not (has_moved_on or (is_rested and since_s > _LONG_STATEMENT_S)):
            # The growth that brought the last pause is no reason for the next.
            self._least_room_bytes = min(self._least_room_bytes, now.room_bytes)
            return False
        if now.room_bytes < _LEAST_ROOM_BYTES + _LEAST_ROOM_SHARE * now.limit_bytes:
            return False
        is_back = is_another_cell and self._has_receded and is_rested
        # Each wait is as long as all before it, so a day's work takes a dozen pauses.
        long_s = max(_LONG_WORK_S, _LONG_WORK_PER_PAUSE * pause_s, last.cpu_s - self._first_cpu_s)
        # Many threads compute that long in a moment, so the clock must agree.
        is_long = now.cpu_s - last.cpu_s > long_s and since_s > _LONG_WORK_PER_PAUSE * pause_s
        is_closer = self._has_worked and self._is_closer(now)
        return is_back or is_closer or is_long

    def _is_closer(self, now: Moment) -> bool:
        """Each such pause needs a new low, so there can be only a few."""
        if self._least_room_bytes - now.room_bytes < _LEAST_FALL_BYTES:
            return False
        soon_bytes = now.room_bytes - now.coming_bytes
        return now.is_too_much or soon_bytes < _FALLEN_TO * self._least_room_bytes
