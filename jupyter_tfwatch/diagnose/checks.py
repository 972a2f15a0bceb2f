"""What a measurement rules out, and what was not measured at all."""

from collections.abc import Iterator

from jupyter_tfwatch.diagnose import words
from jupyter_tfwatch.diagnose.facts import Facts
from jupyter_tfwatch.diagnose.rules import gpu, memory, threads
from jupyter_tfwatch.diagnose.words import size
from jupyter_tfwatch.record.schema import VERSION, Gap, HookError

Check = tuple[str | None, str | None]  # ruled out, or not checked

_COMFORTABLE = 0.8
_FRESH_S = 10.0
_ROOM_ON_DISK_BYTES = 256 * words.MIB


def checks(facts: Facts, cause: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What is ruled out, and what was not checked."""
    if facts.is_log:
        return (), ("memory, threads and the GPU (a log holds no measurements)",)
    found = [*_resources(facts, cause), *_gpu(facts, cause), *_blind_spots(facts, cause)]
    return tuple(yes for yes, _ in found if yes), tuple(no for _, no in found if no)


def _resources(facts: Facts, cause: str) -> Iterator[Check]:
    sample, survey, limits = facts.sample, facts.survey, facts.limits
    if sample is None or facts.end.t - sample.t > _FRESH_S:
        yield None, "memory, threads, files and disk (no recent measurement)"
        return
    if cause != "out-of-memory" and sample.limit_bytes:
        yield _ram(facts, f"{size(sample.used_bytes)} of {size(sample.limit_bytes)}")
    bound = threads.tightest(facts)
    if bound is None:
        yield None, "the limit on threads"
    elif cause != "thread-limit" and bound.fullness < _COMFORTABLE:
        yield f"threads ({sample.threads:,} of about {bound.threads:,})", None
    if survey is None:
        return
    if survey.files is None or not limits.open_files:
        yield None, "the limit on open files"
    elif cause != "file-limit" and survey.files < _COMFORTABLE * limits.open_files:
        yield f"open files ({survey.files:,} of {limits.open_files:,})", None
    if cause != "disk-full" and (survey.disk_free_bytes or 0) > _ROOM_ON_DISK_BYTES:
        yield f"disk ({size(survey.disk_free_bytes or 0)} free in the working folder)", None
    shm_used, shm_total = survey.shm_used_bytes, survey.shm_total_bytes
    suspect = cause in ("bus-error", "worker-lost") and shm_total and shm_used is not None
    if suspect and (shm_used or 0) < _COMFORTABLE * (shm_total or 0):
        yield f"/dev/shm ({size(shm_used or 0)} of {size(shm_total or 0)})", None


def _ram(facts: Facts, amount: str) -> Check:
    killed = facts.signal == "SIGKILL"
    if killed and facts.end.oom_counter_rose is False:
        return f"RAM ({amount}, and the system's out-of-memory killer did not act)", None
    unexplained = facts.signal is None and facts.end.code is None and not facts.failure
    if (killed or unexplained) and not facts.live:
        return None, f"a sudden rise in RAM after the last sample ({amount})"
    child_starved = facts.samples[0].oom_kills != facts.samples[-1].oom_kills
    if memory.fullness(facts) < _COMFORTABLE and not (child_starved and facts.failure):
        return f"RAM on this machine ({amount})", None
    return None, None


def _gpu(facts: Facts, cause: str) -> Iterator[Check]:
    devices, reading = gpu.devices(facts), gpu.last_reading(facts)
    if not devices:
        why = (
            (reading.problem or "the NVIDIA driver stopped answering") if reading else "no reading"
        )
        yield None, f"the GPU ({why})"
    elif cause != "gpu-out-of-memory":
        amounts = [gpu.usage(each) for each in devices]
        if not all(amounts):
            yield None, "GPU memory (the driver does not report it)"
        elif all((each.used_bytes or 0) < 0.7 * (each.total_bytes or 0) for each in devices):
            yield f"GPU memory ({', '.join(filter(None, amounts))})", None
        else:
            listed = ", ".join(filter(None, amounts))
            yield (
                None,
                f"GPU memory ({listed}, which proves nothing: frameworks reserve most of it)",
            )


def _blind_spots(facts: Facts, cause: str) -> Iterator[Check]:
    header, record = facts.header, facts.record
    if not header.python:
        yield None, "the line and the variables (tfwatch was not loaded in the process)"
    elif not header.native_handler and cause in ("segfault", "abort", "bus-error", "killed"):
        yield None, "the native library or sender (tfwatch's native handler was not in place)"
    elif facts.signal == "SIGSEGV" and facts.end.fault is None:
        yield None, "the native library (no handler could run, as when a thread's stack overflows)"
    if not header.keeps_stderr:
        yield None, "what native code printed"
    for gap in record.all(Gap)[-3:]:
        length = words.duration(gap.until - gap.t)
        yield None, f"a gap of {length} from {words.clock(gap.t)}, when the watcher was not running"
    if record.damaged_lines:
        yield None, f"{words.count(record.damaged_lines, 'unreadable line')} of the record"
    if header.version > VERSION:
        yield None, f"what a newer tfwatch added to this record (format {header.version}): upgrade"
    if error := record.last(HookError):
        yield (
            None,
            f"part of the run, after an error in tfwatch itself ({error.where}: {error.error})",
        )
