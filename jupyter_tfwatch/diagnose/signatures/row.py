"""What the table knows about one kind of line."""

import enum

from jupyter_tfwatch.diagnose.model import Weight
from jupyter_tfwatch.record.value import Value


class Role(enum.Enum):
    LAST_WORDS = "the process ends straight after printing it"
    OMEN = "the process may go on, or fail a little later"
    EXCEPTION = "part of a Python exception"
    OBITUARY = "printed about the process by a shell, a scheduler or the system"
    HINT = "harmless unless a kill follows"


class Signature(Value):
    id: str
    cause: str
    role: Role
    weight: Weight
    # Lower case, with no digits, "|" between them. A line with none is not tried.
    # Empty, as is the pattern, for what only several lines together show.
    keywords: str
    pattern: str
    says: str
    sample: str
    signal: str | None = None
    needs_death: bool = False  # programs often outlive it, so something else must show an end
    proves: bool = True  # otherwise the cause is only ever likely
    title: str | None = None  # where the cause's own would be untrue


# The same words inside an ordinary Python exception are no abort.
NO_EXCEPTION = r"^(?!.{0,200}(?-i:[a-z](Error|Exception):)).{0,600}?"


def slurm_state(names: str) -> str:
    """A job's state as Slurm prints it. Other programs use the same words, such as TIMEOUT."""
    in_a_sentence = rf"(State[=:] ?|Run time \S{{1,14}}, )({names})"  # scontrol, seff and mail
    after_a_job_id = r"^\s{0,9}\d{1,10}([_+.]\S{1,24})?(\s\s|[|,\t])(.{0,200}[\s|,])?"
    before_an_exit_code = r"\+?[\s|,]{1,20}\d{1,3}:\d{1,3}(?![:\d])"
    return (
        rf"(?-i:{in_a_sentence}|{after_a_job_id}({names})\+?([\s|,]|$)"
        rf"|[\s|,]({names}){before_an_exit_code})"
    )
