"""Runtimes that were loaded twice. Healthy wheels do that too, so it takes more to blame one."""

import re

from jupyter_tfwatch.diagnose import thresholds, words
from jupyter_tfwatch.diagnose.evidence import importing
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.diagnose.signatures import TABLE
from jupyter_tfwatch.record.libraries import CodeFile
from jupyter_tfwatch.record.value import Value

_SAID_BY = {"two-openmp": "OpenMP", "two-protobufs": "protobuf", "hdf5-version": "HDF5"}
_COMPLAINTS = {
    "LLVM": re.compile(r"registered more than once|inconsistency in registered CommandLine"),
    "Qt": re.compile(r"Cannot mix incompatible Qt librar"),
}


class Twice(Value):
    runtime: str
    copies: tuple[CodeFile, ...]

    @property
    def packages(self) -> list[str]:
        return list(dict.fromkeys(each.packages[0] for each in self.copies if each.packages))

    def __str__(self) -> str:
        return f"{self.runtime}: {words.listing([_origin(each) for each in self.copies])}"


def _origin(copy: CodeFile) -> str:
    if copy.packages:
        return f"{words.basename(copy.real_path)} from {copy.packages[0]}"
    return copy.real_path


def loaded_twice(facts: Facts) -> list[Twice]:
    copies: dict[str, dict[str, CodeFile]] = {}
    for file in importing.libraries_of(facts).files:
        if file.runtime:
            copies.setdefault(file.runtime, {}).setdefault(file.real_path, file)
    return [Twice(name, tuple(each.values())) for name, each in copies.items() if len(each) > 1]


def complained(facts: Facts, twice: Twice) -> bool:
    if any(_SAID_BY.get(TABLE[hit.signature].id) == twice.runtime for hit in facts.hits):
        return True
    return twice.runtime in complaining(facts)


def complaining(facts: Facts) -> list[str]:
    """Those whose last words tell of a second copy, which may be built into another library."""
    last_lines = facts.record.output[-thresholds.RUNTIME_COMPLAINT_LINES :]
    return [
        runtime
        for runtime, complaint in _COMPLAINTS.items()
        if any(complaint.search(each.text) for each in last_lines)
    ]


def crossed(facts: Facts, twice: Twice) -> str | None:
    """How the native stack shows one copy's work landing in another, if it does."""
    stack = importing.native_files(facts)
    running = {each.real_path for each in stack}
    used = [each for each in twice.copies if each.real_path in running]
    if len(used) > 1:
        return f"The crash ran through more than one copy of {twice.runtime}."
    callers = [each.packages[0] for each in stack if each.packages and not each.runtime]
    if used and callers and callers[0] in twice.packages and callers[0] not in used[0].packages:
        return f"{callers[0]} brings its own {twice.runtime}, but crashed in {_origin(used[0])}."
    return None
