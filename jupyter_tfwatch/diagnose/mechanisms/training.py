"""A model that is given too many examples at once, or has too many weights to train."""

import ast
import itertools
import math
from collections.abc import Iterator

from jupyter_tfwatch.diagnose import knowledge, thresholds, words
from jupyter_tfwatch.diagnose.evidence import shapes
from jupyter_tfwatch.diagnose.evidence.expression import Expression
from jupyter_tfwatch.diagnose.evidence.memory import MemoryFacts
from jupyter_tfwatch.diagnose.mechanisms import operations
from jupyter_tfwatch.diagnose.mechanisms.explanation import Explanation
from jupyter_tfwatch.diagnose.model import Mechanism, Reason
from jupyter_tfwatch.diagnose.source import syntax
from jupyter_tfwatch.diagnose.words import size
from jupyter_tfwatch.record.schema import Fit, Layer

_MODELS = ("torch/nn/modules/module.py", "/layers/layer.py", "engine/base_layer.py")
_STEPS = ("torch/autograd/", "torch/utils/data/_utils/")
_OPTIMIZERS = ("torch/optim/", "/src/optimizers/")
_INPUTS = (
    "input_ids",
    "pixel_values",
    "input_values",
    "src",
    "query",
    "x",
    "input",
    "inputs",
    "hidden_states",
)
_BATCH_SETTINGS = ("batch_size", "per_device_train_batch_size", "per_device_eval_batch_size")
FLOAT_BYTES = 4


class Batch(Explanation, kw_only=True):
    count: int
    setting: ast.expr | None  # the code that chose the count
    call: Expression | None  # the user's own call of the model


class Weights(Explanation, kw_only=True):
    layer: Layer | None


def is_early(memory: MemoryFacts, batches: int | None = None) -> bool:
    """In the first epoch, and its first `batches`, as far as that is known."""
    progress = memory.facts.progress
    if progress is None:
        return True
    return (progress.epoch or 1) == 1 and not (batches and (progress.batch or 1) > batches)


def is_in_keras_step(memory: MemoryFacts) -> bool:
    facts = memory.facts
    return facts.progress is not None and facts.stack_mentions("tensorflow/python/eager", "keras/")


def _weights(memory: MemoryFacts) -> Iterator[Explanation]:
    """The weights fit, but not the copies that training adds, whatever the batch."""
    facts, fit = memory.facts, memory.facts.record.last(Fit)
    is_fitting = fit and facts.cell and fit.t >= facts.cell.t and is_early(memory, batches=2)
    is_fitting = is_fitting and (facts.progress is None or facts.progress.phase == "train")
    models = [e for e in memory.holders if e.holding.form.family in ("module", "layer")]
    if is_fitting and fit and fit.parameters:
        weight_bytes, layer = FLOAT_BYTES * fit.parameters, fit.largest_layer
        told = f"The model has {words.many(fit.parameters)} parameters"
    elif facts.stack_mentions(*_OPTIMIZERS) and models:
        weight_bytes, layer = models[0].bytes // 2, None  # it holds its gradients by now
        told = f"`{models[0].name}` holds {size(models[0].bytes)}"
    else:
        return
    if memory.share(thresholds.TRAINING_COPIES * weight_bytes) < thresholds.WEIGHTS_SHARE:
        return
    if layer and 2 * FLOAT_BYTES * math.prod(layer.shape) > weight_bytes:
        after = f", after {layer.follows}" if layer.follows else ""
        told += (
            f", and {words.dimensions(layer.shape)} of them are in one {layer.type} layer{after}"
        )
    else:
        layer = None
    text = (
        f"{told}. Training adds a gradient for each, and an optimizer such as Adam two more "
        "copies, whatever the batch size."
    )
    yield Weights(
        Reason(Mechanism.COPY, text, False), memory.used_bytes + memory.need_bytes, layer=layer
    )


def _new_weights(memory: MemoryFacts) -> Iterator[Explanation]:
    """One layer's weights do not fit, as it is built."""
    expression = memory.expression
    is_making = any(each.endswith(":add_weight") for each in expression.called)
    seen = (e for frame in expression.inner for e in frame if e.name == "shape")
    shape = next((each.shape for each in seen if each.form.family == "shape"), ())
    weight_bytes = FLOAT_BYTES * math.prod(shape)
    if not is_making or not memory.is_large(weight_bytes):
        return
    layers = (each.elts for each in memory.behind if isinstance(each, ast.List))
    pairs = (pair for each in layers for pair in itertools.pairwise(each))
    is_flattened = any(
        any(syntax.calls([before], "Flatten")) and memory.program.integer(units) == shape[-1]
        for before, layer in pairs
        for units in getattr(layer, "args", [])[:1]
    )
    layer = Layer("Dense", shape, "Flatten") if is_flattened else None
    text = (
        f"{operations.subject(memory)} was making the {words.dimensions(shape)} weights of one "
        f"layer{', after Flatten' * is_flattened}. In float32 they take {size(weight_bytes)}, and "
        "training needs four times that."
    )
    reason = Reason(Mechanism.AT_ONCE, text, False)
    yield Weights(reason, memory.used_bytes + memory.need_bytes + weight_bytes, layer=layer)


def _batch_setting(memory: MemoryFacts) -> ast.expr | None:
    is_evaluating = any("prediction_step" in each for each in memory.expression.called)
    names = [each for each in _BATCH_SETTINGS if ("train" if is_evaluating else "eval") not in each]
    batching = next(syntax.calls(memory.behind, "batch", "padded_batch"), None)
    return (batching and syntax.first_argument(batching, "batch_size")) or memory.setting(*names)


def _input_shape(memory: MemoryFacts, call: Expression | None) -> shapes.Shape:
    given = [
        each.form
        for each in (call.operands if call else ())
        if each.form.family in ("tensor", "array", "tensorflow")
    ]
    inside = memory.expression.library_variable(*_INPUTS)
    own = [each.form for each in memory.expression.operands if each.form.family == "tensor"]
    return next(
        (e.shape for e in (*given, *([inside.form] if inside else []), *own) if e.shape), ()
    )


def batch(memory: MemoryFacts) -> Batch | None:
    facts, fit = memory.facts, memory.facts.record.last(Fit)
    call = next((each for each in reversed(memory.stack) if each.is_in(*_MODELS)), None)
    is_step = is_in_keras_step(memory)
    if not (call or is_step or facts.stack_mentions(*_STEPS)) or facts.stack_mentions(
        "/initializers/", "nn/init.py"
    ):
        return None
    if not is_early(memory, batches=1 if is_step else 2) or not memory.is_large(
        memory.need_bytes + _graph_bytes(memory)
    ):
        return None
    if call and not any(
        each in (call.beneath[0].file or "")
        for each in (*_MODELS, "traceback_utils")
        if call.beneath
    ):
        call = None  # a library makes the batches, and calls the model
    if memory.may_span_turns and not facts.progress and not _graph_bytes(memory):
        return None  # what earlier batches left behind may as well have filled the memory
    setting = _batch_setting(memory)
    chosen = memory.program.integer(setting) or (fit.batch_size if fit and is_step else None)
    shape = () if is_step else _input_shape(memory, call)
    count = shape[0] if shape and (call or not chosen) else chosen
    if not count or count < (2 if is_step else thresholds.FEWEST_EXAMPLES_IN_A_BATCH):
        return None
    seen = f" It was working on a tensor of {words.dimensions(shape)}." if len(shape) > 1 else ""
    first = "It ran out in its very first step. " if is_step else ""
    text = (
        f"The model was given {count:,} examples at once, and each layer makes its output for all "
        f"of them.{seen} {first}{operations.took(memory)}"
    )
    weight = (
        memory.need_bytes
        + _graph_bytes(memory)
        + sum(e.bytes for e in memory.holders if e.holding.function)
    )
    weight += memory.operand_bytes + 1
    is_chosen = chosen is not None and chosen >= count
    return Batch(
        Reason(Mechanism.AT_ONCE, text, bool(shape)),
        weight,
        count=count,
        setting=setting if is_chosen else None,
        call=call,
    )


def _graph_bytes(memory: MemoryFacts) -> int:
    """The activations of the step in hand."""
    return sum(each.holding.graph_bytes for each in memory.holders if not each.holding.form.items)


def explain(memory: MemoryFacts) -> Iterator[Explanation]:
    yield from _weights(memory)
    yield from _new_weights(memory)
    entry = knowledge.entry_for(memory.expression, None)
    if (found := batch(memory)) and not (entry and entry.mechanism is Mechanism.ACCUMULATION):
        yield found
