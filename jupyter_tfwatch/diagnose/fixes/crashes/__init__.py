"""What to do after a crash in native code."""

import dataclasses
from collections.abc import Iterator

from jupyter_tfwatch.diagnose.evidence import importing
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.diagnose.fixes import printed_lines
from jupyter_tfwatch.diagnose.fixes.crashes import messages, releases, table
from jupyter_tfwatch.diagnose.fixes.crashes.crash import Crash
from jupyter_tfwatch.diagnose.model import Advice, Finding, Reason, Remedy
from jupyter_tfwatch.diagnose.rules.crashes import INTERPRETER, culprit_name
from jupyter_tfwatch.diagnose.signatures import TABLE


def advise(facts: Facts, finding: Finding) -> Advice | None:
    crash = Crash(facts, finding.cause)
    row, answer = table.answer_for(crash) or (None, None)
    says_little = row in (None, messages.LAST_WORDS) or (answer and answer.is_circumstantial)
    if says_little and (known := _for_its_signature(facts, finding)):
        return known
    if row and answer:
        reason = Reason(row.id, answer.why, answer.is_measured) if answer.why else None
        return Advice(answer.fixes, grounds=answer.evidence, clause=answer.clause, reason=reason)
    match finding.id:
        case "native-crash" if finding.cause in ("segfault", "abort"):
            return Advice(tuple(_fixes(crash)), clause=_clause(crash))
        case "os-abort":
            return Advice(("Remove the call, or raise an exception instead.",))
        case "abort-unheard":
            fix = (
                "Read what it printed just before the end. To have that explained, run it again "
                "with stderr in a file or a pipe: `2>&1 | tee log`."
            )
            return Advice((fix,))
        case "command-segfault":
            fix = "If what crashed is a Python script, `tfwatch run SCRIPT` will show the line."
            return Advice((fix,), adds_to_usual_fixes=True)
    return None


def _for_its_signature(facts: Facts, finding: Finding) -> Advice | None:
    """Words with a fix of their own say more than the crash that followed them."""
    hit = facts.said(finding.cause) if finding.cause in messages.LAST_WORDS.causes else None
    if hit is None:
        return None
    return printed_lines.advise(facts, dataclasses.replace(finding, id=TABLE[hit.signature].id))


def _caller(crash: Crash) -> str | None:
    """The package that the user's line called, where the crash came in another."""
    name, native = importing.package_called(crash.facts), crash.native
    if name and native and native.package and native.package != name:
        return releases.named(crash.facts, name)
    return None


def _clause(crash: Crash) -> str | None:
    """Either of the two may be at fault, so neither is blamed."""
    if crash.cause == "segfault" and (caller := _caller(crash)):
        return f"it crashed in {culprit_name(crash.native)}, called by {caller} from this line"
    return None


def _fixes(crash: Crash) -> Iterator[Remedy | str]:
    facts, native = crash.facts, crash.native
    if facts.end.sent_by_itself:
        yield f"This line sends {facts.signal} itself: remove it, or raise an exception instead."
        return
    if facts.while_exiting and facts.location is None:
        yield (
            "Close files and pools, and stop background threads, before the last line. "
            "Check that the results were saved in full."
        )
    if native is None or native.library is None or native.library.startswith("_ctypes"):
        return
    yield from releases.of_the_called(crash)
    if caller := _caller(crash):
        yield (
            f"This may be a bug in {caller} or in {culprit_name(native)}, or input that they do "
            "not check. Try the line on a small input that you know is sound. If that crashes "
            f"too, send this report to the authors of {caller}."
        )
    elif native.package:
        yield (
            f"This may be a bug in {culprit_name(native)}, or input that it does not check. Try "
            "the line on a small input that you know is sound. If that crashes too, send its "
            "authors this report."
        )
    elif not INTERPRETER.match(native.library):
        yield f"Send this report to the authors of {native.library}, or rebuild it if it is yours."
