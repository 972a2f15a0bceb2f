"""The part of the format for `tfwatch investigate`. As in schema.py, the names are stored."""

from jupyter_tfwatch.record.imports import ImportFindings
from jupyter_tfwatch.record.starts import TriedStart
from jupyter_tfwatch.record.value import Value


class Experiment(Value):
    """One child process, in words for the user."""

    tried: str
    outcome: str


class Investigation(Value):
    """The latest one. Advice rests on its findings, and never on the words of its experiments."""

    t: float
    experiments: tuple[Experiment, ...] = ()
    unfinished: str = ""  # why it could not go on, as a sentence
    imports: ImportFindings | None = None
    start: TriedStart | None = None
