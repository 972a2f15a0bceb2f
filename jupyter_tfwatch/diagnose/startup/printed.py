"""Read what a kernel printed as it failed. The same for a record and for a pasted log."""

import re
from collections.abc import Iterable

from jupyter_tfwatch.diagnose import thresholds, words
from jupyter_tfwatch.diagnose.startup.paths import Path
from jupyter_tfwatch.record import secrets
from jupyter_tfwatch.record.value import Value

_FRAME = re.compile(r'File "([^"\n]{1,500})", line (\d{1,9})')
_ERROR = re.compile(
    r"(?<![\w.(])(?<!raise )((?:\w{1,40}\.){0,4}\w{0,60}(?:Error|Exception|Exit)): ([^\n]{0,600})"
)
# What a launcher says around the kernel's own output.
_NOT_THE_KERNELS = re.compile(r"\[[IWD] [\d:. -]{8,30} \w{1,20}App\]")
# VS Code ends its copy of the output with this, even where there was none.
_VS_CODES_ENDING = re.compile(
    r"(?:\S{0,9}Error\]?: The kernel died\. Error: )?\.\.\. View Jupyter .*"
)
# Errors that Python or IPython prints, and then goes on.
_OUTLIVED = re.compile(
    r"(?m)^(?:Error processing line \d.*\n(?:(?: .*)?\n)*Remainder of file ignored"
    r"|Error in (?:site|user)customize.*\n.*"
    r"|\[\w{1,20}\] ERROR \| Exception while loading config.*\n"
    r"(?:.*\n\n(?:During handling|The above exception).*\n\n|Traceback.*\n| .*\n)*.*)$"
)
# A healthy kernel prints these too.
_WARNINGS = re.compile(
    r"(?m)^(?:\[\w{1,20}\] WARNING \| |\d\.\d\ds - |.{1,500}:\d{1,9}: \w{0,40}Warning: )"
    r".*(?:\n  .*)?"
)
_LIBRARY_FOLDERS = ("site-packages", "dist-packages")
_STANDARD_FOLDER = re.compile(
    r"(?i)[\\/]lib(?:64)?[\\/](?:python|pypy)[\d.]+t?[\\/]|\\lib\\|\.zip[\\/]"
)


class Source(Value):
    """A file that the failure passed through."""

    file: str
    line: int | None = None

    @property
    def path(self) -> Path:
        return Path(self.file)

    @property
    def library(self) -> Path | None:
        """The site-packages that holds it."""
        return next((each for each in self.path.parents if each.name in _LIBRARY_FOLDERS), None)

    @property
    def package(self) -> str | None:
        inside = (each for each in (self.path, *self.path.parents) if each.parent == self.library)
        return next((each.stem for each in inside), None)

    @property
    def is_standard(self) -> bool:
        is_in_python = self.file.startswith("<") or _STANDARD_FOLDER.search(self.file)
        return bool(is_in_python) and not self.library

    @property
    def is_users(self) -> bool:
        return not (self.library or self.is_standard)


class Printed(Value):
    text: str
    frames: tuple[Source, ...]  # of the last traceback, outermost first
    earlier_frames: tuple[Source, ...]
    error: str  # the last exception's class
    message: str

    @property
    def last_words(self) -> str:
        if self.error:
            return f"{self.error}: {self.message}"
        return _WARNINGS.sub("", self.text).strip().rpartition("\n")[2]

    @property
    def package(self) -> str | None:
        """The innermost installed one."""
        return next(filter(None, (each.package for each in reversed(self.frames))), None)

    def find(self, pattern: str) -> re.Match[str] | None:
        """In the error, or where there is none, anywhere: warnings come before an error."""
        return re.search(pattern, self.last_words if self.error else self.text)

    def python(self) -> str | None:
        """The interpreter, as far as the paths show it."""
        if said := re.search(
            r"(?m)(?:^|(?<= ))((?:/|[A-Za-z]:\\)[^:\n]{1,300}): No module named", self.text
        ):
            return said[1]
        libraries = (each.library for each in self.frames if "ipykernel" in (each.package or ""))
        library = next(libraries, None)
        if library is None or len(library.parents) < 3 or library.name != "site-packages":
            return None
        if library.is_windows:
            prefix = library.parents[1]
            if library.parent.name.lower() != "lib":
                return None  # the user's own site-packages, which names no interpreter
            # Only an environment without a standard library of its own keeps it in Scripts.
            standard = [
                each.path for each in self.frames if each.is_standard and each.path.is_windows
            ]
            is_venv = "venv" in prefix.name or any(prefix not in each.parents for each in standard)
            return rf"{prefix}\Scripts\python.exe" if is_venv else rf"{prefix}\python.exe"
        prefix = library.parents[2]
        is_users = prefix.name == ".local" or prefix.parent.name == "Python"
        return None if is_users else f"{prefix}/bin/python3"


def read(lines: Iterable[str]) -> Printed:
    recent = list(lines)[-thresholds.OUTPUT_LINES :]
    clean = (
        words.printable(secrets.tail(each, thresholds.STARTUP_LINE_CHARACTERS)) for each in recent
    )
    text = "\n".join(each for each in clean if not _NOT_THE_KERNELS.match(each))
    text = _OUTLIVED.sub("", _VS_CODES_ENDING.sub("", text))
    before, _, last = text.rpartition("Traceback (most recent call last)")
    frames = list(_FRAME.finditer(last))
    error = _ERROR.search(last, frames[-1].end() if frames else 0)
    return Printed(
        text,
        tuple(Source(each[1], int(each[2])) for each in frames),
        tuple(Source(each[1], int(each[2])) for each in _FRAME.finditer(before)),
        error[1] if error else "",
        error[2].strip() if error else "",
    )
