"""Add columns to the pandas tables among the operands, with counts of their different values.

Counting reads the user's data, so it goes through /proc/PID/mem, where a bad read only raises.
"""

import contextlib
import functools
import time
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import replace

from jupyter_tfwatch.cpython import distinct
from jupyter_tfwatch.cpython.column_data import Data
from jupyter_tfwatch.cpython.distinct import Count
from jupyter_tfwatch.cpython.memory import TORN, Memory
from jupyter_tfwatch.cpython.objects import ForeignHeap
from jupyter_tfwatch.cpython.pandas_columns import PandasColumns
from jupyter_tfwatch.holders.column_names import MOST_COLUMNS
from jupyter_tfwatch.record.holdings import Column, Operand
from jupyter_tfwatch.record.value import Value

_MOST_TABLES, _MOST_COLUMNS_IN_ALL = 6, 3 * MOST_COLUMNS
_MOST_COUNTS = 1000
_MOST_TRIES = 3
_NAMING_BUDGET_S = 0.01


class _Job(Value):
    mark: Hashable
    columns: tuple[Data, ...]
    count: Callable[[distinct.Values, float], Count | None]


def _mark(columns: Sequence[Data]) -> Hashable:
    return tuple(each.mark() for each in columns)


class Tables:
    """`choose` the tables of a look, `count` when there is time, and `describe` at any moment."""

    def __init__(self, memory: Memory, heap: ForeignHeap) -> None:
        self._pandas = PandasColumns(memory, heap)
        self._counts: dict[Hashable, Count | None] = {}
        self._tries: dict[Hashable, int] = {}
        self._columns: dict[int, dict[str, Data]] = {}
        self._jobs: dict[tuple[int, str | None], _Job] = {}  # with no name, the shared columns

    def forget(self) -> None:
        self._counts.clear()
        self._tries.clear()

    def choose(self, tables: Sequence[int], pair: Sequence[int], words: Collection[str]) -> None:
        """`pair` are the two tables that one call was given, and `words` are those in its code."""
        if len(self._tries) > _MOST_COUNTS:
            self.forget()
        found: dict[int, dict[str, Data]] = {}
        whole, deadline = set(), time.thread_time() + _NAMING_BUDGET_S
        for table in list(dict.fromkeys((*pair, *tables)))[:_MOST_TABLES]:
            if table not in pair and time.thread_time() > deadline:
                break
            with contextlib.suppress(*TORN):
                found[table], is_whole = self._pandas.of(table, words)
                whole |= {table} if is_whole else set()
        left, right = [found.get(each, {}) for each in pair] or ({}, {})
        shared = [name for name in left if name in right]
        self._columns, self._jobs, room = {}, {}, _MOST_COLUMNS_IN_ALL
        for table, columns in found.items():
            ranked = sorted(columns, key=lambda name: (name not in words, name not in shared))
            kept = set(ranked[: min(room, MOST_COLUMNS)])
            self._columns[table] = {name: each for name, each in columns.items() if name in kept}
            room -= len(kept)
        # The right side of a join comes first: it is the one that should have been unique.
        order = [*dict.fromkeys((*pair[::-1], *found))]
        key = [name for name in shared if not (left[name].dtype or "").startswith("float")]
        key = [name for name in key if not (right[name].dtype or "").startswith("float")]
        for table in order:
            columns = self._columns.get(table, {})
            if table in pair:
                self._plan(table, [name for name in columns if name in shared and name in words])
                if key and whole >= set(pair):
                    self._add(table, None, [found[table][name] for name in key])
            self._plan(table, [n for n in columns if n in words or (table in pair and n in shared)])
        for table in order:
            self._plan(table, list(self._columns.get(table, ())))

    def _plan(self, table: int, names: list[str]) -> None:
        for name in names:
            self._add(table, name, [self._columns[table][name]])

    def _add(self, table: int, name: str | None, columns: list[Data]) -> None:
        if (table, name) not in self._jobs and all(each.values for each in columns):
            count = distinct.of_key if name is None else distinct.of_column
            with contextlib.suppress(*TORN):
                self._jobs[table, name] = _Job((count, _mark(columns)), tuple(columns), count)

    def count(self, budget_s: float) -> bool:
        """Goes on where the last call stopped, and says whether it learned anything."""
        deadline, has_learned = time.thread_time() + budget_s, False
        for job in self._jobs.values():
            if job.mark in self._counts or self._tries.get(job.mark, 0) >= _MOST_TRIES:
                continue
            if time.thread_time() > deadline:
                break
            self._tries[job.mark] = self._tries.get(job.mark, 0) + 1
            try:
                values = [each.values() for each in job.columns if each.values]
                whole = values[0] if len(values) == 1 else distinct.together(values)
                # One count may run over, or on a slow machine none would ever be finished.
                found = job.count(whole, deadline + budget_s)
                if job.mark == (job.count, _mark(job.columns)):  # it was not freed meanwhile
                    self._counts[job.mark] = found
                    has_learned |= found is not None
            except distinct.OutOfTime:
                break
            except TORN:
                self._counts[job.mark] = None
        return has_learned

    def _counted(self, table: int, name: str | None) -> Count | None:
        job = self._jobs.get((table, name))
        return self._counts.get(job.mark) if job else None

    def describe(self, operand: Operand, table: int) -> Operand:
        if not self._columns.get(table):
            return operand
        counted = functools.partial(self._counted, table)
        columns = tuple(
            Column(name, data.dtype, count.distinct, count.is_estimate)
            if (count := counted(name))
            else Column(name, data.dtype)
            for name, data in self._columns[table].items()
        )
        on_shared = counted(None)
        return replace(
            operand,
            form=replace(operand.form, columns=columns),
            distinct_on_shared=on_shared.distinct if on_shared else None,
        )
