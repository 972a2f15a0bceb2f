"""A remedy as the reader sees it: its effect in plain words, and its edits as a small diff."""

import difflib
from collections.abc import Iterator

from jupyter_tfwatch.diagnose import words
from jupyter_tfwatch.diagnose.model import Edit, Effect, Place, Remedy
from jupyter_tfwatch.record.value import Value

_EFFECTS = {
    Effect.CORRECTS: "This corrects a likely mistake, so check that it is what you meant.",
    Effect.CHANGES: "This changes the result.",
}
_MISTAKE_IN_WORDS = "The code likely has a mistake, and mending it changes the result."
_VERBS = {"insert": "add", "delete": "remove", "replace": "replace"}


class Hunk(Value):
    """Changed lines that lie together."""

    caption: str
    removed: tuple[str, ...]
    added: tuple[str, ...]

    @property
    def lines(self) -> list[str]:
        return [*(f"- {each}" for each in self.removed), *(f"+ {each}" for each in self.added)]


class Shown(Value):
    title: str
    effect: str | None
    hunks: tuple[Hunk, ...]
    command: str | None


def shown(remedy: Remedy) -> Shown:
    effect = _EFFECTS.get(remedy.effect) if remedy.effect else None
    return Shown(
        remedy.title,
        _MISTAKE_IN_WORDS if remedy.effect is Effect.CORRECTS and not remedy.edits else effect,
        tuple(hunk for edit in remedy.edits for hunk in _hunks(edit)),
        remedy.command if remedy.command and remedy.command not in remedy.title else None,
    )


def _hunks(edit: Edit) -> Iterator[Hunk]:
    before, after = edit.before.splitlines(), edit.after.splitlines()
    name = words.place(Place(file=edit.file, execution_count=edit.execution_count))
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
    for kind, start, stop, new_start, new_stop in matcher.get_opcodes():
        if kind != "equal":
            removed, added = tuple(before[start:stop]), tuple(after[new_start:new_stop])
            yield Hunk(f"{name}: {_VERBS[kind]} {_lines(start, stop)}", removed, added)


def _lines(start: int, stop: int) -> str:
    """`start` and `stop` are as in a slice."""
    if start == stop:
        return f"after line {start}" if start else "at the top"
    return f"line {stop}" if stop == start + 1 else f"lines {start + 1} to {stop}"
