"""Read the magics' lines."""

import re

from IPython.core.error import UsageError

from jupyter_tfwatch.record import secrets
from jupyter_tfwatch.record.value import Value

CELL_MAGIC = re.compile(r"\s*%%tfwatch(?:[ \t]+([^\n]*)|#[^\n]*)?(?:\r?\n|$)")
_OUTER_MAGICS = re.compile(r"(?:\s*%%(?!tfwatch\b)\w[^\n]*\n)+")
# A label may hold the sign: in quotes, in "C#", or in "fold #2".
_QUOTED_OR_COMMENT = re.compile(r"""(?<!\S)("[^"]*"|'[^']*')|(?:(?<!\S)|(?<=--guard))#(?!\d).*""")


class CellOptions(Value):
    label: str | None = None
    guard: bool = False


def words(line: str) -> list[str]:
    """Of a %tfwatch line, without its comment. `--format=brief` is two words."""
    return line.partition("#")[0].replace("--format=", "--format ").split()


def of_line(line: str) -> CellOptions:
    """Of what follows %%tfwatch. Raises UsageError."""
    parts = _QUOTED_OR_COMMENT.sub(lambda match: match[1] or "", line).split()
    for part in parts:
        if part.startswith("--") and part != "--guard":
            raise UsageError(f"%%tfwatch has no option {part}. Use: %%tfwatch [--guard] [label]")
    label = " ".join(part for part in parts if part != "--guard").strip("'\"")
    return CellOptions(secrets.head(label, 200) or None, "--guard" in parts)


def of_cell(source: str) -> CellOptions | None:
    """None unless it opens with a good %%tfwatch line. The magic itself reports a bad one."""
    match = CELL_MAGIC.match(source)
    try:
        return of_line(match[1] or "") if match else None
    except UsageError:
        return None


def under_other_magics(source: str) -> CellOptions | None:
    outer = _OUTER_MAGICS.match(source)
    return of_cell(source[outer.end() :]) if outer else None
