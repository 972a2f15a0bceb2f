"""Rescued variables on disk: `saves/ID/`, apart from the record, with bounds of their own."""

import contextlib
import os
import re
import time
from collections import Counter

from jupyter_tfwatch.record import paths
from jupyter_tfwatch.record.saves import Save
from jupyter_tfwatch.record.value import Value
from jupyter_tfwatch.store import layers

CONTENTS = "contents.jsonl"  # locked for as long as a saver lives

_OWN_FILE = re.compile(rf"\d+\.(pickle|data)|{re.escape(CONTENTS)}")


class StoredSave(Value):
    id: str
    changed: float
    bytes: int


def folder(store: str, run_id: str) -> str:
    return os.path.join(store, paths.SAVES, run_id)


def is_running(directory: str) -> bool:
    try:
        import fcntl

        with open(os.path.join(directory, CONTENTS), "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (ImportError, OSError) as error:
        return isinstance(error, BlockingIOError)
    return False


def read(store: str, run_id: str) -> Save | None:
    directory = folder(store, run_id)
    running = is_running(directory)  # first: a saver that has ended has written everything
    try:
        with open(os.path.join(directory, CONTENTS), "rb") as file:
            return layers.merged(file.read(), running)
    except OSError:
        return None


def _own_files(store: str, run_id: str) -> list[os.DirEntry[str]]:
    directory = folder(store, run_id)
    if not paths.is_generated(run_id) or os.path.islink(directory) or not os.path.isdir(directory):
        return []
    with os.scandir(directory) as found:
        plain = [each for each in found if each.is_file(follow_symlinks=False)]
    return [each for each in plain if _OWN_FILE.fullmatch(each.name)]


def sizes_by_number(store: str, run_id: str) -> Counter[int]:
    """The bytes in the files of each variable."""
    sizes = Counter[int]()
    for file in _own_files(store, run_id):
        if file.name != CONTENTS:
            sizes[int(file.name.partition(".")[0])] += file.stat().st_size
    return sizes


def delete(store: str, run_id: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        files = _own_files(store, run_id)
        for file in files:
            with contextlib.suppress(FileNotFoundError):  # a saver drops its own drafts
                os.unlink(file.path)
        if files and not os.listdir(folder(store, run_id)):
            os.rmdir(folder(store, run_id))


def listed(store: str) -> list[StoredSave]:
    """Oldest first."""
    parent, found = os.path.join(store, paths.SAVES), []
    for run_id in os.listdir(parent) if os.path.isdir(parent) else ():
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if files := [each.stat() for each in _own_files(store, run_id)]:
                changed = max(file.st_mtime for file in files)
                found.append(StoredSave(run_id, changed, sum(file.st_size for file in files)))
    return sorted(found, key=lambda each: each.changed)


def prune(store: str, most_s: float, most_bytes: float, sparing: str = "") -> None:
    """`sparing` is neither deleted nor counted."""
    others = [each for each in listed(store) if each.id != sparing]
    excess = sum(each.bytes for each in others) - most_bytes
    for each in others:
        is_surplus = excess > 0 or each.changed < time.time() - most_s
        if is_surplus and not is_running(folder(store, each.id)):
            delete(store, each.id)
            excess -= each.bytes


def make_way(store: str, run_id: str, wanted_bytes: float) -> None:
    """Free so much of this save's disk by deleting the oldest others. If that cannot be, none."""
    device, doomed = os.stat(folder(store, run_id)).st_dev, []
    for each in listed(store):
        directory = folder(store, each.id)
        may_go = each.id != run_id and not is_running(directory)
        if wanted_bytes > 0 and may_go and os.stat(directory).st_dev == device:
            doomed.append(each.id)
            wanted_bytes -= each.bytes
    for other in doomed if wanted_bytes <= 0 else ():
        delete(store, other)
