"""Read a whole record. Whatever is damaged is left out and counted."""

import os
from dataclasses import field
from typing import Any, TypeVar

from jupyter_tfwatch.record import conversion, dumps, entries, experiments, paths, schema, starts
from jupyter_tfwatch.record.value import Value

T = TypeVar("T")

_LOGS = (
    paths.DEFINITIONS,
    paths.EVENTS,
    paths.STACKS,
    paths.HOLDERS,
    paths.SERIES,
    paths.SAMPLES,
    paths.NOTES,
    paths.GPU,
)
_SINGLES: dict[str, type] = {
    paths.CLOSING: schema.Closing,
    paths.FAILURE: schema.Failure,
    paths.ENVIRONMENT: schema.Environment,
    paths.JOB: schema.Job,
    paths.SOURCES: schema.Sources,
    paths.FRONTEND_CELL: schema.Cell,
    paths.START: starts.Start,
    paths.CULLING: starts.Culling,
    paths.INVESTIGATION: experiments.Investigation,
}


class RecordError(Exception):
    """A record cannot be used at all. The message says why, for the user."""


class Record(Value):
    header: schema.Header
    entries: dict[type, list[Any]] = field(default_factory=dict)
    output: tuple[dumps.OutputLine, ...] = ()
    dump: dumps.Dump | None = None
    fault: dumps.NativeFault | None = None
    watcher_exit: schema.Exit | None = None
    parent_exit: schema.Exit | None = None
    damaged_lines: int = 0
    worker_crashes: tuple[dumps.WorkerCrash, ...] = ()

    def all(self, kind: type[T]) -> list[T]:
        """Entries of one kind, oldest first."""
        return self.entries.get(kind, [])

    def last(self, kind: type[T]) -> T | None:
        found = self.all(kind)
        return found[-1] if found else None


def by_kind(found: list[object]) -> dict[type, list[Any]]:
    grouped: dict[type, list[Any]] = {}
    for entry in found:
        grouped.setdefault(type(entry), []).append(entry)
    for group in grouped.values():
        group.sort(key=lambda entry: getattr(entry, "t", 0))
    return grouped


def read_header(directory: str) -> schema.Header:
    header = entries.read_entry(directory, paths.HEADER, schema.Header)
    if header is None:
        raise RecordError(
            f"The record in {directory} has no readable header. It is damaged, or was written "
            "by a newer tfwatch. Its files are untouched."
        )
    return header


def read_record(directory: str) -> Record:
    header = read_header(directory)
    found: list[object] = []
    damaged = 0
    for name in _LOGS:
        good, bad = entries.read_log(directory, name)
        found += good
        damaged += bad
    for name, kind in _SINGLES.items():
        if entry := entries.read_entry(directory, name, kind):
            found.append(entry)
    last_words = entries.read_bytes(os.path.join(directory, paths.LAST_WORDS))
    output = dumps.parse_output(entries.read_rolling(directory, paths.STDERR) + last_words)
    output = output or dumps.parse_output(
        entries.read_bytes(os.path.join(directory, paths.START_OUTPUT))
    )
    fault = dumps.parse_native(entries.read_text(directory, paths.NATIVE))
    if fault and fault.message and not any(fault.message in line.text for line in output):
        output += (dumps.OutputLine(fault.t, fault.message),)  # it went to a terminal
    return Record(
        header,
        conversion.up_to_date(by_kind(found)),
        output,
        dumps.parse_dump(entries.read_text(directory, paths.FAULTHANDLER)),
        fault,
        entries.read_entry(directory, paths.EXIT, schema.Exit),
        entries.read_entry(directory, paths.PARENT_EXIT, schema.Exit),
        damaged,
        dumps.parse_workers(entries.read_text(directory, paths.WORKERS)),
    )
