"""What a report says of the kernel's variables: which were saved, or how to save them next time."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from jupyter_tfwatch.diagnose import words
from jupyter_tfwatch.diagnose.evidence import since_save
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.record.saves import Save, Saved, Unsaved
from jupyter_tfwatch.record.value import Value

UNVERIFIED = (
    "These values are unverified: what crashed the kernel may have damaged them first. "
    "Check them before you rely on them."
)
_OFFER = "To keep them through a death like this, run `%tfwatch rescue on` beforehand."
_NOTHING = (
    "Rescue was on, but there is no save: none could be made safely and in time, or it has expired."
)
_MADE_LATER = "the code that makes it ran after the save"
_MOST_NAMES, _MOST_NAMES_AT_A_GLANCE = 20, 6


class Rescued(Value):
    summary: str
    notes: tuple[str, ...] = ()
    save: Save | None = None
    caveats: tuple[str, ...] = ()  # among the notes
    is_missing: bool = False  # rescue was on, and there is no save
    outdated: tuple[str, ...] = ()  # saved, but perhaps not as they were at the end

    @property
    def lacks(self) -> str:
        """In a line, for the dialog."""
        lost = self.save.lost if self.save else ()
        newest_first = sorted(lost, key=lambda each: each.reason != _MADE_LATER)
        lists = {
            "Not saved": sorted((each.name for each in newest_first), key=lambda name: "." in name),
            "May be out of date": _outer_names(self.outdated),
        }
        return " ".join(
            f"{label}: {quoted(names, _MOST_NAMES_AT_A_GLANCE)}."
            for label, names in lists.items()
            if names
        )

    @property
    def key_notes(self) -> tuple[str, ...]:
        """For a short report. What was made after the save is the first of the losses."""
        return (*self.caveats, *(losses(self.save)[:1] if self.save else ()))

    @property
    def is_an_offer(self) -> bool:
        """Rescue was off, and this is a death at which it saves."""
        return self.summary == _OFFER

    @property
    def can_restore(self) -> bool:
        return bool(self.save and (self.save.saved or self.save.is_running))


NOT_YET = Rescued("Rescue was on. No save has begun so far.")


def of(facts: Facts, cause: str) -> Rescued | None:
    if facts.live or facts.header.kind not in ("kernel", "terminal"):
        return None
    if save := facts.context.save:
        since = since_save.of(facts, save.began)
        return of_save(save, facts.end.t, facts.cell.t if facts.cell else 0, since)
    if (problem := facts.context.rescue_problem) and not facts.failure:
        return Rescued(f"Rescue was turned on, but could not start: {problem}.")
    is_killed_for_memory = cause == "out-of-memory" and not facts.failure
    if facts.header.native_handler and (facts.record.fault or is_killed_for_memory):
        return Rescued(_NOTHING, is_missing=True) if facts.context.had_rescue else Rescued(_OFFER)
    return None


def of_save(
    save: Save, ended: float = 0, last_cell_began: float = 0, since: since_save.Since | None = None
) -> Rescued:
    since = since or since_save.Since()
    saved = {each.name: each for each in save.saved}
    listed = {*saved, *save.waiting, *(each.name for each in save.lost)}
    later = [Unsaved(name, _MADE_LATER) for name in since.assigned if name not in listed]
    save = replace(save, lost=(*later, *save.lost))
    changed = [name for name in since.assigned if name in saved]
    changed += [name for name in since.used if name in saved and not saved[name].is_code]
    caveats = [*_age(save, ended, last_cell_began), *_from_earlier_saves(save)]
    if changed:
        caveats.append(f"Set or used after the save, so perhaps out of date: {quoted(changed)}.")
    outdated = (*changed, *(name for each in save.layers[1:] for name in each.names))
    notes = (*caveats, *losses(save), *_saved_names(save))
    return Rescued(summary(save), notes, save, tuple(caveats), outdated=outdated)


def summary(save: Save) -> str:
    done = [each for each in save.saved if each.name not in save.waiting]
    total = words.count(len(done) + len(save.lost) + len(save.waiting), "variable")
    size = f" ({words.size(sum(each.bytes for each in done))})" if done else ""
    if save.is_running:
        return f"The variables are being saved: {len(done)} of {total} so far{size}."
    verb = "was" if len(done) == 1 else "were"
    return f"{len(done)} of {total} {verb} saved{size}."


def _age(save: Save, ended: float, last_cell_began: float) -> list[str]:
    if not save.saved or (save.layers and not save.layers[0].names):
        return []
    if save.began.is_crash:
        return [UNVERIFIED]
    age_s = ended - save.began.t
    when = f", {words.duration(age_s)} before the end" if age_s > since_save.FRESH_S else ""
    if last_cell_began > save.began.t:
        return [
            f"The values are old: from when memory was nearly full in an earlier cell{when}. "
            "What was made or changed since is not among them."
        ]
    return [
        f"The values are from when memory was nearly full{when}. "
        "What the running line was changing may be half done."
    ]


def _from_earlier_saves(save: Save) -> Iterator[str]:
    reasons = {each.name: each.reason for each in save.stale}
    current = {each.name for each in save.saved}
    for layer in () if save.is_running else save.layers[1:]:
        why = dict.fromkeys(reasons[name] for name in layer.names if name in reasons)
        parted = [name for name in layer.parted if name in current]
        age = words.duration(save.began.t - layer.began.t)
        yield (
            f"From an earlier save, {age} older, so perhaps out of date: "
            f"{quoted(_outer_names(layer.names))}."
            + f" Not saved again, because {'; or '.join(why)}." * bool(why)
            + (f" No longer linked to the newer {quoted(parted)}." if parted else "")
        )


def quoted(names: list[str], most: int = _MOST_NAMES) -> str:
    more = [f"{len(names) - most} more"] * (len(names) > most)
    return words.listing([*(f"`{name}`" for name in names[:most]), *more])


def _outer_names(names: Iterable[str]) -> list[str]:
    """`train_locals` stands for the local variables of `train`, and goes last."""
    in_order = sorted(names, key=lambda name: "." in name)
    return list(dict.fromkeys(name.partition(".")[0] for name in in_order))


def listing(saved: Iterable[Saved]) -> str:
    """The notebook's own variables, largest first, and then where the local ones are."""
    names = [each.name for each in sorted(saved, key=lambda each: (each.is_code, -each.bytes))]
    own = [name for name in names if "." not in name]
    holders = _outer_names(name for name in names if "." in name)
    parts = [quoted(own)] if own else []
    parts += [f"local variables, in {quoted(holders)}"] if holders else []
    return "; and ".join(parts)


def losses(save: Save) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for each in save.lost:
        by_reason.setdefault(each.reason, []).append(each.name)
    return [
        f"Not saved: {quoted(names)} ({'each because ' * (len(names) > 1)}{reason})."
        for reason, names in by_reason.items()
    ]


def _saved_names(save: Save) -> list[str]:
    return [f"Saved: {listing(save.saved)}."] if save.saved else []


def as_json(rescued: Rescued | None) -> dict[str, Any] | None:
    save = rescued.save if rescued else None
    if rescued is None or save is None:
        return None
    return {
        "saved": [each.name for each in save.saved],
        "lost": [{"name": each.name, "reason": each.reason} for each in save.lost],
        "outdated": list(dict.fromkeys(rescued.outdated)),
        "bytes": sum(each.bytes for each in save.saved),
        "unverified": save.began.is_crash,
        "in_progress": save.is_running,
    }
