"""Record each cell as IPython runs it."""

import functools
import inspect
import linecache
import os
import re
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from types import CodeType
from typing import Any

from jupyter_tfwatch.kernel.hooking import assumptions, hiding
from jupyter_tfwatch.kernel.memory.recorder import HolderRecorder
from jupyter_tfwatch.kernel.session import Session
from jupyter_tfwatch.launch import page
from jupyter_tfwatch.probes.system import SYSTEM
from jupyter_tfwatch.record import ownership, paths, secrets
from jupyter_tfwatch.record.schema import Cell, CellEnd
from jupyter_tfwatch.record.value import Value

_LONGEST_SOURCE = 60_000
_MOST_EARLIER_CELLS = 300
_DEFINES_CODE = re.compile(r"\b(?:def|class|lambda)\b")


class Finished(Value):
    cell: Cell
    error: BaseException | None
    rss_bytes: int | None


def line_numbering(raw: str, compiled: str) -> tuple[int, tuple[int, ...]]:
    """How the lines that IPython compiled correspond to those that the user sees."""
    lines, compiled_lines = raw.rstrip().split("\n"), compiled.rstrip().split("\n")
    dropped = len(lines) - len(compiled_lines)
    blank = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if dropped <= blank:
        return max(dropped, 0), ()
    if compiled.startswith("get_ipython().run_cell_magic("):
        return blank, ()
    # A magic or shell command that ran over several lines has become one.
    numbers, position = [], 0
    for line in compiled_lines:
        ahead = [each.strip() for each in lines[position : position + dropped + 1]]
        position += ahead.index(line.strip()) + 1 if line.strip() in ahead else 1
        numbers.append(position)
    return 0, tuple(numbers)


class CellRecorder:
    def __init__(
        self,
        session: Session,
        shell: Any,
        holders: HolderRecorder,
        on_start: Callable[[str], str | None],
        on_statement: Callable[[int, int], None],
        on_finish: Callable[[Finished], None],
    ) -> None:
        """`on_start` is given the cell's source, and returns its label."""
        self._session, self._shell, self._holders = session, shell, holders
        self._on_start, self._on_statement, self._on_finish = on_start, on_statement, on_finish
        self._definitions = session.open_log(paths.DEFINITIONS)
        self._requests: list[Any] = []  # more than one under %%capture and the like
        self._announced: Any = None
        self._thread = threading.get_ident()
        self._running: Cell | None = None
        hooks = session.hooks
        for event, callback in (("pre_run_cell", self._before), ("post_run_cell", self._after)):
            guarded = hooks.safe(callback)
            shell.events.register(event, guarded)
            hooks.at_stop(functools.partial(shell.events.unregister, event, guarded))
        # Only the compiler knows the file name under which the cell will appear in a stack.
        with hooks.needed_for("the source of each cell"):
            assumptions.method(shell.compile, "cache", "transformed_code", "number")
            hooks.around(shell.compile, "cache", returned=self._cached)
        hooks.attempt(self._hide_from_debugger)
        with hooks.needed_for("the running statement"):
            assumptions.method(shell, "run_code", "code_obj", is_async=None)
            hooks.around(shell, "run_code", self._note_statement, self._note_coroutine)
        hooks.attempt(self.adopt_earlier_cells)
        hooks.attempt(self._adopt_running_cell)

    def _hide_from_debugger(self) -> None:
        debugger = getattr(getattr(self._shell, "kernel", None), "debugger", None)
        skipped = getattr(debugger, "kernel_modules", None)
        if isinstance(skipped, list) and not hiding.CAN_SUSPEND_TRACING:
            skipped.append(os.path.join(os.path.dirname(os.path.dirname(__file__)), "**"))

    def _cached(
        self, file: str, transformed_code: str, number: int = 0, *_: object, **__: object
    ) -> None:
        self._compiled(file, transformed_code, number)

    def _note_statement(self, code_obj: CodeType, *_: object, **__: object) -> None:
        """Known exactly, so that a death between two samples cannot be put on an earlier line."""
        self._session.let_watcher_start()
        self._session.faults.mend()
        if len(self._requests) == 1 and not self._is_aside():
            numbers = [line for _, _, line in code_obj.co_lines()]
            # A statement that awaits has a prologue on line 1, which ends at a line 0.
            lines = list(filter(None, numbers[numbers.index(0) if 0 in numbers else 0 :])) or [0]
            slots = self._session.page.slots
            self._holders.statement_starts(code_obj.co_names, is_first=not slots[page.FIRST_LINE])
            slots[page.FIRST_LINE], slots[page.LAST_LINE] = min(lines), max(lines)
            self._on_statement(min(lines), max(lines))

    def _note_coroutine(
        self, coroutine: object, code_obj: CodeType, *_: object, **__: object
    ) -> None:
        """While a cell awaits, its frames are on no thread. The watcher finds them from here."""
        if len(self._requests) == 1 and not self._is_aside():
            awaits = code_obj.co_flags & inspect.CO_COROUTINE
            self._session.page.slots[page.AWAITING] = id(coroutine) if awaits else 0

    def adopt_earlier_cells(self) -> None:
        """Functions defined before tfwatch was loaded can hold the fatal line too."""
        counts = getattr(self._shell.compile, "_filename_map", {})  # IPython 8 and later
        history = getattr(self._shell.history_manager, "input_hist_raw", [])
        files = [file for file in list(linecache.cache) if ownership.is_cell_file(file)]
        for file in files[-_MOST_EARLIER_CELLS:]:
            compiled, count = "".join(linecache.getlines(file)), counts.get(file)
            raw = history[count] if count and count < len(history) else compiled
            if _DEFINES_CODE.search(compiled):
                offset, line_map = line_numbering(raw, compiled)
                source = secrets.head(raw, _LONGEST_SOURCE)
                cell = Cell(0, file, source, count, None, None, offset, line_map, nested=True)
                self._definitions.append(cell)

    def _adopt_running_cell(self) -> None:
        """The cell that loads tfwatch may be the one that dies."""
        result = self._shell.displayhook.exec_result
        frame = sys._getframe()
        while frame.f_back and frame.f_back.f_code.co_name != "run_code":
            frame = frame.f_back
        if result is not None and frame.f_back:
            self._before(result.info)
            compiled = self._shell.transform_cell(result.info.raw_cell)
            self._compiled(frame.f_code.co_filename, compiled, result.execution_count)

    def _is_aside(self) -> bool:
        """A subshell's request, made while another thread's cell runs."""
        return self._running is not None and threading.get_ident() != self._thread

    def _before(self, info: Any) -> None:
        if self._is_aside():
            return
        self._thread = threading.get_ident()
        if self._requests and not _inside_a_cell():
            self._requests.clear()  # an interrupt cut the last cell's own end short
        self._requests.append(info)
        self._announced = info

    def _compiled(self, file: str, compiled: str, number: int | None) -> None:
        if self._is_aside():
            return
        info, self._announced = self._announced, None
        if info is None:
            return  # a silent request, or a magic that compiles on its own
        raw = info.raw_cell
        offset, line_map = line_numbering(raw, compiled)
        cell = Cell(
            time.time(),
            file,
            secrets.head(raw, _LONGEST_SOURCE),
            number,
            None,
            None,
            offset,
            line_map,
        )
        if len(self._requests) > 1 and self._running:
            cell = _nested(cell, self._running)
            self._session.events.append(cell, keep="nested cell")
        else:
            cell = replace(cell, cell_id=self._cell_id(info), label=self._on_start(raw))
            self._running = cell
            self._holders.cell_started(cell)
            self._session.events.append(cell, keep="cell", is_vital=True)
            self._session.set_busy()
        if _DEFINES_CODE.search(raw):
            self._definitions.append(cell)

    def _cell_id(self, info: Any) -> str | None:
        found = getattr(info, "cell_id", None)
        if found is None:  # IPython 7 is not told
            request = getattr(self._shell, "parent_header", None) or {}
            found = (request.get("metadata") or {}).get("cellId")
        return found if isinstance(found, str) else None

    def _after(self, result: Any) -> None:
        if self._is_aside():
            return
        if result is not None and not any(result.info is each for each in self._requests):
            return  # an empty cell ends without having begun
        del self._requests[-1:]
        if self._requests or not self._running:
            return
        cell, self._running = self._running, None
        try:
            if self._session.tap:
                self._session.tap.flush()
            rss_bytes = SYSTEM.own_usage()[0]
            self._on_finish(Finished(cell, result.error_in_exec if result else None, rss_bytes))
        finally:
            self._session.set_idle()
            end = CellEnd(time.time(), cell.execution_count, rss_bytes)
            self._session.events.append(end, keep="cell end", is_vital=True)


def _inside_a_cell() -> bool:
    frame = sys._getframe()
    while frame.f_back:
        frame = frame.f_back
        if frame.f_code.co_name == "run_code":
            return True
    return False


def _nested(cell: Cell, outer: Cell) -> Cell:
    position = outer.source.rfind(cell.source.rstrip())
    if position < 0:
        return replace(cell, nested=True)
    above = outer.source.count("\n", 0, position)
    return replace(
        outer,
        t=cell.t,
        file=cell.file,
        line_offset=above + cell.line_offset,
        line_map=tuple(above + line for line in cell.line_map),
        nested=True,
    )
