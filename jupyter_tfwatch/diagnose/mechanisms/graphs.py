"""Tensors that were kept with their autograd graphs, in RAM or on a GPU."""

import ast
from collections.abc import Iterator, Sequence

from jupyter_tfwatch.diagnose import thresholds, words
from jupyter_tfwatch.diagnose.evidence import holders
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.diagnose.evidence.memory import MemoryFacts
from jupyter_tfwatch.diagnose.mechanisms import retention
from jupyter_tfwatch.diagnose.mechanisms.explanation import AboutHolder, Explanation
from jupyter_tfwatch.diagnose.model import Held, Mechanism, Reason
from jupyter_tfwatch.diagnose.source import feeders, syntax
from jupyter_tfwatch.diagnose.source.feeders import Feeder
from jupyter_tfwatch.diagnose.source.program import Program
from jupyter_tfwatch.record.holdings import Holdings

_WHY = (
    "A result that needs gradients keeps every activation that led to it, even under "
    "`model.eval()`."
)


class Graphs(AboutHolder, kw_only=True):
    feeder: Feeder | None


def trains(program: Program, block: ast.AST) -> bool:
    """Whether this code, or a function that it calls, computes gradients."""
    nodes = program.behind_functions(ast.walk(block))
    return any(syntax.calls(nodes, "backward", "grad", "gradient", "fit", "train"))


def kept(
    facts: Facts, held: Sequence[Held], limit_bytes: int, unseen_bytes: int
) -> Iterator[Graphs]:
    """`unseen_bytes` were in use, and belong to no holder that was measured."""
    for each in held:
        found = each.holding
        if (
            found.is_hidden
            or found.library
            or ("graph" not in found.contains and not found.graph_bytes)
        ):
            continue
        feeder = None if found.is_pending else feeders.of(facts.code, each)
        piles_up = (found.is_pending and found.form.items) or (
            feeder and (feeder.adds or feeder.builds_on_itself)
        )
        is_large = (
            found.graph_bytes > each.bytes / 2
            and each.bytes >= thresholds.NOTABLE_SHARE * limit_bytes
        )
        # A long chain of graphs is not followed to its end.
        may_be_larger = found.is_cut and unseen_bytes >= thresholds.LARGE_SHARE * limit_bytes
        if not piles_up or not (is_large or may_be_larger):
            continue
        name = words.capitalised(each.name) if found.is_pending else f"`{each.name}`"
        text = f"{name}, with its autograd graphs, holds {words.size(each.bytes)}."
        if may_be_larger:
            text = f"{name} keeps autograd graphs alive, more than could be sized in time."
        where = "" if found.is_pending else retention.origin(facts.code, each)
        reason = Reason(
            Mechanism.ACCUMULATION, words.sentences(text, where, _WHY), not may_be_larger
        )
        yield Graphs(reason, each.bytes + unseen_bytes * may_be_larger, held=each, feeder=feeder)


def explain(memory: MemoryFacts) -> Iterator[Explanation]:
    facts, cell = memory.facts, memory.facts.cell
    # Graphs too deep to size have few bytes, and may have been seen only by an earlier look.
    looks = [each for each in facts.record.all(Holdings) if cell and each.t >= cell.t]
    seen = {each.name: each for look in looks for each in look.ram if "graph" in each.contains}
    is_any_cut = any(each.is_cut for each in seen.values())
    small = [
        holders.as_cut(e)
        for e in seen.values()
        if is_any_cut and e.name not in (h.holding.name for h in memory.holders)
    ]
    for each in kept(
        facts, [*memory.holders, *small], memory.limit_bytes, facts.unexplained_bytes or 0
    ):
        if memory.request_bytes < each.bytes:
            yield Graphs(
                each.reason, each.bytes + memory.need_bytes + 2, held=each.held, feeder=each.feeder
            )
