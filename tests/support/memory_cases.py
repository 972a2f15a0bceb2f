"""Notebooks that die, and a runner that treats them as JupyterLab does.

docs/contributing.md gives their format, under "The format of a case".

    python tests/support/memory_cases.py NAME    a real death: its report, and what was recorded
"""

import json
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[1])

from support import case_packages, limits

FOLDER = Path(__file__).parents[1] / "integration" / "memory_cases"
# Results must not depend on how many cores the host has.
THREADS = dict.fromkeys(("OMP_NUM_THREADS", "POLARS_MAX_THREADS", "MKL_NUM_THREADS"), "2")
_MARK = re.compile(r"(?m)^# %%(?: (fixed|added|check|check changed))?\n")
LONGEST_CELL_S = 500  # one mended fit takes 150 s on two idle cores, and may get only one


def cell_id(index):
    return f"cell-{index}"


@dataclass
class Case:
    settings: dict
    cells: list
    fixed_cells: list
    checks: dict  # by their marks. They are no part of the notebook that tfwatch sees.

    @classmethod
    def named(cls, name):
        path = Path(name) if name.endswith(".py") else FOLDER / f"{name}.py"
        head, *parts = _MARK.split(path.read_text())
        case = cls(dict(re.findall(r"(?m)^# (\w+): (.+)$", head)), [], [], {})
        for role, text in zip(parts[::2], parts[1::2], strict=True):
            cell = re.sub(r"(?m)^(\s*)# (%%?\w)", r"\1\2", text).strip()
            if role is None:
                case.cells.append(cell)
                case.fixed_cells.append(cell)
            elif role == "added":
                case.fixed_cells.append(cell)
            elif role == "fixed":
                case.fixed_cells[-1] = cell
            else:
                case.checks[role] = cell
        return case

    def phrases(self, setting):
        return [each for each in self.settings.get(setting, "").split(" | ") if each]

    @property
    def is_pinned(self):
        """It names a version, and so runs in an environment of its own."""
        return bool(re.search(r"[<>=]", self.settings.get("needs", "")))

    def interpreter(self, workspace):
        """The Python that runs the case in this workspace, and the variables that it needs."""
        needs = self.settings.get("needs", "").split()
        if self.is_pinned:
            python = case_packages.environment_with(needs, workspace.root / "env")
            return python, {"PATH": f"{python.parent}{os.pathsep}{workspace.env['PATH']}"}
        extra = {"PYTHONPATH": str(case_packages.folder_with(needs))} if needs else {}
        return sys.executable, extra

    def run(self, workspace, fixed=False):
        """The output of the last cell that ran."""
        return self.run_cells(workspace, self.fixed_cells if fixed else self.cells)[-1]

    def run_cells(self, workspace, cells, check=None):
        """The outputs of these cells and then of the check, up to a death."""
        notebook = workspace.cwd / "case.ipynb"
        _save(notebook, cells)
        python, variables = self.interpreter(workspace)
        env = THREADS | variables | {"JPY_SESSION_NAME": str(notebook)}
        mebibytes = self.settings.get("memory")
        limited = limits.memory_limit(int(mebibytes)) if mebibytes else limits.no_limit()
        outputs = []
        with limited as limit, workspace.kernel(limit.prefix, env, python) as kernel:
            if mebibytes:
                workspace.wait_for_a_sample()
            for index, cell in enumerate([*cells, check] if check else cells):
                request = kernel.start(cell, cell_id(index))
                outputs.append(
                    kernel.collect(request, LONGEST_CELL_S, self.settings.get("interrupt"))
                )
                if outputs[-1].died:
                    workspace.report()
                    break
        return outputs


def _save(path, cells):
    unrun = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    saved = [
        unrun | {"id": cell_id(index), "source": cell.splitlines(keepends=True)}
        for index, cell in enumerate(cells)
    ]
    path.write_text(
        json.dumps({"cells": saved, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})
    )


def names():
    return sorted(path.stem for path in FOLDER.glob("*.py"))


if __name__ == "__main__":
    from support import replays, snapshots

    print(snapshots.with_looks(replays.Recording.of(Case.named(sys.argv[1])).replay()))
