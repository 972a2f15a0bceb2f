"""Run the programs in integration/victims.

A victim is a notebook written as a script: `# %%` separates its cells, comments at the top give
its cause and its limits, and `# fatal` ends the line that the report must name.
"""

import contextlib
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support import limits

FOLDER = Path(__file__).parents[1] / "integration" / "victims"


@dataclass
class Victim:
    name: str
    settings: dict
    cells: list

    @classmethod
    def named(cls, name):
        text = (FOLDER / f"{name}.py").read_text()
        head, *cells = re.split(r"^# %%\n", text, flags=re.MULTILINE)
        settings = dict(re.findall(r"^# (\w+): (.+)$", head, flags=re.MULTILINE))
        # Magics are written as comments, so that the file is valid Python.
        return cls(name, settings, [re.sub(r"(?m)^# (%%?\w)", r"\1", c).strip() for c in cells])

    @property
    def cause(self):
        return self.settings["cause"]

    @property
    def fatal_line(self):
        (line,) = [x for cell in self.cells for x in cell.splitlines() if x.endswith("# fatal")]
        return line.strip()

    def names_the_line(self, report):
        return (report["location"] or {}).get("source") == self.fatal_line

    @contextlib.contextmanager
    def limited(self, workspace):
        """The command prefix that puts it under its limits."""
        prefix = []
        with contextlib.ExitStack() as stack:
            if "memory" in self.settings:
                prefix += stack.enter_context(
                    limits.memory_limit(int(self.settings["memory"]))
                ).prefix
            if "tasks" in self.settings:
                prefix += stack.enter_context(limits.task_limit(int(self.settings["tasks"]))).prefix
            if "shm" in self.settings:
                prefix += limits.small_disk("/dev/shm", self.settings["shm"])
            if "disk" in self.settings:
                prefix += limits.small_disk(workspace.cwd, self.settings["disk"])
            if "network" in self.settings:
                prefix += limits.loopback_only()
            yield prefix

    def run(self, workspace, env=None):
        """Returns the report, and the last cell's output."""
        if "native" in self.settings:
            build_library(workspace.cwd)
        with self.limited(workspace) as prefix, workspace.kernel(prefix, env) as kernel:
            for number, cell in enumerate(self.cells, 1):
                output = kernel.run(cell, cell_id=f"cell-{number}")
                if number < len(self.cells):
                    assert not output.error and not output.died, output
            return workspace.report(), output


def names():
    return sorted(path.stem for path in FOLDER.glob("*.py"))


def build_library(folder):
    command = ["cc", "-O0", "-shared", "-fPIC", "-Wl,-z,lazy", FOLDER / "victim.c", "-ldl"]
    subprocess.run([*command, "-o", Path(folder, "libvictim.so")], check=True)
    subprocess.run(
        [*command, "-DOTHER_VERSION", "-o", Path(folder, "libmismatched.so")], check=True
    )
