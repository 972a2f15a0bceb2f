"""How a process ended, from its witnesses."""

from dataclasses import replace

from jupyter_tfwatch.diagnose import thresholds
from jupyter_tfwatch.diagnose.evidence import exit_codes, oom_counter, windows_endings
from jupyter_tfwatch.diagnose.evidence.exit_codes import CRASHES, DUMP_SIGNALS, Meaning
from jupyter_tfwatch.record.derived import unfinished_cell
from jupyter_tfwatch.record.dumps import Dump, NativeFault
from jupyter_tfwatch.record.reader import Record
from jupyter_tfwatch.record.schema import (
    Cell,
    CellEnd,
    ChildExit,
    Closing,
    Exit,
    Failure,
    Sample,
    SelfSignal,
)
from jupyter_tfwatch.record.value import Value

SEEN_FROM_OUTSIDE = ("outside", "command", "log")


class Ending(Value):
    t: float
    code: int | None = None
    signal: str | None = None
    meaning: Meaning | None = None  # of `code`, where it stands for a signal or a Windows error
    fault: NativeFault | None = None
    witnessed: bool = True
    oom_counter_rose: bool | None = None
    sent_by_itself: SelfSignal | None = None
    dump: Dump | None = None  # of this very end


def last_heard(record: Record) -> float:
    latest = [record.last(Sample), record.last(Cell), record.last(CellEnd), record.last(Closing)]
    return max([record.header.started, *(each.t for each in latest if each)])


def ending_of(record: Record) -> Ending:
    if failure := record.last(Failure):
        end = record.parent_exit or record.watcher_exit
        return Ending(failure.t, end.code if end and failure.fatal else None)
    if asked := _exit_in_a_cell(record):
        return Ending(asked.t)  # a crash in ipykernel's teardown after it is beside the point
    exits = [each for each in (record.watcher_exit, record.parent_exit) if each]
    if windows_endings.applies(record):
        return _on_windows(record, exits)
    told = next((each for each in exits if each.code is not None or each.signal), None)
    code, signal = (told.code, told.signal) if told else (None, None)
    closing, fault = record.last(Closing), record.fault
    if told and fault and fault.signal != signal:
        fault = None  # a handler of the program's own let it live
    if closing and closing.reason == "exec":
        fault = None
    sent = _last_self_signal(record)
    if not told:
        if fault and last_heard(record) - fault.t > thresholds.OUTLIVED_AFTER_S:
            fault = None
        signal = (
            fault.signal if fault else DUMP_SIGNALS.get(record.dump.error) if record.dump else None
        )
        signal = signal or (sent.signal if sent else None)
        code = closing.code if closing and not signal else None
    meaning = exit_codes.meaning_of(code) if code else None
    if code and (child := _child_behind(record, meaning)):
        meaning = meaning and replace(meaning, certain=True)
        return Ending(child.t, code, child.signal, meaning, oom_counter_rose=child.oom_killed)
    # Seen from inside, a status of 139 is only the number that somebody passed to exit().
    if meaning and meaning.signal and record.header.kind not in SEEN_FROM_OUTSIDE:
        meaning = None
    final_signal = signal or (meaning.signal if meaning else None)
    return Ending(
        _moment(record, exits, fault),
        code,
        final_signal,
        meaning,
        fault,
        witnessed=bool(exits or signal or closing),
        oom_counter_rose=oom_counter.rose(record),
        sent_by_itself=sent if sent and sent.signal == signal else None,
        dump=record.dump if final_signal in CRASHES else None,
    )


def _on_windows(record: Record, exits: list[Exit]) -> Ending:
    closing, sent = record.last(Closing), _last_self_signal(record)
    code = windows_endings.code_of(exits)
    dump = windows_endings.fatal_dump(record.dump, code)
    if code is None and closing and not dump:
        code = closing.code
    if closing and closing.reason == "os._exit" and not dump:
        return Ending(_moment(record, exits), code)  # any number, chosen by the program
    signal = windows_endings.signal_of(record, code, dump, sent)
    return Ending(
        _moment(record, exits),
        code,
        signal,
        windows_endings.meaning_of(record, code, signal),
        witnessed=bool(exits or signal or closing),
        sent_by_itself=sent if sent and sent.signal == signal else None,
        dump=dump,
    )


def _moment(record: Record, exits: list[Exit], fault: NativeFault | None = None) -> float:
    samples = record.all(Sample)
    # The first sample is the process's own. A watcher that took none was still starting at the end.
    watcher_was_late = record.watcher_exit and len(samples) == 1 and not fault
    if record.parent_exit and (watcher_was_late or not samples):
        return min(each.t for each in exits)
    return (
        fault.t if fault else record.watcher_exit.t if record.watcher_exit else last_heard(record)
    )


def _exit_in_a_cell(record: Record) -> Closing | None:
    closing = record.last(Closing)
    return closing if closing and closing.reason == "exit()" else None


def _last_self_signal(record: Record) -> SelfSignal | None:
    """Unless the process outlived it, as it does where a native library has a handler."""
    sent = record.last(SelfSignal)
    return sent if sent and last_heard(record) - sent.t < thresholds.SIGNAL_ARRIVES_S else None


def _child_behind(record: Record, meaning: Meaning | None) -> ChildExit | None:
    """The child whose death a wrapper passed on as its own status."""
    since = last_heard(record) - thresholds.CHILD_DIED_WITHIN_S
    children = [each for each in record.all(ChildExit) if each.t > since]
    if record.header.kind in ("command", "script") and meaning:
        return next((each for each in children if each.signal == meaning.signal), None)
    is_death = (each for each in children if each.oom_killed or each.signal in CRASHES)
    return next(is_death, None) if record.header.kind == "command" else None


def running_cell(record: Record) -> Cell | None:
    if asked := _exit_in_a_cell(record):  # that cell has ended, and queued ones may have run since
        files = {frame.file for frame in asked.frames}
        cells = (each for each in reversed(record.all(Cell)) if not each.nested)
        return next((each for each in cells if each.file in files), None)
    return unfinished_cell(record.all(Cell), record.all(CellEnd))
