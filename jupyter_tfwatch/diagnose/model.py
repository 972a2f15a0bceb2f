"""What goes into a diagnosis besides the record, and what comes out."""

import enum
from dataclasses import field

from jupyter_tfwatch.record.holdings import Column, Holding
from jupyter_tfwatch.record.saves import Save
from jupyter_tfwatch.record.schema import Environment, Header, Limits, Progress, Variable
from jupyter_tfwatch.record.value import Value


class Weight(enum.IntEnum):
    """How strongly a finding speaks for its cause."""

    PROOF = 100  # the system itself says so
    ATTESTED = 85  # tfwatch's own record bears out what happened
    DECISIVE = 80  # a line or measurement that has only one explanation
    CLEAR = 75  # names the trouble, which a decisive finding may trace further
    STRONG = 70  # names the trouble, and explains the signal or error that came of it
    TELLING = 65  # names a fault that lies behind more general errors
    SPECIFIC = 60  # explains why a signal was raised
    LIKELY = 55  # says more than the signal, but leaves a doubt
    SIGNAL = 50  # what the signal or exit status itself means
    DELIBERATE = 48  # somebody chose the end, perhaps because of a crash
    SUGGESTIVE = 45  # says why it gave up, in words that many failures share
    GENERIC = 40  # true, but other causes end this way too
    WEAK = 20  # never a verdict alone, but supports another finding
    NONE = 0  # only carries advice


class Finding(Value):
    cause: str
    weight: Weight
    headline: str
    confirmed: bool = False
    evidence: tuple[str, ...] = ()
    id: str = ""  # what fixes/ knows it by; without one it gets the cause's usual fixes
    clause: str = ""  # the headline after the cause's title, where advice builds on it
    refines: bool = False  # adds detail to a finding of the same weight, and so goes before it

    @property
    def strength(self) -> int:
        return self.weight + 1 if self.refines else self.weight


class Mechanism(enum.Enum):
    ALL_PAIRS = "all-pairs"
    EXPANSION = "expansion"
    COPY = "copy"
    AT_ONCE = "everything-at-once"
    ACCUMULATION = "accumulation"
    RETENTION = "retention"
    OTHER_PROCESSES = "other-processes"


class Reason(Value):
    """Why the cause came about. The verdict's confidence does not cover it."""

    mechanism: Mechanism | str | None  # for a crash, the id of its row
    text: str
    is_measured: bool  # otherwise it is inferred

    @property
    def basis(self) -> str:
        return "measured" if self.is_measured else "inferred"


class Effect(enum.Enum):
    SAME = "same-result"
    CORRECTS = "corrects-a-mistake"
    CHANGES = "changes-result"


class Edit(Value):
    """The whole source of a cell or a script, before and after."""

    execution_count: int | None
    cell_id: str | None
    file: str | None
    before: str
    after: str


class Remedy(Value):
    title: str
    effect: Effect | None = None
    edits: tuple[Edit, ...] = ()
    command: str | None = None


class Advice(Value):
    fixes: tuple[Remedy | str, ...] = ()  # text stands for a remedy whose effect is not known
    adds_to_usual_fixes: bool = False  # otherwise its own replace the cause's usual ones
    grounds: tuple[str, ...] = ()  # what the fixes rest on, shown before the finding's evidence
    clause: str | None = None  # replaces what follows the cause's title in the headline
    reason: Reason | None = None
    work_bytes: int = 0  # as in Verdict


class Place(Value):
    """A frame as the user knows it: a line of a cell (`file` is None), or of a file."""

    source: str | None = None
    line: int | None = None
    function: str | None = None
    file: str | None = None
    execution_count: int | None = None
    cell_id: str | None = None
    users: bool = True
    cell_source: str | None = None
    span: tuple[int, ...] | None = field(default=None, compare=False)  # in the cell's own lines


class Held(Value):
    """A holder of memory, in the user's words."""

    name: str
    bytes: int
    what: str
    execution_count: int | None
    holding: Holding


class Given(Value):
    """An operand of the running expression, in the user's words."""

    name: str
    what: str
    shape: tuple[int, ...] | None = None
    dims: tuple[str, ...] | None = None
    columns: tuple[Column, ...] | None = None
    dtype: str | None = None
    bytes: int | None = None


class Native(Value):
    library: str | None
    frames: tuple[str, ...]
    package: str | None = None
    version: str | None = None
    thread: int | None = None
    address: str | None = None


class PlainReason(Value):
    """A reason as JSON and the index hold it."""

    text: str
    basis: str
    mechanism: str | None = None


class Offered(Value):
    """Enough of a remedy to recognise code to which it has been applied."""

    title: str
    before_digests: tuple[str, ...]  # of each cell or script that it edits
    after_digests: tuple[str, ...]
    line_digests: tuple[str, ...]  # of each line that it wrote


class Summary(Value):
    """One run in a line: enough to list it, and to compare another run with it."""

    id: str
    t: float
    incident: bool
    fatal: bool = True
    cause: str = "unknown"
    confidence: str = "unknown"
    headline: str = ""
    location: Place | None = None
    progress: Progress | None = None
    code: int | None = None
    signal: str | None = None
    label: str | None = None
    reason: PlainReason | None = None
    offered: tuple[Offered, ...] = ()


class Rank(Value):
    id: str
    rank: int | None
    host: str
    summary: Summary | None  # None while it runs


class GoodRun(Value):
    header: Header
    environment: Environment | None
    limits: Limits | None
    driver: str | None


class Hit(Value):
    """A line that matches a signature, and that the process did not outlive."""

    signature: int  # a position in the table
    line: str
    number: int | None = None
    banner: str | None = None  # the line that matched, where `line` is one near it with the reason


class FirstFailure(Value):
    """The rank that a launcher's summary in a log names as the first to fail."""

    rank: str
    error: str | None


class Context(Value):
    live_at: float | None = None  # the present time, where the process is still running
    rebooted: bool = False
    written_by: str | None = None  # "another user" or "another machine"
    earlier: tuple[Summary, ...] = ()  # incidents of the same notebook, newest first
    survived: tuple[Summary, ...] = ()  # earlier failures of this very process, newest first
    last_good: GoodRun | None = None
    job: tuple[Rank, ...] = ()  # every rank, this one included
    log_hits: tuple[Hit, ...] = ()
    log_ending: tuple[str, ...] = ()  # oldest first, without a logger's prefixes
    first_failure: FirstFailure | None = None
    notebooks: dict[int, str] = field(default_factory=dict)  # of the host's other kernels, by pid
    later_cells: tuple[str, ...] | None = None  # those below the fatal one in the saved notebook
    save: Save | None = None  # no rule reads these three: rescue must not change a diagnosis
    had_rescue: bool = False
    rescue_problem: str | None = None


class RecentWarning(Value):
    text: str  # on one line
    category: str  # its class, or the name of its logger
    execution_count: int | None  # None in a script, and between cells
    t: float
    can_matter: bool = True  # it came shortly before the end, and is no deprecation
    while_importing: bool = False


class Verdict(Value):
    cause: str
    confidence: str
    headline: str
    t: float
    fatal: bool
    code: int | None
    signal: str | None
    location: Place | None
    running: Place | None
    stack: tuple[Place, ...]
    progress: Progress | None
    native: Native | None
    variables: tuple[Variable, ...]
    evidence: tuple[str, ...]
    ruled_out: tuple[str, ...]
    not_checked: tuple[str, ...]
    remedies: tuple[Remedy, ...]
    reason: Reason | None = None
    expression: str | None = None  # the source of the one that was running at `location`
    operands: tuple[Given, ...] = ()
    work_bytes: int = 0  # what that expression had taken, and no holder has
    ranks: tuple[str, ...] = ()
    holders: tuple[Held, ...] = ()
    gpu_holders: tuple[Held, ...] = ()
    unexplained_bytes: int | None = None
    checkpoint: str | None = None  # the path of the last one that was written whole
    warnings: tuple[RecentWarning, ...] = ()
    key_evidence: tuple[str, ...] = ()  # of `evidence` and `not_checked`, what is never left out

    @property
    def fixes(self) -> tuple[str, ...]:
        return tuple(each.title for each in self.remedies)
