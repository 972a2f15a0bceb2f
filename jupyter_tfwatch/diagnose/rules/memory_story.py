"""How memory ran out, and the advice that fits that story."""

import itertools
import math
import re
from collections.abc import Iterator

from jupyter_tfwatch.diagnose import requests, words
from jupyter_tfwatch.diagnose.facts import Facts
from jupyter_tfwatch.diagnose.words import MIB, size
from jupyter_tfwatch.record import derived
from jupyter_tfwatch.record.schema import CellEnd, Fit, Sample, Stack

Part = tuple[str | None, str | None]  # a piece of evidence, and a fix

_PAUSE_S = 0.5
_THREAD_BYTES = 72 * MIB  # what a new thread maps, for its stack and its malloc arena
_MORE_MEMORY = {
    "slurm": "Or ask Slurm for more: `--mem={gib}G`.",
    "pbs": "Or ask PBS for more: `-l mem={gib}gb`.",
    "lsf": 'Or ask LSF for more: `-M {gib}GB -R "rusage[mem={gib}GB]"`.',
    "kubernetes": "Or raise the pod's `resources.limits.memory` to {gib}Gi (on JupyterHub, "
    "choose a larger server).",
}


def tell(facts: Facts) -> tuple[tuple[str, ...], tuple[str, ...]]:
    request = request_bytes(facts)
    parts = [
        *_rise(facts, request),
        *_promotion(facts, request),
        *_steady_growth(facts),
        *_input_pipeline(facts),
        *_other_processes(facts),
        *_variables(facts),
    ]
    fixes = [fix for _, fix in parts if fix]
    if not fixes:
        fixes.append("Load or process the data in smaller pieces, and `del` what is not needed.")
    return tuple(line for line, _ in parts if line), (*fixes, *_more_memory(facts, request))


def final_climb(facts: Facts) -> Sample | None:
    """The sample from which memory rose without a pause to the end."""
    if len(facts.samples) < 2:
        return None
    start = facts.samples[-1]
    for sample in reversed(facts.samples):
        if sample.used_bytes < start.used_bytes - MIB:
            start = sample
        elif start.t - sample.t > _PAUSE_S or sample.used_bytes > start.used_bytes + 32 * MIB:
            break
    return None if start is facts.samples[-1] else start


def request_bytes(facts: Facts) -> int | None:
    """The size of the last request: stated in an error, or seen as a jump in mapped memory."""
    if hit := facts.said("out-of-memory"):
        return requests.stated_bytes(hit.line)
    for after, before in itertools.pairwise(reversed(facts.samples)):
        if after.t < _on_this_line_since(facts) - 0.01:
            break
        jump = (after.mapped_bytes or 0) - (before.mapped_bytes or 0)
        jump -= _THREAD_BYTES * max(0, after.threads - before.threads)
        if jump > _THREAD_BYTES:
            last = facts.samples[-1]
            filled = last.rss_bytes - before.rss_bytes
            # Gradual growth goes on mapping, and fills as it goes. One request is left part empty.
            was_the_last = (last.mapped_bytes or 0) - (after.mapped_bytes or 0) < 32 * MIB
            return jump if was_the_last and 0 < filled < jump - 64 * MIB else None
    return None


def _on_this_line_since(facts: Facts) -> float:
    since = facts.end.t
    for stack in reversed(facts.record.all(Stack)):
        users = next((each for each in facts.places.of(stack.frames) if each.users), None)
        here = facts.location
        if not users or not here or (users.line, users.source) != (here.line, here.source):
            break
        since = stack.t
    return since if facts.header.python else 0.0


def _before_this_line(facts: Facts) -> Sample | None:
    """The first sample of the fatal line: at most a moment's growth above where it began."""
    if facts.failure:
        return facts.sample
    since = _on_this_line_since(facts) - 0.01
    return next((each for each in facts.samples if since > 0 and each.t >= since), None)


def _rise(facts: Facts, request: int | None) -> Iterator[Part]:
    last, start = facts.sample, final_climb(facts)
    if last and start and last.used_bytes - start.used_bytes > 0.1 * last.used_bytes:
        took = words.duration(last.t - start.t)
        yield (
            f"Memory rose from {size(start.used_bytes)} to {size(last.used_bytes)} in {took}.",
            None,
        )
    elif last and last.limit_bytes:
        yield (
            f"At the last look {size(last.used_bytes)} of {size(last.limit_bytes)} was in use.",
            None,
        )
    if request:
        who = "The line" if facts.location and facts.location.line else "The last request"
        is_absurd = request > 20 * (facts.limits.host_bytes or request)
        check = "Check the shapes on this line: a size this large is usually a mistake in them."
        yield f"{who} asked for about {size(request)} at once.", check if is_absurd else None


def _promotion(facts: Facts, request: int | None) -> Iterator[Part]:
    line = (facts.location.source if facts.location else None) or ""
    for array in facts.variables:
        bits = re.fullmatch(r"u?int(8|16|32)", array.dtype or "")
        if not bits or array.type != "ndarray":
            continue
        name, factor = re.escape(array.name), 64 // int(bits[1])
        divides = re.search(rf"\b{name}\s*(/(?!/)|[*+-]\s*\(?\s*\d*\.)", line)
        converts = re.search(
            rf"\b{name}\.astype\(\s*(float|['\"]float(64)?['\"]|np\.float64)\s*\)", line
        )
        fits = request is None or abs(request / (factor * max(1, array.bytes)) - 1) < 0.2
        if (divides or converts) and fits:
            yield (
                f"{array.name} is {array.dtype} ({size(array.bytes)}). This line makes a float64 "
                f"copy, {factor} times the size: {size(factor * array.bytes)}.",
                f"Keep {array.name} as {array.dtype} and scale each batch instead, for example "
                "with keras.layers.Rescaling(1/255) as the model's first layer.",
            )
            start, single = _before_this_line(facts), array.bytes * factor // 2
            room = 0.85 * (start.limit_bytes or 0) - start.used_bytes if start else 0
            if single < room and "255" in line:
                steps = f"{array.name} = {array.name}.astype('float32'); {array.name} /= 255"
                yield None, f"Or use float32, which fits ({size(single)}): `{steps}`."
            return


def _steady_growth(facts: Facts) -> Iterator[Part]:
    least = 0.003 * (facts.limits.memory_bytes or 0) + MIB // 4
    epochs = facts.epochs
    fits = list({each.model_number: each for each in facts.record.all(Fit)}.values())[-20:]
    cells = facts.record.all(CellEnd)[-6:]
    if per_epoch := derived.steady_growth(
        [e.rss_bytes for e in epochs], least / max(1, len(epochs) / 20)
    ):
        yield (
            f"Memory grew steadily: +{size(per_epoch)} per epoch over {len(epochs)} epochs.",
            "Something keeps data from every epoch. Look for a callback or generator that appends "
            "to a list, or calls model.predict() (use model(x) for small inputs).",
        )
    elif per_model := derived.steady_growth([each.rss_bytes for each in fits], least):
        yield (
            f"Memory grew steadily: +{size(per_model)} with each of {len(fits)} models.",
            "Call keras.backend.clear_session() before building each model, and keep no "
            "reference to the old ones.",
        )
    elif per_cell := derived.steady_growth([each.rss_bytes for each in cells[1:]], 5 * least):
        yield (
            f"Memory grew steadily: +{size(per_cell)} per cell over the last {len(cells)} cells.",
            "Each run of a cell leaves data behind: `del` the results that you no longer need.",
        )


def _input_pipeline(facts: Facts) -> Iterator[Part]:
    progress, fit = facts.progress, facts.record.last(Fit)
    if not facts.stack_mentions(
        "tensorflow/python/data", "tensorflow/python/ops/gen_dataset"
    ) and not (progress and facts.stack_mentions("tensorflow/python/eager")):
        return
    at_start = progress is None or ((progress.batch or 1) == 1 and (progress.epoch or 1) == 1)
    shuffle = re.search(
        r"(?<!random)\.shuffle\(\s*(?:buffer_size\s*=\s*)?([^,\n]{1,40}?)[,)]", facts.sources
    )
    is_small = shuffle and shuffle[1].isdigit() and int(shuffle[1]) < 100
    if shuffle and at_start and not is_small:
        yield (
            f"It was waiting for data from a tf.data pipeline with shuffle({shuffle[1]}), which "
            "holds that many elements in RAM.",
            "Use a smaller shuffle buffer, or shuffle the file names before decoding them.",
        )
    elif re.search(r"\.cache\(\s*\)", facts.sources) and (not progress or progress.epoch == 1):
        yield (
            "It was on the first pass through a tf.data pipeline with cache(), which keeps every "
            "element in RAM.",
            "Cache to disk with `.cache('cache_file')`, or remove cache().",
        )
    elif progress and at_start and fit and fit.batch_size and fit.batch_size > 1:
        yield (
            f"It ran out on the very first batch, of {fit.batch_size:,} examples.",
            f"Try batch_size={max(1, fit.batch_size // 4)}.",
        )


def _other_processes(facts: Facts) -> Iterator[Part]:
    survey, sample = facts.survey, facts.sample
    if not survey or not sample:
        return
    notable = 0.15 * sample.used_bytes
    if survey.children_bytes > notable and facts.header.python:
        yield (
            f"Its child processes ({survey.children}) held {size(survey.children_bytes)}.",
            "Use fewer worker processes: each holds its own copy of the data.",
        )
    for other in survey.holders:
        if other.relation in ("kernel", "other") and (other.bytes or 0) > notable:
            kernel = other.relation == "kernel"
            who = "Another notebook's kernel" if kernel else f"Another process, {other.name}"
            yield (
                f"{who} (pid {other.pid}) held {size(other.bytes or 0)} of the same memory.",
                "Shut down the kernels that you are not using (the Running tab in JupyterLab)."
                if kernel
                else f"Stop {other.name} if it is not needed.",
            )
    if (survey.swap_bytes or 0) > 64 * MIB:
        yield f"Another {size(survey.swap_bytes or 0)} of it was in swap.", None


def _variables(facts: Facts) -> Iterator[Part]:
    used_bytes = facts.sample.used_bytes if facts.sample else 0
    large = [each for each in facts.variables[:4] if each.bytes > 0.01 * used_bytes]
    if large:
        yield "Largest variables: " + "; ".join(map(words.variable, large)) + ".", None
    held = facts.variables_between_cells
    if held and held.out_bytes > 0.05 * used_bytes:
        yield (
            f"IPython's Out held {size(held.out_bytes)} in "
            f"{words.count(held.out_count, 'displayed result')}.",
            "Free old results with `%reset -f out`, and end such cells with `;`.",
        )


def _more_memory(facts: Facts, request: int | None) -> Iterator[str]:
    start, limit_bytes = _before_this_line(facts), facts.limits.memory_bytes
    if facts.limits.memory_kind in ("address-space", "data") or not limit_bytes:
        return
    needed = start.used_bytes + request if start and request else 0
    if template := _MORE_MEMORY.get(facts.job.scheduler):
        yield template.format(gib=math.ceil(max(1.1 * needed, 2 * limit_bytes) / 2**30))
    elif limit_bytes < needed < 2**40:
        yield f"To run this line as it is, you need at least {size(needed)} of RAM."
