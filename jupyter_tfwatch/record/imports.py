"""The part of the format for imports, and what replaying them found. The names are stored."""

from dataclasses import field

from jupyter_tfwatch.record.value import Value

UNKNOWN_TIME = float("inf")  # sorts after every cell


class ImportOrder(Value):
    # Top-level modules outside the standard library, in order, with when each was first noticed.
    seen_at: dict[str, float] = field(default_factory=dict)
    search_path: tuple[str, ...] = ()


class ImportStep(Value):
    module: str
    names: tuple[str, ...] = ()  # as in `from module import names`

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]

    @property
    def code(self) -> str:
        names = ", ".join(self.names)
        return f"from {self.module} import {names}" if names else f"import {self.module}"


class Spot(Value):
    """A top-level statement of a recorded cell or script."""

    cell_t: float
    line: int


class Move(Value):
    """With `step` put first, no import crashed."""

    step: ImportStep
    before: ImportStep
    spot: Spot | None = None  # where `before` is imported
    error: str = ""  # what one of the imports raised, so that they did not all run to the end


class ImportFindings(Value):
    clash: tuple[ImportStep, ...] = ()  # the fewest that crash, in order. Empty where none did.
    is_repeatable: bool = True
    move: Move | None = None
    without: tuple[str, ...] = ()  # with these environment variables unset, no import crashed
