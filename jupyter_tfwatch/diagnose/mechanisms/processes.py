"""Memory in other processes under the same limit, and in what workers send back."""

from collections.abc import Iterator

from jupyter_tfwatch.diagnose import thresholds, words
from jupyter_tfwatch.diagnose.evidence.memory import MemoryFacts
from jupyter_tfwatch.diagnose.mechanisms.explanation import Explanation
from jupyter_tfwatch.diagnose.model import Mechanism, Reason
from jupyter_tfwatch.diagnose.words import size
from jupyter_tfwatch.record.schema import Survey

_POOLS = ("multiprocessing/pool.py", "joblib/parallel.py", "concurrent/futures/")


class Neighbour(Explanation, kw_only=True):
    notebook: str | None  # how to name it, where it is another notebook's kernel
    program: str | None  # its name, where the kernel can do without it


class Workers(Explanation, kw_only=True):
    fitting: int


class Results(Explanation):
    """What the workers sent back."""


def _children(memory: MemoryFacts, survey: Survey) -> Iterator[Explanation]:
    held_bytes = survey.children_bytes if memory.facts.header.python else 0
    sizes = [each.bytes or 0 for each in survey.holders if each.relation == "child"]
    workers = survey.children - sum(each < thresholds.WORKER_BYTES for each in sizes)
    is_waiting = survey.children and memory.expression.is_in(*_POOLS)
    grown_bytes = (
        memory.samples[-1].rss_bytes - memory.samples[0].rss_bytes if memory.samples else 0
    )
    if is_waiting and memory.is_large(grown_bytes) and grown_bytes > held_bytes:
        text = (
            f"The workers' results pile up in {memory.facts.subject}, which grew by "
            f"{size(grown_bytes)} while it waited for them. The workers themselves held "
            f"{size(held_bytes)}."
        )
        yield Results(
            Reason(Mechanism.ACCUMULATION, text, False), memory.used_bytes + memory.need_bytes
        )
    if not memory.is_large(held_bytes):
        return
    who = f"{words.count(workers, 'worker')} hold" if workers > 1 else "A child process holds"
    # They had not finished growing, so each is allowed twice what it had.
    room_bytes = memory.limit_bytes - (memory.used_bytes - held_bytes)
    fitting = max(1, min(workers // 2, room_bytes // (2 * max(sizes, default=held_bytes) + 1)))
    reason = Reason(
        Mechanism.OTHER_PROCESSES, f"{who} {size(held_bytes)} under the same limit.", True
    )
    yield Workers(reason, held_bytes, fitting=fitting if workers > 1 else 0)


def _neighbour(memory: MemoryFacts, survey: Survey) -> Iterator[Explanation]:
    facts = memory.facts
    others = [each for each in survey.holders if each.relation in ("kernel", "other")]
    largest = max(others, key=lambda each: each.bytes or 0, default=None)
    # MEM_LIMIT is measured against this process and its children only.
    if not largest or not largest.bytes or facts.limits.memory_kind == "MEM_LIMIT":
        return
    if memory.share(largest.bytes) < 2 * thresholds.NOTABLE_SHARE:
        return
    notebook, who = None, f"The process {largest.name}"
    if largest.pid == facts.header.parent_pid:
        who = f"The parent process {largest.name}"
    elif largest.relation == "kernel":
        path = facts.context.notebooks.get(largest.pid) or largest.notebook
        notebook = f"the notebook {words.basename(path)}" if path else "the other notebook"
        who = f"The kernel of {notebook}" if path else "Another notebook's kernel"
    text = f"{who} (pid {largest.pid}) held {size(largest.bytes)} of the same memory."
    would_help = memory.need_bytes < memory.room_bytes + largest.bytes
    weight = largest.bytes * (thresholds.UNMEANT_WEIGHT if would_help and notebook else 1)
    program = largest.name if would_help and largest.pid != facts.header.parent_pid else None
    reason = Reason(Mechanism.OTHER_PROCESSES, text, True)
    yield Neighbour(reason, weight, notebook=notebook, program=program)


def explain(memory: MemoryFacts) -> Iterator[Explanation]:
    survey = memory.facts.survey
    if survey and memory.is_limit_shared:
        yield from _children(memory, survey)
        yield from _neighbour(memory, survey)
