"""Paths as text. They may be another system's, and no disk is asked about them."""

import re

from jupyter_tfwatch.record.value import Value


class Path(Value):
    text: str

    def __str__(self) -> str:
        return self.text

    @property
    def is_windows(self) -> bool:
        return re.match(r"[A-Za-z]:[\\/]|\\\\|~\\", self.text) is not None

    @property
    def name(self) -> str:
        return self.text.replace("\\", "/").rpartition("/")[2]

    @property
    def stem(self) -> str:
        return self.name.partition(".")[0]

    @property
    def parent(self) -> "Path":
        return Path(self.text.removesuffix(self.name).rstrip("\\/"))

    @property
    def parents(self) -> list["Path"]:
        """Nearest first."""
        ends = [each.start() for each in re.finditer(r"[\\/]+", self.text)]
        return [Path(self.text[:end]) for end in reversed(ends)]
