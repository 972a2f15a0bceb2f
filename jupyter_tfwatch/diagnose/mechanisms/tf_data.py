"""The buffers of a tf.data pipeline, and telling them from a batch that is too large.

Where a Keras step also fetches the data, the stack does not show which took the memory. How it grew
does: a buffer fills an element at a time, and a batch is asked for at once.
"""

import ast
import bisect
import itertools
import math
import re
from collections.abc import Iterator

from jupyter_tfwatch.diagnose import thresholds, words
from jupyter_tfwatch.diagnose.evidence.memory import MemoryFacts, newly_mapped_bytes
from jupyter_tfwatch.diagnose.mechanisms import training
from jupyter_tfwatch.diagnose.mechanisms.explanation import Explanation
from jupyter_tfwatch.diagnose.model import Mechanism, Reason
from jupyter_tfwatch.diagnose.source import syntax, tree
from jupyter_tfwatch.record.schema import Fit, Progress, Sample

_FETCHING = "tensorflow/python/data/ops/iterator_ops"
_KERAS_2 = "engine/training.py"
_SOURCES = ("Dataset", "dataset_from_directory", "from_tensor_slices", "from_generator")


class Buffers(Explanation, kw_only=True):
    shuffle: ast.Call | None = None
    cache: ast.Call | None = None
    batch: training.Batch | None = None  # where it may as well have been that


class _Pipeline:
    def __init__(self, memory: MemoryFacts) -> None:
        self.memory, self.facts, self.program = memory, memory.facts, memory.program
        self.progress, self.is_fetching = self.facts.progress, self.facts.stack_mentions(_FETCHING)
        self.cache = next((e for e in self.steps("cache") if not e.args and not e.keywords), None)
        large = (
            e
            for e in self.steps("shuffle")
            if (self.count(e) or math.inf) >= thresholds.LEAST_SHUFFLE_BUFFER
        )
        self.shuffle = next((each for each in large if not _holds_only_indices(each)), None)
        self.groups_steps = self.mentions("steps_per_execution")  # Keras counts those as one

    def steps(self, method: str) -> list[ast.Call]:
        """Calls of a tf.data method, on a dataset that a running line uses."""
        return [
            call
            for call in syntax.calls(self.memory.behind, method)
            if isinstance(call.func, ast.Attribute)
            if any(
                (syntax.last_name(e) or "").endswith(_SOURCES)
                for e in self.program.behind(ast.walk(call.func.value))
            )
        ]

    def count(self, step: ast.Call | None) -> int | None:
        given = step and (
            syntax.first_argument(step, "buffer_size") or syntax.keyword(step, "batch_size")
        )
        return self.program.integer(given)

    def mentions(self, *phrases: str) -> bool:
        return any(each in unit.text for unit in self.program.units for each in phrases)

    @property
    def input_bytes(self) -> int:
        """Of one example. Zero unless the model has one input, of a fixed shape."""
        fit = self.facts.record.last(Fit)
        shape = fit and re.fullmatch(r"\(None((?:, \d{1,9}){1,8})\)", fit.input_shapes or "")
        return (
            math.prod(map(int, re.findall(r"\d+", shape[1]))) * training.FLOAT_BYTES if shape else 0
        )

    def held_bytes(self, step: ast.Call, batches: int, most: float = math.inf) -> float:
        """Roughly the least that a step holds. Zero unless every `map` comes before it."""
        if not all(tree.is_within(each, step) for each in self.steps("map")):
            return 0
        return (
            min(most, batches * (self.count(next(iter(self.steps("batch")), None)) or 1))
            * self.input_bytes
        )

    def may_be_filling(self, has_other_grounds: bool, mapped_ahead: int = 0) -> bool:
        if self.is_fetching:
            return True
        is_gradual = max(*(self.memory.last_jump or (0,)), mapped_ahead) <= thresholds.POOL_BYTES
        if not is_gradual and (not self.memory.is_in_tensorflow or not has_other_grounds):
            return False
        return training.is_in_keras_step(self.memory) and self.facts.stack_mentions(
            "tensorflow/python/"
        )

    def ends_of_steps(self) -> list[Sample]:
        """The last sample of each step that the watcher saw, but for the last."""
        facts, fit = self.facts, self.facts.record.last(Fit)
        if not (fit and facts.sample):
            return []
        seen = (each for each in facts.record.all(Progress) if fit.t <= each.t <= facts.sample.t)
        starts = (
            each.t for each in seen if each.batch and (each.phase, each.batch) != ("train", 1)
        )
        counts = (bisect.bisect_left(facts.samples, t, key=lambda each: each.t) for t in starts)
        return [facts.samples[count - 1] for count in counts if count]

    @property
    def batches(self) -> int:
        return (self.progress and self.progress.batches) or 0

    def would_fit(self, step: ast.Call) -> bool:
        # An example may be float64, with a label as large as itself. An epoch may be a part only.
        is_whole = self.steps("batch") and not self.mentions("steps_per_epoch", ".take(", ".shard(")
        whole_bytes = thresholds.MOST_WORKING_COPIES * self.held_bytes(step, self.batches)
        return bool(is_whole) and 0 < whole_bytes < self.memory.room_bytes and not self.is_fetching

    def is_too_large(self, cache: ast.Call) -> bool:
        return self.held_bytes(cache, self.batches) > self.memory.room_bytes

    def shuffle_did_it(self, shuffle: ast.Call) -> bool:
        if not training.is_early(self.memory, batches=1) or self.would_fit(shuffle):
            return False
        # The kill may come just as a large request has been filled, so the earlier ones count too.
        pairs = itertools.pairwise(self.memory.samples)
        ahead = (newly_mapped_bytes(a, b) - max(0, b.rss_bytes - a.rss_bytes) for a, b in pairs)
        held_bytes = self.held_bytes(shuffle, self.batches, self.count(shuffle) or 0)
        return self.may_be_filling(held_bytes > self.memory.room_bytes, max(ahead, default=0))

    def cache_did_it(self, cache: ast.Call) -> bool:
        used, progress = [each.used_bytes for each in self.ends_of_steps()], self.progress
        if not training.is_early(self.memory):
            return False
        # A cache grows by a batch at each step, so no single step takes most of the memory.
        if progress and not self.is_fetching and not self.groups_steps:
            if progress.batch == 1 and progress.phase != "validation":
                return False
            if used and self.memory.used_bytes - used[-1] > max(
                thresholds.STEP_NOISE_BYTES, 2 * (used[-1] - used[0])
            ):
                return False
        # Batches of one shape all need the same memory, so what grows with them is being kept.
        third, room_bytes = len(used) // 3, self.memory.room_bytes
        lows = (
            list(map(min, (used[:third], used[third:-third], used[-third:]))) if third else [0, 0]
        )
        least_bytes = max(thresholds.STEP_NOISE_BYTES, room_bytes / 20)
        is_kept = self.input_bytes > 0 and all(
            b - a > least_bytes for a, b in itertools.pairwise(lows)
        )
        held_bytes = self.held_bytes(cache, (progress.batch or 1) - 1 if progress else 0)
        return self.may_be_filling(is_kept or held_bytes > room_bytes / 2)


def _holds_only_indices(step: ast.Call) -> bool:
    match step.func:
        case ast.Attribute(ast.Call(ast.Attribute(owner, "range" | "list_files"))):
            return syntax.last_name(owner) == "Dataset"
    return False


def explain(memory: MemoryFacts) -> Iterator[Explanation]:
    if not memory.facts.stack_mentions("tensorflow/python/"):
        return
    pipeline, weight = _Pipeline(memory), memory.used_bytes + memory.need_bytes - 1
    shuffle, cache = pipeline.shuffle, pipeline.cache
    if shuffle and pipeline.would_fit(shuffle) and not pipeline.steps("map"):
        shuffle = None
    size = shuffle and syntax.first_argument(shuffle, "buffer_size")
    buffer = f"`shuffle({words.one_line(tree.code(size))})`" if size else "`shuffle`"
    hides_the_fetch = pipeline.groups_steps or (shuffle and memory.facts.stack_mentions(_KERAS_2))
    if shuffle and pipeline.shuffle_did_it(shuffle):
        text = (
            f"tf.data's {buffer} keeps that many elements in RAM before it gives the first, and "
            "was filling that buffer."
        )
        yield Buffers(Reason(Mechanism.AT_ONCE, text, False), weight, shuffle=shuffle, cache=cache)
    elif cache and pipeline.cache_did_it(cache):
        text = (
            "tf.data's `cache()` keeps every element of the data set in RAM, and was still filling."
        )
        yield Buffers(Reason(Mechanism.ACCUMULATION, text, False), weight, cache=cache)
    elif (shuffle or cache) and hides_the_fetch and (batch := training.batch(memory)):
        names = " or ".join([buffer] * bool(shuffle) + ["`cache()`"] * bool(cache))
        text = (
            f"Either a batch of {batch.count:,} examples does not fit, or tf.data's {names} "
            "filled "
            "the memory. The very first step both reads the data and runs the model, and the "
            "record does not show which it was."
        )
        yield Buffers(
            Reason(Mechanism.AT_ONCE, text, False),
            weight,
            shuffle=shuffle,
            cache=cache,
            batch=batch,
        )
    elif cache and pipeline.is_too_large(cache) and (batch := training.batch(memory)):
        text = f"{batch.reason.text} Later, `cache()` would run out too, as it keeps every example."
        yield Buffers(Reason(Mechanism.AT_ONCE, text, False), weight, cache=cache, batch=batch)
