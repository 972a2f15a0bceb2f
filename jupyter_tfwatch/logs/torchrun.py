"""Read the summary in which torchrun names the rank that failed first."""

import re

from jupyter_tfwatch.diagnose.model import FirstFailure
from jupyter_tfwatch.record.value import Value

_ROOT = "Root Cause (first observed failure)"
_FIELD = re.compile(r"\s{0,9}(time|rank|exitcode) {0,9}: (-?\d[\d_:-]{0,20})")
_ERROR = re.compile(r"\s{0,9}[\w.]{1,200}(?:Error|Exception): \S")
_OWN_WORDS = re.compile(r"exitcode|received by PID|closing signal|forcefully exiting")
_STOPS = {"SIGTERM": "-15", "SIGKILL": "-9"}


class Summary(Value):
    first: FirstFailure
    first_codes: frozenset[str]  # of the ranks that ended in the same second as the first

    def tells_of_a_stop(self, line: str, signal: str | None) -> bool:
        """torchrun ends the other ranks with SIGTERM, and half a minute later with SIGKILL."""
        is_later = signal in _STOPS and _STOPS[signal] not in self.first_codes
        return is_later and bool(_OWN_WORDS.search(line))


def summary_in(ending: list[tuple[str, str | None]]) -> Summary | None:
    """`ending` has each line with the rank that printed it, oldest first."""
    roots = [number for number, (line, _) in enumerate(ending) if _ROOT in line]
    if not roots:
        return None
    start = roots[-2] + 8 if len(roots) > 1 else 0  # past the last entry of an earlier summary
    others, last = _entries(ending[start : roots[-1]]), _entries(ending[roots[-1] :])
    if not last or "rank" not in last[0]:
        return None
    root = last[0]
    codes = {each.get("exitcode", "") for each in others if each["time"] <= root["time"]}
    codes = codes - {_STOPS["SIGTERM"]} | {root.get("exitcode", "")}
    # With @record, the summary holds the traceback.
    own = [line for line, rank in ending if rank and re.findall(r"\d+", rank) == [root["rank"]]]
    own += [line for line, _ in ending[roots[-1] :]]
    errors = [line.strip() for line in own if _ERROR.match(line) and "ChildFailed" not in line]
    return Summary(FirstFailure(root["rank"], errors[-1] if errors else None), frozenset(codes))


def _entries(ending: list[tuple[str, str | None]]) -> list[dict[str, str]]:
    entries: list[dict[str, str]] = []
    for found in filter(None, (_FIELD.match(line) for line, _ in ending)):
        if found[1] == "time":
            entries.append({})
        if entries:
            entries[-1].setdefault(found[1], found[2])
    return entries
