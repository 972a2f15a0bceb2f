"""How memory rose: just before the end, and with each epoch, model or cell."""

from collections.abc import Iterator

from jupyter_tfwatch.diagnose import thresholds, words
from jupyter_tfwatch.diagnose.evidence.memory import MemoryFacts
from jupyter_tfwatch.diagnose.evidence.shortage import final_climb
from jupyter_tfwatch.diagnose.words import size
from jupyter_tfwatch.record import derived
from jupyter_tfwatch.record.schema import CellEnd, Fit


def _least_bytes(memory: MemoryFacts) -> float:
    return thresholds.LEAST_GROWTH_SHARE * memory.limit_bytes + thresholds.LEAST_GROWTH_BYTES


def of_training(memory: MemoryFacts) -> Iterator[tuple[str, float, int]]:
    """A step, the steady growth with each, and how many there were."""
    facts, least = memory.facts, _least_bytes(memory)
    epochs = [each.rss_bytes for each in facts.epochs]
    by_model = {each.model_number: each.rss_bytes for each in facts.record.all(Fit)}
    models = list(by_model.values())[-thresholds.TREND_STEPS :]
    if grown := derived.steady_growth(epochs, least / max(1, len(epochs) / thresholds.TREND_STEPS)):
        yield "epoch", grown, len(epochs)
    elif grown := derived.steady_growth(models, least):
        yield "model", grown, len(models)


def evidence(memory: MemoryFacts) -> Iterator[str]:
    facts = memory.facts
    last, start = facts.sample, final_climb(facts)
    if start and facts.cell and start.t < facts.cell.t:
        # What earlier cells took, such as their imports, is no part of this one's climb.
        start = next((each for each in reversed(facts.samples) if each.t <= facts.cell.t), start)
    if (
        last
        and start
        and last.used_bytes - start.used_bytes > thresholds.LAST_STRETCH_SHARE * last.used_bytes
    ):
        climb = f"from {size(start.used_bytes)} to {size(last.used_bytes)}"
        yield f"Memory rose {climb} in {words.duration(last.t - start.t)}."
    elif last and last.limit_bytes:
        yield f"At the last look {size(last.used_bytes)} of {size(last.limit_bytes)} was in use."
    if memory.last_jump and memory.is_in_tensorflow:
        yield f"TensorFlow had just set aside another {size(memory.last_jump[0])}."
    elif memory.request_bytes:
        was_seen = facts.location and facts.location.line and not facts.around_the_sleep
        who = "The line" if was_seen else "The last request"
        yield f"{who} asked for about {size(memory.request_bytes)} at once."
    cells = facts.record.all(CellEnd)[-thresholds.TREND_CELLS :]
    least = thresholds.CELL_GROWTH_TIMES * _least_bytes(memory)
    per_cell = derived.steady_growth([e.rss_bytes for e in cells[1:]], least)
    steps = [*of_training(memory), *([("cell", per_cell, len(cells))] if per_cell else [])]
    for step, grown, count in steps[:1]:
        yield f"Memory grew steadily: +{size(grown)} per {step} over {count} {step}s."
