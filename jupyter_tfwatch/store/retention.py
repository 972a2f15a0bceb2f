"""Keep the store bounded: by age, then by size. Clean runs go before incidents."""

import contextlib
import math
import os
import re
import time
from collections.abc import Callable

from jupyter_tfwatch.record import entries, errors, paths, sharing, writer
from jupyter_tfwatch.record.schema import Closing, Exit
from jupyter_tfwatch.record.value import Value
from jupyter_tfwatch.store import index, marks, provenance, saves

DEFAULT_DAYS = 30.0
DEFAULT_MEGABYTES = 200.0
_SAVES_DAYS, _SAVES_MEGABYTES = 7.0, 20_000.0
_AUTOMATIC_EVERY_S = 3600
_DAY_S = 86400
_MEGABYTE = 1e6
_EMPTY = re.compile(rb"\Z")


class StoredRun(Value):
    id: str
    changed: float
    bytes: int
    clean: bool


def setting(name: str, default: float) -> float:
    text = os.environ.get(name)
    try:
        value = float(text) if text else default
    except ValueError:
        value = math.nan
    if not value >= 0:
        raise ValueError(f"{name} must be a number, 0 or more, not {text!r}")
    return value


def configured() -> tuple[float, float]:
    """The age in days and the size in megabytes that the store is kept to."""
    return (
        setting("TFWATCH_KEEP_DAYS", DEFAULT_DAYS),
        setting("TFWATCH_KEEP_MB", DEFAULT_MEGABYTES),
    )


def configured_for_saves() -> tuple[float, float]:
    """The age in seconds and the size in bytes that rescued variables are kept to."""
    return (
        setting("TFWATCH_RESCUE_DAYS", _SAVES_DAYS) * _DAY_S,
        setting("TFWATCH_RESCUE_MB", _SAVES_MEGABYTES) * _MEGABYTE,
    )


def ended_plainly(directory: str) -> bool:
    """True where no diagnosis is needed to know that nothing went wrong."""
    if os.path.exists(os.path.join(directory, paths.FAILURE)):
        return False
    closing = entries.read_entry(directory, paths.CLOSING, Closing)
    if closing and closing.reason == "unload":
        return True
    end = entries.read_entry(directory, paths.EXIT, Exit)
    return bool(closing and closing.reason in ("shutdown", "exit") and end and end.code == 0)


def _measure(store: str, run_id: str) -> StoredRun:
    directory = paths.run_dir(store, run_id)
    files = [each.stat() for each in provenance.own_files(directory)]
    changed = max((file.st_mtime for file in files), default=os.stat(directory).st_mtime)
    parent = entries.read_entry(directory, paths.PARENT_EXIT, Exit)
    clean = ended_plainly(directory) or bool(parent and (parent.requested or parent.code == 0))
    return StoredRun(run_id, changed, sum(file.st_size for file in files), clean)


def delete(store: str, *run_ids: str) -> None:
    """Deletes all that it can of tfwatch's own files, and then raises OSError if any is left."""
    failure = None
    for run_id in run_ids:
        try:
            _delete_files(store, run_id)
        except OSError as error:
            failure = error
    if run_ids:
        index.forget(store, run_ids)
    if failure:
        raise failure


def _delete_files(store: str, run_id: str) -> None:
    directory = paths.run_dir(store, run_id)
    if os.path.islink(directory):
        return
    saves.delete(store, run_id)
    with contextlib.suppress(FileNotFoundError):
        # Whoever has just made a folder may delete it before anything in it proves whose it is.
        is_new = paths.is_generated(run_id) or provenance.is_blank(directory)
        if not (is_new or provenance.is_record(directory)):
            return
        for _ in range(2):  # its watcher may add a file meanwhile
            files = provenance.own_files(directory)
            # The header goes first, so that a half-deleted run is not read as a death.
            for file in sorted(files, key=lambda each: each.name != paths.HEADER):
                with contextlib.suppress(FileNotFoundError):
                    sharing.unlink(file.path)
            if not os.listdir(directory):
                os.rmdir(directory)
                break
    marks.remove(store, run_id)


def surplus(
    store: str, is_live: Callable[[str], bool], days: float, megabytes: float
) -> list[StoredRun]:
    """The runs that must go to bring the store within its bounds."""
    runs = []
    for run_id in paths.run_ids(store):
        directory = paths.run_dir(store, run_id)
        if provenance.is_record(directory) and not os.path.islink(directory):
            with errors.logged(OSError), contextlib.suppress(FileNotFoundError):
                runs.append(_measure(store, run_id))
    oldest = time.time() - days * _DAY_S
    excess = sum(run.bytes for run in runs) - megabytes * _MEGABYTE

    def worth(run: StoredRun) -> tuple[bool, bool, float]:
        is_recent, is_incident = run.changed >= oldest, not run.clean
        return is_recent, is_incident, run.changed

    doomed = []
    for run in sorted(runs, key=worth):
        if (run.changed < oldest or excess > 0) and not is_live(paths.run_dir(store, run.id)):
            doomed.append(run)
            excess -= run.bytes
    return doomed


def forget_notebooks(store: str, days: float) -> None:
    """Those that were to be watched again, and have had no kernel for so long."""
    for file in provenance.watched_notebooks(store):
        with contextlib.suppress(FileNotFoundError):
            if days == 0 or os.stat(file).st_mtime < time.time() - days * _DAY_S:
                sharing.unlink(file)


def prune_saves(store: str) -> None:
    """Those past their bounds, and those with no report: the run is gone, or ended as asked."""
    for each in saves.listed(store):
        has_record = provenance.is_record(paths.run_dir(store, each.id))
        if not has_record or _measure(store, each.id).clean:
            saves.delete(store, each.id)
    saves.prune(store, *configured_for_saves())


def prune_if_due(store: str, is_live: Callable[[str], bool]) -> None:
    stamp = os.path.join(store, paths.PRUNED)
    is_ours = provenance.may_write(stamp, _EMPTY)
    with contextlib.suppress(FileNotFoundError):
        if is_ours and abs(time.time() - os.stat(stamp).st_mtime) < _AUTOMATIC_EVERY_S:
            return
    days, megabytes = configured()
    if is_ours:
        with errors.logged(OSError):  # a full disk is the best reason to go on
            writer.replace_file(stamp, b"")
    with errors.logged(OSError):
        delete(store, *(run.id for run in surplus(store, is_live, days, megabytes)))
    with errors.logged(OSError):
        forget_notebooks(store, days)
    with errors.logged(OSError):
        prune_saves(store)
