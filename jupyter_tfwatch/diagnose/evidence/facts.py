"""A record, arranged for the rules to ask questions of."""

import dataclasses
import itertools
import re
from functools import cached_property

from jupyter_tfwatch.diagnose import signatures, thresholds, words
from jupyter_tfwatch.diagnose.causes import CAUSES
from jupyter_tfwatch.diagnose.evidence import (
    delegated_work,
    ending,
    guard_signal,
    holders,
    places,
    program_warnings,
    sleeping,
    windows_endings,
)
from jupyter_tfwatch.diagnose.evidence.exit_codes import CRASHES
from jupyter_tfwatch.diagnose.model import Context, Held, Hit, Place, RecentWarning
from jupyter_tfwatch.diagnose.signatures import TABLE, Role
from jupyter_tfwatch.diagnose.source.program import Program
from jupyter_tfwatch.record import derived, ownership, secrets
from jupyter_tfwatch.record.dumps import WorkerCrash
from jupyter_tfwatch.record.holdings import Call, Holdings
from jupyter_tfwatch.record.live import Activity
from jupyter_tfwatch.record.reader import Record
from jupyter_tfwatch.record.schema import (
    Alert,
    Bucket,
    Capture,
    Cell,
    Closing,
    Epoch,
    Failure,
    Fit,
    Frame,
    Job,
    Limits,
    Progress,
    Sample,
    Stack,
    Statement,
    Survey,
    Variable,
)
from jupyter_tfwatch.record.series import bucket_of

_SUBJECTS = {"kernel": "kernel", "outside": "kernel", "terminal": "IPython session"}
_SUBJECTS |= {"script": "script", "command": "command"}
_TRACE_HEADING = re.compile(r"stack ?trace|backtrace", re.IGNORECASE)


class Facts:
    def __init__(self, record: Record, context: Context) -> None:
        self.record, self.context, self.header = record, context, record.header
        self.subject = "the " + _SUBJECTS.get(self.header.kind, "program")
        self.on_windows = windows_endings.applies(record)
        self.is_log = self.header.kind == "log"
        self.live = context.live_at is not None
        self.end = ending.ending_of(record)
        if context.live_at is not None:
            self.end = ending.Ending(context.live_at, witnessed=False)
        self.signal = self.end.signal
        self.failure = failure = record.last(Failure)
        self.closing = record.last(Closing)
        # Python had begun its exit handlers, so the program's own code had ended.
        self.while_exiting = bool(self.signal and self.closing and self.closing.reason == "exit")
        # The server records its stop apart from the kernel's own run, which may have been watched.
        self.is_a_server_stop = bool(self.closing and self.closing.reason == "server-stopped")
        self._was_replaced = bool(self.closing and self.closing.reason == "exec")
        self.cell = ending.running_cell(record)
        self.places = places.Places(record, self.cell)
        self.samples = record.all(Sample) + ([failure.sample] if failure and failure.sample else [])
        if self.header.kind == "command" and not self.live:
            self.samples = _until_the_fall(self.samples, self.end.t)
        self.sample = self.samples[-1] if self.samples else None
        self.survey = (failure and failure.survey) or record.last(Survey)
        self.limits = (failure and failure.limits) or record.last(Limits) or Limits()
        # The scheduler's own answers know the limits; the process's variables know its rank.
        known = [self.header.job, *record.all(Job), record.parent_exit and record.parent_exit.job]
        fields = {
            k: v for job in filter(None, known) for k, v in vars(job).items() if v not in ("", None)
        }
        self.job = Job(**fields)

    @cached_property
    def timeline(self) -> list[Bucket]:
        """The whole run: coarse, and then sample by sample."""
        fine = [bucket_of(each) for each in self.samples]
        first = fine[0].t if fine else float("inf")
        return [each for each in self.record.all(Bucket) if each.until < first] + fine

    @cached_property
    def progress(self) -> Progress | None:
        # A failure notes the step exactly. The watcher may not yet have seen a fit end.
        latest = self.failure.progress if self.failure else self.record.last(Progress)
        stale = latest and self.header.python and (not self.cell or latest.t < self.cell.t)
        if not latest or not latest.phase or stale:
            return None
        return None if latest.epoch and self._has_left_its_own_loop() else latest

    def _has_left_its_own_loop(self) -> bool:
        """A training loop that the user wrote has no call that marks its end."""
        fit, line = self.record.last(Fit), self.running.line if self.running else None
        if not (fit and fit.last_line and line and self.cell):
            return False
        ends = self.places.of((Frame(self.cell.file, fit.last_line, "<module>"),))
        return fit.t >= self.cell.t and any(line > (each.line or line) for each in ends)

    @cached_property
    def activity(self) -> Activity | None:
        latest = self.record.last(Activity)
        return latest if latest and self.cell and latest.t >= self.cell.t else None

    @cached_property
    def sampled_stack(self) -> Stack | None:
        stack = self.record.last(Stack)
        # A stack from before the running cell began says nothing about this one.
        if not stack or (self.cell and stack.t < self.cell.t):
            return None
        if self.while_exiting and self.closing and stack.t < self.closing.t:
            return None
        if self._was_replaced:
            return None
        if self._statement and _is_in_the_shell(stack) and not self.places.has_users(stack.frames):
            return None
        statement = self.record.last(Statement)
        if statement and self.cell and stack.frames:
            top = stack.frames[-1]
            is_top = top.file == self.cell.file and top.function.startswith("<")
            if is_top and not statement.first_line <= top.line <= statement.last_line:
                return None  # nor does one from an earlier statement of the cell
        return stack

    @cached_property
    def _statement(self) -> tuple[Frame, ...]:
        statement = self.record.last(Statement)
        line = statement.first_line if statement else 0
        if self.live and self.activity:
            line = self.activity.statement_line
        if not line or not self.cell or self._was_replaced:
            return ()
        if self.cell.source.lstrip().startswith("%%time"):
            return ()
        return (Frame(self.cell.file, line, "<module>"),)

    @cached_property
    def _exact_frames(self) -> tuple[Frame, ...] | None:
        """Frames taken at the very moment, best witness first."""
        if self.failure:
            return (self.crashed_worker.frames if self.crashed_worker else ()) + self.failure.frames
        if self.end.sent_by_itself:
            return self.end.sent_by_itself.frames
        reason = self.closing.reason if self.closing else None
        left_there = reason == "os._exit" and not self.signal
        if self.closing and (left_there or reason in ("interrupted", "exit()")):
            return self.closing.frames
        candidates: list[tuple[Frame, ...]] = []
        capture = self.record.last(Capture) if self.end.fault else None
        dump = self.end.dump
        if capture and self.signal in (*CRASHES, None):
            started_by = None if capture.in_cell_thread or not self.cell else capture.cell_thread
            candidates.append(delegated_work.joined(capture.faulting, started_by))
        if dump:
            candidates.append(dump.current)
        if capture and (self.cell or not self.header.python):
            candidates.append(capture.cell_thread)
        candidates += dump.others[::-1] if dump else []
        found = next(filter(self.places.has_users, candidates), None)
        if not found and capture and capture.in_cell_thread and self.header.kind == "script":
            # A whole stack with none of the user's code, as in a library's exit handler.
            return capture.faulting if 0 < len(capture.faulting) < thresholds.UNCUT_FRAMES else None
        return found

    @property
    def workers_lost_since(self) -> float:
        """An earlier death of a child is not what a pool complains of."""
        return max(self.end.t - thresholds.CHILD_DIED_WITHIN_S, self.cell.t if self.cell else 0)

    @cached_property
    def crashed_worker(self) -> WorkerCrash | None:
        """The forked worker whose loss a pool has raised an error for."""
        said = self.said("worker-lost") if self.failure else None
        if said is None or TABLE[said.signature].id != "pool-worker":
            return None
        return delegated_work.crashed_worker(self.record, self.workers_lost_since)

    @cached_property
    def crashed_thread(self) -> tuple[Place, ...]:
        """Its own frames, whether or not any is the user's. Empty for a thread of native code."""
        capture, dump = self.record.last(Capture), self.end.dump
        return self.places.of(capture.faulting if capture else dump.current if dump else ())

    @property
    def stack_is_exact(self) -> bool:
        return self._exact_frames is not None

    @cached_property
    def stack(self) -> tuple[Place, ...]:
        seen = self.sampled_stack
        sampled = delegated_work.joined(seen.frames, seen.started_by) if seen else ()
        return self.places.of(self._exact_frames or sampled or self._statement)

    @cached_property
    def running(self) -> Place | None:
        """The running cell, and the line of it that led to the rest of the stack."""
        if self.cell is None or self.cell.is_script:
            return None
        count = self.cell.execution_count
        moved = self._feeder or self.around_the_sleep
        stack = (moved, *self.stack) if moved else self.stack
        own = [each for each in stack if not each.file and each.execution_count == count]
        tops = [each for each in own if (each.function or "").startswith(("<module", "<cell line"))]
        code = [n for n, text in enumerate(self.cell.source.split("\n"), 1) if text.strip()]
        only_line = code[0] if len(code) == 1 and not self.header.python else None
        return (tops or own or [places.of_cell(self.cell, only_line)])[0]

    @cached_property
    def _feeder(self) -> Place | None:
        """Where the guard interrupted an innocent line, the one that allocated."""
        alert = self.record.last(Alert)
        if not (alert and alert.interrupted and self.cell and alert.t >= self.cell.t):
            return None
        interrupted = next((each for each in self.stack if each.users), None)
        return guard_signal.line_that_allocated(
            self.record, self.code, self.holders, interrupted, alert.t
        )

    @cached_property
    def around_the_sleep(self) -> Place | None:
        """What to name where the last sample before an OOM kill fell on a sleep."""
        was_killed = self.signal == "SIGKILL" and self.end.oom_counter_rose
        if self.stack_is_exact or not was_killed or self._feeder:
            return None
        return sleeping.around_the_sleep(self.code, self.stack)

    @cached_property
    def location(self) -> Place | None:
        innermost = next((each for each in self.stack if each.users), self.running)
        found = self._feeder or self.around_the_sleep or innermost
        if found and found.file and self.running:
            running = self.running
            return dataclasses.replace(
                found, execution_count=running.execution_count, cell_id=running.cell_id
            )
        return found

    @cached_property
    def _holdings(self) -> Holdings | None:
        found = holders.at_the_end(self.record, self.cell)
        if not (found and found.live and found.rss_bytes):
            return found
        # The watcher's hurried estimates are cut down to this, and Python itself takes a part.
        python_bytes = thresholds.BARE_KERNEL_BYTES if self.header.kind == "kernel" else 0
        return dataclasses.replace(found, rss_bytes=max(1, found.rss_bytes - python_bytes))

    @cached_property
    def holders(self) -> tuple[Held, ...]:
        return holders.of_ram(self._holdings)

    @cached_property
    def gpu_holders(self) -> tuple[Held, ...]:
        return holders.of_gpu(self._holdings)

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return holders.variables(self._holdings)

    @property
    def unexplained_bytes(self) -> int | None:
        """In use, and accounted for by no holder: Python itself, libraries, work in progress."""
        if self.sample is None or self._holdings is None:
            return None
        return max(0, self.sample.used_bytes - sum(each.bytes for each in self.holders))

    def places_of(self, calls: tuple[Call, ...]) -> tuple[Place, ...]:
        return self.places.of(
            tuple(Frame(each.file, each.line, each.function, each.span) for each in calls)
        )

    @cached_property
    def code(self) -> Program:
        outermost = next((each for each in reversed(self.stack) if each.users), None)
        return Program(self.record.all(Cell), outermost, self.context.later_cells)

    @cached_property
    def epochs(self) -> list[Epoch]:
        """The finished epochs of the fit that was running."""
        fit = self.record.last(Fit)
        found = [each for each in self.record.all(Epoch) if fit and each.t >= fit.t]
        consecutive = all(b.epoch == a.epoch + 1 for a, b in itertools.pairwise(found))
        return found if self.progress and consecutive else []

    @cached_property
    def warnings(self) -> tuple[RecentWarning, ...]:
        """Newest first, without repeats."""
        return program_warnings.recent(self.record)

    def stack_mentions(self, *parts: str) -> bool:
        return any(part in (each.file or "") for each in self.stack for part in parts)

    @cached_property
    def hits(self) -> tuple[Hit, ...]:
        if self.is_log:
            return self.context.log_hits
        if self.failure:
            return hits_in_exception(self.failure.text)
        return () if self.live or self.output_is_beside_the_point else self._hits_in_output()

    @property
    def output_is_beside_the_point(self) -> bool:
        """The end has a witness of its own, and others may have written the lines before it."""
        fault = self.end.fault
        if (
            fault
            and fault.signal in CRASHES
            and fault.sender not in (None, self.header.process.pid)
        ):
            return True
        left_on_purpose = bool(self.closing and self.closing.reason == "os._exit")
        if self.closing and self.closing.reason == "exit()":
            return True
        return left_on_purpose and self.header.stderr_is_shared

    def _hits_in_output(self) -> tuple[Hit, ...]:
        parent, found = self.record.parent_exit, {}
        patience_s = thresholds.BEFORE_A_FAULT_S if self.end.fault else thresholds.BEFORE_AN_END_S
        # A later batch shows that the process went on.
        last_step_at = self.progress.t - thresholds.STEP_TIMING_S if self.progress else 0.0
        text = ""
        for line in self.record.output[: -thresholds.OUTPUT_LINES : -1]:
            age_s = 0.0 if line.t is None else self.end.t - line.t
            if age_s > thresholds.SLOW_END_S or (self.cell and line.t and line.t < self.cell.t):
                break
            tail = secrets.tail(line.text, thresholds.LINE_CHARACTERS)
            text, next_text = words.printable(tail.replace("\r", " ")), text
            went_on = bool(line.t and line.t < last_step_at) or age_s > thresholds.OMEN_S
            for index in signatures.matching(text):
                role = TABLE[index].role
                if signatures.was_handled(index, next_text):
                    continue
                if self._can_explain(role, age_s <= patience_s) and not (
                    role is Role.OMEN and went_on
                ):
                    found[index] = Hit(index, text)
            if _TRACE_HEADING.search(text) and age_s <= patience_s:
                patience_s = thresholds.SLOW_END_S  # printing a native stack trace can take seconds
        for text in (parent.message or "").splitlines() if parent and parent.came_up else ():
            found |= {index: Hit(index, text) for index in signatures.matching(text)}
        return tuple(found.values())

    def _can_explain(self, role: Role, just_before: bool) -> bool:
        ended_itself = self.signal in (*CRASHES, None)
        if role is Role.OMEN:
            return ended_itself and self.end.witnessed
        if role is Role.OBITUARY:
            return just_before and self.header.kind == "command"
        if role is Role.EXCEPTION and self.header.kind == "command":
            return self.signal is None  # Python may take seconds to exit after its traceback
        if role is Role.HINT:
            return False  # a record has measurements, which are better
        return just_before and self.signal in ("SIGABRT", None) and self.end.witnessed

    @cached_property
    def thread_bound(self) -> derived.Bound | None:
        """The tightest limit on threads."""
        if self.sample is None or self.survey is None:
            return None
        return derived.thread_bound(self.sample, self.survey, self.limits)

    def said(self, cause: str) -> Hit | None:
        """The weightiest line that points to this cause."""
        hits = [hit for hit in self.hits if TABLE[hit.signature].cause == cause]
        return max(hits, key=lambda hit: TABLE[hit.signature].weight, default=None)


def _until_the_fall(samples: list[Sample], ended_at: float) -> list[Sample]:
    """A wrapper is still sampled after its child has died and given the memory back."""
    since = ended_at - thresholds.WRAPPER_SAMPLED_S
    final = [each for each in samples if since <= each.t <= ended_at]
    peak = max(reversed(final), key=lambda each: each.used_bytes, default=None)
    return [each for each in samples if each.t <= peak.t] if peak else samples


def hits_in_exception(text: str) -> tuple[Hit, ...]:
    found: dict[int, Hit] = {}
    # Keras sets an error from inside a layer in bold.
    for line in words.printable(text).splitlines()[: thresholds.OUTPUT_LINES]:
        for index in signatures.matching(line[: thresholds.LINE_CHARACTERS]):
            signature = TABLE[index]
            is_survivable = CAUSES[signature.cause].survivable
            if is_survivable and signature.role not in (Role.HINT, Role.OBITUARY):
                found.setdefault(index, Hit(index, line.strip()))
    return tuple(found.values())


def _is_in_the_shell(stack: Stack) -> bool:
    """At one of the moments of a cell when none of its statements is on the stack."""
    functions = {each.function for each in stack.frames}
    # The cell awaits, and a sampling thread cannot see where.
    is_awaiting = "_run_once" in functions and "do_execute" not in functions
    # The start of a cell wakes the watcher, which may then see none of its code yet.
    is_between = not functions.isdisjoint(("run_cell_async", "run_ast_nodes"))
    # A sampling thread gets its turn when our hooks let go of the GIL.
    is_in_a_hook = stack.seen_at and any(ownership.is_ours(each.file) for each in stack.frames)
    return is_awaiting or is_between or bool(is_in_a_hook)
