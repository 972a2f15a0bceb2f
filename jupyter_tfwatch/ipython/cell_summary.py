"""Measure a %%tfwatch cell, and show its summary."""

from dataclasses import field
from typing import Any

from jupyter_tfwatch.ipython import inline
from jupyter_tfwatch.kernel.memory.recorder import HolderRecorder
from jupyter_tfwatch.kernel.session import Session
from jupyter_tfwatch.launch import page
from jupyter_tfwatch.probes.linux.process import Probe
from jupyter_tfwatch.record.holdings import Holdings
from jupyter_tfwatch.record.schema import Cell, Sample
from jupyter_tfwatch.record.value import Value


class Measured(Value):
    before: Holdings
    probe: Probe
    # Each top-level statement's first and last line, and the memory as it began.
    starts: list[tuple[int, int, Sample]] = field(default_factory=list)


class CellSummary:
    def __init__(self, session: Session, shell: Any, holders: HolderRecorder) -> None:
        self._session, self._shell, self._holders = session, shell, holders
        self._measured: Measured | None = None

    def begin(self) -> None:
        self._measured = Measured(self._holders.latest, self._session.probe())
        self._session.page.slots[page.FINE] = 1

    def statement_starts(self, first_line: int, last_line: int) -> None:
        if self._measured and (sample := self._measured.probe.sample()):
            self._measured.starts.append((first_line, last_line, sample))

    def end(self) -> Measured | None:
        """None after any other cell."""
        measured, self._measured = self._measured, None
        return measured

    def show(self, cell: Cell, measured: Measured) -> None:
        # Imported on first use: loading must stay quick.
        from jupyter_tfwatch import postmortem
        from jupyter_tfwatch.diagnose.evidence import peaks
        from jupyter_tfwatch.diagnose.model import Context
        from jupyter_tfwatch.report import cell_summary

        session, starts = self._session, [peaks.Start(*each) for each in measured.starts]
        if not session.store_answers():  # the cell's samples are there
            print(f"tfwatch cannot sum this cell up: {session.store} does not answer.")
            return
        # The cell may have been too short for the watcher to see, so it has samples of its own.
        last = session.probe().sample(session.look_at_gpu())
        record = inline.live_record(session, *(each.sample for each in starts), last)
        record.all(Sample).sort(key=lambda each: each.t)
        facts = postmortem.facts_of(record, Context(live_at=last.t if last else cell.t))
        after = self._holders.latest
        summary = cell_summary.write(facts, cell.t, cell.label, measured.before, after, starts)
        inline.show(self._shell, *summary)
