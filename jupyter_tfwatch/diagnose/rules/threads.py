"""Running out of threads: which limit bound, and what kept starting them."""

import ast
from collections.abc import Iterator

from jupyter_tfwatch.diagnose import thresholds, words
from jupyter_tfwatch.diagnose.causes import headline
from jupyter_tfwatch.diagnose.evidence import guarding, shortage
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.diagnose.model import Finding, Hit, Place, Weight
from jupyter_tfwatch.diagnose.rules import printed_lines
from jupyter_tfwatch.diagnose.source import syntax
from jupyter_tfwatch.record import derived
from jupyter_tfwatch.record.derived import Bound
from jupyter_tfwatch.record.schema import Bucket, StackGroup, Threads
from jupyter_tfwatch.record.value import Value

CAUSE = "thread-limit"
_STACK_MIB = 8  # of address space, for each thread


class Origin(Value):
    """The stack that many threads shared."""

    group: StackGroup
    threads_read: int
    culprit: Place | None
    in_generator: bool  # they were reading datasets made by from_generator
    feeds_itself: str | None  # the function that builds a dataset from itself


def find(facts: Facts) -> Iterator[Finding]:
    sample, bound = facts.sample, facts.thread_bound
    if sample is None or facts.live:
        return
    peak = max(each.threads for each in (sample, *facts.samples[-thresholds.THREAD_PEAK_SAMPLES :]))
    if refusal := guarding.refused_thread(facts):
        if shortage.fullness(facts) < thresholds.NEAR:  # otherwise it is the memory rule's
            yield _refused_under_the_guard(facts, refusal, peak)
        return
    guarded = bool(facts.failure and facts.failure.guarded)
    near = thresholds.NEAR_UNDER_THE_GUARD if guarded else thresholds.NEAR
    reached = bound if bound and bound.fullness >= near else None
    said = facts.said(CAUSE)
    crashed_at_it = (
        facts.signal in ("SIGABRT", "SIGSEGV")
        and reached is not None
        and reached.fullness >= thresholds.USED_UP
        and peak * (_STACK_MIB if reached.unit == "MiB" else 1)
        > thresholds.THREADS_SHARE * reached.used
    )
    if not said and not crashed_at_it:
        return
    clause = f"{facts.subject} had {peak:,} threads, and the system refused another"
    if reached:
        verb = "was stopped near" if guarded else "hit"
        clause = f"{facts.subject} started {peak:,} threads and {verb} {reached.name}"
    clause += printed_lines.WAS_CAUGHT if facts.failure and facts.failure.was_caught else ""
    yield Finding(
        CAUSE,
        Weight.ATTESTED if said else Weight.SPECIFIC,
        headline(CAUSE, clause),
        confirmed=bool(said),
        evidence=(*_growth(facts, peak), *_limit(facts, reached), *_describe(origin(facts))),
        id="threads-ran-out",
    )


def _refused_under_the_guard(facts: Facts, refusal: Hit, peak: int) -> Finding:
    clause = "a library could not start another, probably because tfwatch's guard refused it"
    evidence = (
        printed_lines.quoted(facts, refusal),
        guarding.WHY,
        *_growth(facts, peak),
        *_limit(facts, None),
    )
    return Finding(
        CAUSE, Weight.DECISIVE, headline(CAUSE, clause), evidence=evidence, id="guarded-threads"
    )


def _growth(facts: Facts, peak: int) -> Iterator[str]:
    points = sorted(
        [(each.until, each.threads) for each in facts.record.all(Bucket)]
        + [(each.t, each.threads) for each in facts.samples]
    )
    points = [
        point for point in points if point[0] >= (facts.cell.t if facts.cell else 0)
    ] or points
    fewest = min(count for _, count in points)
    since = max(t for t, count in points if count <= fewest + thresholds.LEVEL_THREADS)
    if peak >= thresholds.THREAD_RISE_TIMES * fewest:
        yield f"Threads rose from {fewest:,} to {peak:,} in {words.duration(facts.end.t - since)}."


def _limit(facts: Facts, reached: Bound | None) -> Iterator[str]:
    if reached is None:
        yield "No limit that tfwatch can read was near; a user's limit counts all their processes."
        return
    why = (
        f" Each thread takes about {derived.MAPS_PER_THREAD} maps."
        if reached.unit == "maps"
        else ""
    )
    yield f"It used {reached.used:,} of {reached.limit:,} {reached.unit} under {reached.name}.{why}"
    allowed = facts.limits.user_tasks
    if reached.limit != allowed and allowed and allowed > reached.threads:
        yield f"ulimit -u ({allowed:,}) was not the limit that bound."


def _users(facts: Facts, group: StackGroup) -> Place | None:
    return next((each for each in facts.places.of(group.frames) if each.users), None)


def origin(facts: Facts) -> Origin | None:
    census = facts.record.last(Threads)
    if (
        census is None
        or not census.groups
        or census.groups[0].count < thresholds.FEWEST_ALIKE_THREADS
    ):
        return None
    group = census.groups[0]
    # Only the watcher sees threads arrive, and the last census may be the process's own.
    newcomers = next((c.newcomers for c in facts.record.all(Threads)[::-1] if c.newcomers), ())
    culprit = next(filter(None, (_users(facts, each) for each in (group, *newcomers))), None)
    in_generator = any(each.function == "generator_py_func" for each in group.frames)
    feeds_itself = _function_that_feeds_itself(facts, culprit) if in_generator else None
    return Origin(group, census.read, culprit, in_generator, feeds_itself)


def _describe(found: Origin | None) -> Iterator[str]:
    if found is None:
        return
    group, culprit = found.group, found.culprit
    calls = " < ".join(each.function for each in group.frames[:6])
    share = f"{group.count:,} of {found.threads_read:,}"
    yield f"{share} Python threads read had the same stack: {calls}."
    if culprit:
        yield f"New threads were running your code: {words.place(culprit)}: {culprit.source}"
    if name := found.feeds_itself:
        yield f"{name}() builds a dataset, and is itself what from_generator was given."


def _function_that_feeds_itself(facts: Facts, culprit: Place | None) -> str | None:
    """One that the threads, or the fatal line, ran."""
    code = facts.code
    bodies = [(culprit.function, code.at(culprit))] if culprit else []
    running = [
        node
        for place in (culprit, *facts.stack)
        if place and place.users
        for node in code.at(place)
    ]
    for node in code.behind(running):
        if isinstance(node, ast.FunctionDef):
            bodies.append((node.name, list(ast.walk(node))))
    for name, body in bodies:
        for call in syntax.calls(body, "from_generator"):
            given = syntax.first_argument(call, "generator")
            if isinstance(given, ast.Lambda) and isinstance(given.body, ast.Call):
                given = given.body.func
            if given and syntax.last_name(given) == name:
                return name
    return None
