"""The GPU: who held its memory, and what its driver reported."""

from collections.abc import Iterator

from jupyter_tfwatch.diagnose.causes import CAUSES, headline
from jupyter_tfwatch.diagnose.exit_codes import CRASHES
from jupyter_tfwatch.diagnose.facts import Facts
from jupyter_tfwatch.diagnose.model import DECISIVE, SIGNAL, WEAK, Finding
from jupyter_tfwatch.diagnose.words import size
from jupyter_tfwatch.record.schema import Allocator, Fit, Gpu, GpuDevice, Xid

_FRESH_S = 15.0
_ROUNDING_S = 0.001
_XIDS = {
    13: "a fault in GPU code",
    31: "a bad memory access by GPU code",
    43: "a fault in a program's GPU code",
    48: "an uncorrectable memory error",
    79: "the GPU fell off the bus",
}


def last_reading(facts: Facts) -> Gpu | None:
    """While the process was still seen: as it ends, its memory leaves the card."""
    until = facts.sample.t + _ROUNDING_S if facts.sample and not facts.live else float("inf")
    readings = reversed(facts.record.all(Gpu))
    return next((each for each in readings if each.problem or each.t <= until), None)


def devices(facts: Facts) -> tuple[GpuDevice, ...]:
    """A reading that the driver left to go stale is none."""
    reading = last_reading(facts)
    return reading.devices if reading and facts.end.t - reading.t < _FRESH_S else ()


def usage(device: GpuDevice) -> str | None:
    if device.used_bytes is None or not device.total_bytes:
        return None
    return f"{size(device.used_bytes)} of {size(device.total_bytes)} used on GPU {device.index}"


def find(facts: Facts) -> Iterator[Finding]:
    if facts.live:
        return
    if facts.said("gpu-out-of-memory"):
        yield _out_of_memory(facts)
    xids = [each for each in facts.record.all(Xid) if abs(facts.end.t - each.t) < _FRESH_S]
    if xids and (facts.signal in CRASHES or facts.failure):
        code = xids[-1].code
        meaning = f" ({_XIDS[code]})" if code in _XIDS else ""
        line = f"The driver reported Xid {code}{meaning} at that time; it does not say for whom."
        # On a card that others use, the event may be theirs.
        shared = any(h.relation in ("kernel", "other") for d in devices(facts) for h in d.holders)
        weight = WEAK if shared or facts.failure else SIGNAL + 1
        clause = f"the driver reported a fault (Xid {code})"
        yield Finding("gpu-fault", weight, headline("gpu-fault", clause), False, (line,))


def _out_of_memory(facts: Facts) -> Finding:
    cause, evidence, fixes = "gpu-out-of-memory", [], []
    weight, clause = WEAK, "the GPU could not hold what was asked of it"
    for device in devices(facts):
        if not device.total_bytes or not device.used_bytes:
            continue
        evidence.append(f"{usage(device)} ({device.name}).")
        ours = [each for each in device.holders if each.relation in ("self", "child")]
        if held := sum(each.bytes or 0 for each in ours):
            evidence.append(f"{facts.subject.capitalize()} held {size(held)} of it.")
        for other in device.holders:
            # Inside a container the driver uses the host's pids: an unnamed holder may be us.
            if (
                other not in ours
                and (ours or other.name)
                and (other.bytes or 0) > device.total_bytes / 5
            ):
                who = (
                    "another notebook's kernel" if other.relation == "kernel" else "another process"
                )
                clause = f"{who} (pid {other.pid}) holds {size(other.bytes or 0)} of the card"
                weight = DECISIVE + 1
                evidence.append(
                    f"{other.name or 'Process'} (pid {other.pid}) held {size(other.bytes or 0)}."
                )
                fixes.append(
                    f"Stop {who} (pid {other.pid}), or choose a free GPU with CUDA_VISIBLE_DEVICES."
                )
    if allocator := facts.record.last(Allocator):
        evidence.append(
            f"TensorFlow's allocator had {size(allocator.current_bytes)} in use on "
            f"{allocator.device}, and at most {size(allocator.peak_bytes)}."
        )
    fit = facts.record.last(Fit)
    if facts.progress and fit and fit.batch_size and fit.batch_size > 1:
        fixes.append(f"Halve the batch size: batch_size={fit.batch_size // 2}.")
    return Finding(
        cause,
        weight,
        headline(cause, clause),
        False,
        tuple(evidence),
        tuple(fixes) or CAUSES[cause].fixes,
    )
