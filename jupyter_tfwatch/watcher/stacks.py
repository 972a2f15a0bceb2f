"""Decide which stacks to read from the watched process, and record them."""

import time
from collections import Counter

from jupyter_tfwatch.cpython.awaiting import AwaitReader
from jupyter_tfwatch.cpython.stack import StackReader
from jupyter_tfwatch.launch import page
from jupyter_tfwatch.probes import thread_groups
from jupyter_tfwatch.probes.linux import procfs
from jupyter_tfwatch.record import ownership, writer
from jupyter_tfwatch.record.crashes import Surroundings
from jupyter_tfwatch.record.holdings import Call
from jupyter_tfwatch.record.schema import (
    Capture,
    Frame,
    Header,
    Sample,
    Stack,
    Threads,
)
from jupyter_tfwatch.watcher.holder_schedule import HolderWatch, spans

_MOST_THREADS = 50_000
_LIBRARY_FRAMES_EVERY_S = 1.0  # a change in the user's own frames is written at once
_GROWING_BYTES = 2**20
_MOST_COMPARED_THREADS = 64
_AT_WORK = "RD"  # the states of a thread that runs, or waits for the disk
_CENSUS_AFTER_GROWTH = 1.3
_NEWEST_THREADS = 2
_MOST_NEWCOMERS = 100


def _waits_for_a_thread(frames: tuple[Frame, ...] | None) -> bool:
    """As in join() or a queue's get(). The system may show it as running all the same."""
    return bool(frames and frames[0].file.endswith("/threading.py"))


def _above_the_event_loop(frames: tuple[Frame, ...]) -> tuple[Frame, ...]:
    """Those of the task or callback that runs, if one does."""
    for depth, frame in enumerate(frames):
        if frame.function == "_run" and frame.file.endswith("asyncio/events.py"):
            return frames[:depth]
        if frame.function == "_run_once":
            return ()
    return frames


class StackWatch:
    def __init__(
        self,
        reader: StackReader,
        header: Header,
        stacks: writer.Log,
        notes: writer.Log,
        holders: HolderWatch,
        shared: page.Page,
    ) -> None:
        self._reader, self._stacks, self._notes = reader, stacks, notes
        self._holders, self._slots = holders, shared.slots
        self._awaits = AwaitReader(reader)
        self.in_await = False
        self._pid, self._roots = header.process.pid, header.library_roots
        self.frames: tuple[Frame, ...] = ()
        self.started_by: tuple[Frame, ...] = ()
        self.captured: list[Frame] = []
        self._users_frames: list[Frame] = []
        self._unwritten: Stack | None = None
        self._written_at = 0.0
        self._cell = self._sampled_cell = 0
        self._has_cells = header.kind == "kernel"
        self._thread = reader.layout.first_thread
        self._page_faults: dict[int, int] = {}
        self._newcomers: Counter[tuple[Frame, ...]] = Counter()
        self._census_at_threads = thread_groups.MANY_THREADS

    def follow(
        self, before: Sample, now: Sample, cell: int, cell_thread: int, urgent: bool
    ) -> None:
        """`cell` is the running cell's serial number, or 0."""
        thread = cell_thread if cell else 0
        # At the limit growth stalls before the kill, and any thread may take the page faults.
        if urgent and self._thread not in (0, cell_thread) and self._users(self._thread):
            thread = self._thread
        grown_bytes = now.rss_bytes - before.rss_bytes
        is_calm = not urgent and grown_bytes <= _GROWING_BYTES and before is not now
        frames: tuple[Frame, ...] | None = None
        if not (self._is_being_compiled(cell) and is_calm):
            frames = self._stack(thread, cell_thread) if thread else ()
        if grown_bytes > _GROWING_BYTES or (grown_bytes > 0 and self._thread != cell_thread):
            is_between_statements = frames and not ownership.users_frames(frames, self._roots)
            waiting = thread if is_between_statements or _waits_for_a_thread(frames) else 0
            if found := self._allocating_thread(cell_thread, waiting):
                thread, frames = found, self._stack(found, cell_thread)
        # An empty stack in a running cell is the address space being torn down.
        if frames is not None and (frames or not cell):
            self._thread = thread
            started_by = self._cells_frames(cell_thread) if cell and thread != cell_thread else ()
            whole, earlier = frames + started_by, self.frames + self.started_by
            if whole != earlier or spans(whole) != spans(earlier) or cell != self._cell:
                self._note_change(frames, started_by, cell)
            if frames:
                self._holders.follow(now, thread, frames, urgent)
        self._holders.prepare(now)
        if urgent or now.t - self._written_at > _LIBRARY_FRAMES_EVERY_S:
            self.flush()
        if now.threads > max(before.threads, thread_groups.MANY_THREADS):
            self._note_newcomers()
        if now.threads >= self._census_at_threads:
            self._census_at_threads = int(now.threads * _CENSUS_AFTER_GROWTH)
            self._census()

    def _is_being_compiled(self, cell: int) -> bool:
        """A cell's start wakes us. The stack is then the shell's: deep, and of no use to a report.

        Only at its first sample, since the kernel may be unable to note statements.
        """
        is_new, self._sampled_cell = cell not in (0, self._sampled_cell), cell
        return is_new and self._has_cells and not self._slots[page.FIRST_LINE]

    def _stack(
        self, thread: int, cell_thread: int, at_fault: bool = False
    ) -> tuple[Frame, ...] | None:
        """While the cell awaits, its frames stand in place of the event loop's."""
        frames = self._reader.stack(thread)
        if thread != cell_thread:
            return frames
        coroutine = self._slots[page.AWAITING]
        suspended = self._awaits.stack(coroutine) if coroutine and frames else ()
        if suspended is None:
            return None
        self.in_await = bool(suspended)
        if not frames or not coroutine:
            return frames
        if ownership.is_cell_file(frames[-1].file):
            return frames  # the cell itself was running
        task = _above_the_event_loop(frames)
        # A library's task matters where it crashed. Otherwise it is mostly the kernel's own.
        if at_fault or ownership.users_frames(task, self._roots):
            return task + suspended
        # With neither, it resumed between the two reads, and the last stack stands.
        return suspended or task or None

    def _cells_frames(self, cell_thread: int) -> tuple[Frame, ...]:
        """The last ones stand if the process dies between the worker's read and this one."""
        earlier = self.started_by if self._cell == self._slots[page.BUSY] else ()
        return self._stack(cell_thread, cell_thread) or earlier

    def _note_change(
        self, frames: tuple[Frame, ...], started_by: tuple[Frame, ...], cell: int
    ) -> None:
        users = ownership.users_frames(frames + started_by, self._roots)
        moved_on = users != self._users_frames or cell != self._cell
        self.frames, self._users_frames, self._cell = frames, users, cell
        self.started_by = started_by
        self._unwritten = Stack(round(time.time(), 4), frames, started_by=started_by or None)
        if moved_on:
            self.flush()

    def flush(self) -> None:
        if self._unwritten:
            self._stacks.append(self._unwritten, keep="stack")
            self._unwritten, self._written_at = None, time.time()

    def _allocating_thread(self, cell_thread: int, waiting: int) -> int | None:
        """Another thread of the user's code, where that one is doing the growing."""
        follows_the_cell = self._thread == cell_thread
        if follows_the_cell and cell_thread != waiting:
            own = self._thread_stat(cell_thread)
            if own and own.state in _AT_WORK:
                return None
        earlier, self._page_faults = self._page_faults, {}
        activity = {}
        for thread in self._reader.threads(_MOST_COMPARED_THREADS):
            if thread != waiting and (stat := self._thread_stat(thread)):
                self._page_faults[thread] = stat.page_faults
                faults = stat.page_faults - earlier.get(thread, stat.page_faults)
                activity[thread] = (faults, stat.state in _AT_WORK)
        busiest = max(activity, key=activity.__getitem__, default=None)
        if busiest is None:
            return None
        faults, is_at_work = activity[busiest]
        if not faults and not is_at_work:
            return None
        # A kill wakes every thread, so being awake is no reason to come back to the cell's.
        if busiest == cell_thread and not faults:
            return None
        return busiest if self._users(busiest) else None

    def _thread_stat(self, thread: int) -> procfs.Stat | None:
        native_id = self._reader.native_id(thread) if thread else None
        return procfs.stat(f"{self._pid}/task/{native_id}") if native_id else None

    def _users(self, thread: int) -> list[Frame]:
        return ownership.users_frames(self._reader.stack(thread) or (), self._roots)

    def _note_newcomers(self) -> None:
        _, *others = self._reader.threads(_MOST_THREADS)
        for thread in others[-_NEWEST_THREADS:]:
            if (users := self._users(thread)) and len(self._newcomers) < _MOST_NEWCOMERS:
                self._newcomers[(users[0],)] += 1

    def _census(self) -> None:
        threads = self._reader.threads(_MOST_THREADS)
        common, read = thread_groups.take(threads, self._reader.stack, self._roots)
        newest = thread_groups.commonest(self._newcomers)
        self.captured = [frame for group in common + newest for frame in group.frames]
        self._notes.append(Threads(time.time(), common, read, newest), keep="threads")

    def _doing(self, thread: int) -> tuple[Call, ...]:
        frames = self._reader.stack(thread) or ()
        ends = [*frames[:1], *ownership.users_frames(frames, self._roots)[:1]]
        return tuple(Call(each.file, each.line, each.function) for each in ends)

    def capture(self, pthread: int, cell_thread: int, now: Sample) -> None:
        """The process is waiting in the native handler, so these stacks are exact."""
        threads = self._reader.threads(_MOST_THREADS)
        faulting = next((each for each in threads if self._reader.ident(each) == pthread), None)
        capture = Capture(
            time.time(),
            (self._stack(faulting, cell_thread, at_fault=True) if faulting else None) or (),
            self._stack(cell_thread, cell_thread) or (),
            in_cell_thread=faulting == cell_thread,
        )
        self._notes.append(capture, keep="capture")
        # The other threads run on, so they are read before anything slow.
        others = [each for each in threads if each != faulting][-_MOST_COMPARED_THREADS:]
        doing = tuple(filter(None, map(self._doing, others)))
        self._holders.record_holders(now, cell_thread)
        self._holders.record_calls(faulting or cell_thread)
        sparse = self._holders.check_sparse(faulting or cell_thread)
        self._notes.append(Surroundings(capture.t, doing, sparse), keep="surroundings")
        if now.threads >= thread_groups.MANY_THREADS:
            self._note_newcomers()
            self._census()
        self.captured += [*capture.faulting, *capture.cell_thread]
