"""A scheduler's ways of ending a job: its time limit, a cancel, a preemption."""

from collections.abc import Iterator

from jupyter_tfwatch.diagnose import words
from jupyter_tfwatch.diagnose.causes import headline
from jupyter_tfwatch.diagnose.facts import Facts
from jupyter_tfwatch.diagnose.model import DECISIVE, GENERIC, PROOF, SPECIFIC, Finding

NAMES = {"slurm": "Slurm", "pbs": "PBS", "lsf": "LSF", "kubernetes": "Kubernetes"}
_MORE_TIME = {
    "slurm": "Ask Slurm for more time, for example `--time={hours}:{minutes:02}:00`.",
    "pbs": "Ask PBS for more time, for example `-l walltime={hours}:{minutes:02}:00`.",
    "lsf": "Ask LSF for more time, for example `-W {hours}:{minutes:02}`.",
}
_STOP_SIGNALS = (None, "SIGTERM", "SIGKILL", "SIGUSR1", "SIGUSR2", "SIGXCPU")
_DAEMONS = ("slurmstepd", "pbs_mom", "sbatchd", "res")
# Schedulers look at the clock now and then, and allow a while between SIGTERM and SIGKILL.
_EARLY_S, _LATE_S = 5.0, 300.0


def find(facts: Facts) -> Iterator[Finding]:
    job, fault = facts.job, facts.end.fault
    name = NAMES.get(job.scheduler)
    if not name or facts.live or facts.failure or facts.signal not in _STOP_SIGNALS:
        return
    if facts.end.code is not None and not facts.signal:
        return
    state = f"{name} gave job {job.id} the state {job.state}."
    watcher = facts.record.watcher_exit
    by_daemon = bool(fault and fault.sender_name in _DAEMONS)
    whole_job = by_daemon or bool(watcher and watcher.watcher_signal)
    on_time = job.ends_at is not None and -_EARLY_S < facts.end.t - job.ends_at < _LATE_S
    if job.state == "TIMEOUT" or facts.said("time-limit") or on_time:
        told = job.state == "TIMEOUT" or bool(facts.said("time-limit"))
        evidence = [state] * (job.state == "TIMEOUT")
        if on_time:
            evidence.append(f"The job's time ran out at {words.clock(job.ends_at or 0)}.")
        limit = f"{words.duration(job.time_limit_s)} " if job.time_limit_s else ""
        clause = f"{name} stopped job {job.id} at its {limit}time limit"
        weight = PROOF + 1 if told else DECISIVE if whole_job else SPECIFIC
        yield Finding(
            "time-limit",
            weight,
            headline("time-limit", clause),
            told or whole_job,
            tuple(evidence),
            _more_time(facts),
        )
    elif job.state in ("PREEMPTED", "REQUEUED", "NODE_FAIL"):
        clause = f"{name} took the machine back from job {job.id}"
        yield Finding("preempted", PROOF, headline("preempted", clause), True, (state,))
    elif (
        job.scheduler == "kubernetes" and facts.signal == "SIGTERM" and not (fault and fault.sender)
    ):
        fix = f"`kubectl describe pod {job.id}` says whether it was evicted, preempted or deleted."
        clause = f"pod {job.id} was told to stop"
        yield Finding("killed", GENERIC + 1, headline("killed", clause), False, fixes=(fix,))
    elif whole_job and job.scheduler != "kubernetes" and not facts.said("killed"):
        early = " before its time limit" if job.ends_at else ""
        fix = "The scheduler's accounting tells a cancel from a preemption"
        fix += f": `sacct -j {job.id} -o State%30`." if job.scheduler == "slurm" else "."
        clause = f"{name} stopped job {job.id}{early}"
        yield Finding("killed", GENERIC + 1, headline("killed", clause), by_daemon, fixes=(fix,))


def _more_time(facts: Facts) -> tuple[str, ...]:
    job, progress = facts.job, facts.progress
    if job.scheduler not in _MORE_TIME or not job.time_limit_s:
        return ()
    factor = 2.0
    if progress and progress.epoch and progress.epochs:
        factor = max(1.1, 1.1 * progress.epochs / max(0.5, progress.epoch - 1))
    hours, minutes = divmod(int(job.time_limit_s * factor / 60 + 0.99), 60)
    more = _MORE_TIME[job.scheduler].format(hours=hours, minutes=minutes)
    return more, "Or save checkpoints, and continue in a new job."
