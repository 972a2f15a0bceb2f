"""Weigh every rule's findings, and put the verdict together."""

from collections.abc import Iterable, Iterator

from jupyter_tfwatch.diagnose import fixes, thresholds, words
from jupyter_tfwatch.diagnose.causes import headline
from jupyter_tfwatch.diagnose.evidence import editors, history, incidents, training
from jupyter_tfwatch.diagnose.evidence.exit_codes import SIGNAL_WORDS
from jupyter_tfwatch.diagnose.evidence.expression import Expression
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.diagnose.fixes import unexplained
from jupyter_tfwatch.diagnose.fixes.crashes import experiments
from jupyter_tfwatch.diagnose.model import Finding, Place, Remedy, Verdict, Weight
from jupyter_tfwatch.diagnose.rules import (
    crashes,
    deadlocks,
    displays,
    exclusions,
    gpu_state,
    lost_status,
    memory,
    printed_lines,
    ranks,
    running,
    scheduler,
    server_endings,
    stops,
    storage,
    threads,
    windows_exits,
    workers,
)
from jupyter_tfwatch.diagnose.signatures import TABLE
from jupyter_tfwatch.record.schema import ChildExit

# Those that measure come before those that only read a signal or a printed line.
RULES = (
    server_endings,
    memory,
    crashes,
    displays,
    threads,
    storage,
    gpu_state,
    workers,
    deadlocks,
    scheduler,
    stops,
    printed_lines,
    lost_status,
    windows_exits,
)


def _score(findings: list[Finding]) -> float:
    best, *rest = (each.strength for each in findings)
    return best + min(thresholds.MOST_SUPPORT, thresholds.SUPPORT_SHARE * sum(rest))


def weigh(facts: Facts) -> list[list[Finding]]:
    """The findings of each possible cause, strongest cause and strongest finding first.

    Of two that are equally strong, the one from the earlier rule goes first.
    """
    by_cause: dict[str, list[Finding]] = {}
    found = [finding for rule in RULES for finding in rule.find(facts)]
    for finding in sorted(found, key=lambda each: -each.strength):
        by_cause.setdefault(finding.cause, []).append(finding)
    credible = [group for group in by_cause.values() if group[0].weight >= Weight.GENERIC]
    return sorted(credible, key=_score, reverse=True)


def is_incident(facts: Facts) -> bool:
    if facts.live or not incidents.is_incident(facts.record, facts.end):
        return False
    if facts.signal == "SIGINT" or (facts.closing and facts.closing.reason == "interrupted"):
        return scheduler.explains(facts) and any(g[0].cause != "killed" for g in weigh(facts)[:1])
    if editors.may_have_ended_it(facts):  # unless there is a better explanation
        return any(group[0].cause not in ("killed", "unknown") for group in weigh(facts))
    # A command that fails with a status of its own has had an ordinary error.
    ordinary = facts.header.kind == "command" and facts.end.code is not None
    return not ordinary or bool(weigh(facts))


def _unique(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))


def _remedies(items: Iterable[Remedy | str]) -> tuple[Remedy, ...]:
    return tuple(dict.fromkeys(Remedy(each) if isinstance(each, str) else each for each in items))


def diagnose(facts: Facts) -> Verdict:
    ranked = weigh(facts)
    best = ranked[0] if ranked else [running.finding(facts) if facts.live else _unknown(facts)]
    cause = best[0].cause
    is_close = len(ranked) > 1 and _score(best) - _score(ranked[1]) < thresholds.CLOSE_RIVAL
    rival = ranked[1] if is_close else []
    confirmed = any(each.confirmed for each in best) and not rival
    given = [fixes.on(facts, each) for each in best]
    told = list(map(fixes.retold, best, given))
    rival = [fixes.retold(each, fixes.on(facts, each)) for each in rival[:1]]
    native = crashes.native_of(facts)
    last_saved = training.last_checkpoint(facts)
    saved, resume = training.checkpoint(facts)
    repeated, repeat_fixes = history.repeats(facts, cause)
    in_vain, failed = history.failed_fixes(facts, cause)
    changed, change_fixes = history.changes(facts, cause, native)
    doubts = [
        *(f"Also possible: {each.headline}. {' '.join(each.evidence)}".strip() for each in rival),
        *_how_sure_is_the_line(facts),
    ]
    evidence = [
        *in_vain,
        *(line for each in told for line in each.evidence),
        *crashes.describe(facts, native),
        *_how_it_ended(facts),
        *doubts,
        *training.evidence(facts, cause),
        *saved,
        *repeated,
        *changed,
    ]
    key_evidence = [*in_vain, *_survival(facts), *doubts, *exclusions.flaws(facts)]
    key_evidence += saved if last_saved else ()
    own_fixes = fixes.gathered(cause, given, facts.header.platform)
    # No code of the user's was running, so there is no line to find and no resource to suspect.
    ran_no_code = cause in ("startup-failure", "idle-culled") and not facts.is_log
    ruled_out, not_checked = ((), ()) if ran_no_code else exclusions.checks(facts, cause)
    next_time = () if ran_no_code else unexplained.load_it(facts)
    remedies = _remedies([*change_fixes, *repeat_fixes, *own_fixes, *resume, *next_time])
    seen_running = None if facts.around_the_sleep else facts.location
    expression = Expression(facts, seen_running or Place())
    verdict = Verdict(
        cause=cause,
        confidence="unknown" if cause == "unknown" else "confirmed" if confirmed else "likely",
        headline=told[0].headline,
        t=facts.end.t,
        fatal=not facts.live and (facts.failure is None or facts.failure.fatal),
        code=facts.end.code,
        signal=facts.signal,
        location=facts.location,
        running=facts.running,
        stack=facts.stack,
        progress=facts.progress,
        checkpoint=last_saved.path if last_saved else None,
        native=native,
        variables=facts.variables,
        holders=facts.holders,
        gpu_holders=facts.gpu_holders,
        unexplained_bytes=facts.unexplained_bytes,
        warnings=facts.warnings,
        evidence=_unique(evidence),
        key_evidence=_unique(key_evidence),
        ruled_out=ruled_out,
        not_checked=not_checked,
        remedies=history.moved_on(remedies, failed),
        expression=expression.text,
        operands=expression.described(),
        work_bytes=max(each.work_bytes for each in given),
        reason=next((each.reason for each in given if each.reason), None),
    )
    verdict = experiments.applied_to(verdict, facts)
    return ranks.verdict_in_job(verdict, facts.header.id, facts.context.job)


def _survival(facts: Facts) -> Iterator[str]:
    if facts.failure and not facts.failure.fatal:
        yield (
            f"{facts.subject.capitalize()} survived this, and kept its variables at the time. "
            "This report describes that moment."
        )


def _how_it_ended(facts: Facts) -> Iterator[str]:
    end = facts.end
    for hit in facts.hits:
        if TABLE[hit.signature].signal == facts.signal and facts.signal:
            yield printed_lines.quoted(facts, hit)
    if facts.is_log and facts.record.parent_exit and facts.record.parent_exit.message:
        yield facts.record.parent_exit.message
    if end.meaning:
        yield end.meaning.explanation
    if survival := list(_survival(facts)):
        yield from survival
    elif facts.on_windows and end.meaning:
        return  # there was no signal: the rules only know the crash by that name
    elif facts.signal in SIGNAL_WORDS:
        yield f"It was ended by {facts.signal} ({SIGNAL_WORDS[facts.signal]})."
    elif facts.signal and facts.signal.startswith("SIG"):
        yield f"It was ended by {facts.signal}."
    elif end.code is not None and not end.meaning:
        yield f"It exited with status {end.code}."
    if end.meaning and facts.signal == "SIGSEGV":
        yield "That is a crash, not a lack of memory, which would show as SIGKILL (137 or 247)."
    for child in facts.record.all(ChildExit):
        if child.t == end.t:
            yield f"Its child {child.name} (pid {child.pid}) was ended by {child.signal}."
    if not end.witnessed and not facts.live and not facts.is_log:
        yield "The record just stops: the watcher went at the same time, so nobody saw the end."
    if facts.context.rebooted and not end.witnessed:
        yield "The machine has been restarted since."


def _how_sure_is_the_line(facts: Facts) -> Iterator[str]:
    if facts.header.kind == "outside" and facts.cell:
        yield (
            "The cell is the oldest one that JupyterLab had sent and had no answer to. If others "
            "were queued, it may have been one of them: a dying kernel can lose its last answers."
        )
    if not facts.header.python or facts.live:
        return
    stack = facts.sampled_stack
    if facts.closing and facts.closing.reason == "exec":
        yield "The code had handed its process over to another program, with os.exec."
    elif facts.while_exiting:
        yield "The code had already ended, and Python was shutting down."
    elif facts.location is None:
        yield "No cell was running." if facts.header.kind != "script" else "The line is not known."
    elif facts.location.line is None:
        yield "The end came before the running line could be sampled."
    elif not facts.stack_is_exact and not (stack and stack.frames):
        yield "The end came too fast to sample: it was in the statement that starts at this line."
    elif not facts.stack_is_exact and stack:
        if facts.around_the_sleep:
            yield "The code was last seen in a sleep, so the line shown is the code around that."
        seen_at = stack.seen_at or (facts.sample.t if facts.sample else stack.t)
        age_s = facts.end.t - seen_at
        if stack.seen_at or age_s > thresholds.FRESH_STACK_S or facts.signal != "SIGKILL":
            yield f"The line is from a sample taken {words.duration(age_s)} before the end."


def _unknown(facts: Facts) -> Finding:
    evidence = []
    if facts.is_log:
        found, clause = "silent-log", "nothing here shows what ended the program"
        if facts.end.code == 138:
            evidence.append("papermill exits with 138 for a dead kernel, whatever the cause.")
    elif not facts.end.witnessed:
        found, clause = "vanished", f"{facts.subject} and its watcher vanished together"
    else:
        found, clause = "silent-record", f"{facts.subject} ended, and the record does not show why"
    text = headline("unknown", clause)
    return Finding("unknown", Weight.NONE, text, evidence=tuple(evidence), id=found)
