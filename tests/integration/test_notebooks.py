"""The demo and Binder's tour do what they say, within Binder's 2 GB."""

import json
from pathlib import Path

import pytest
from support import limits
from support.environments import CHECKOUT

import jupyter_tfwatch

NOTEBOOKS = {
    "demo": Path(jupyter_tfwatch.__file__).with_name("demo.ipynb"),
    "tour": CHECKOUT / "binder" / "tour.ipynb",
}


def cases():
    """Each cell that names a cause, with the plain code cell just above it."""
    for name, path in NOTEBOOKS.items():
        code = []
        for cell in json.loads(path.read_text())["cells"]:
            code = [*code, "".join(cell["source"])] if cell["cell_type"] == "code" else []
            if cause := cell["metadata"].get("tfwatch", {}).get("cause"):
                yield pytest.param(code, cause, id=f"{name}-{cell['id']}-{cause}")


@pytest.mark.parametrize(("cells", "cause"), list(cases()))
def test_case(workspace, cells, cause):
    start = ["bash", str(CHECKOUT / "binder" / "start")]
    with limits.memory_limit(2048) as memory, limits.task_limit(1500) as tasks:
        prefix = [*memory.prefix, *tasks.prefix, *limits.loopback_only(), *start]
        with workspace.kernel(prefix, load=False) as kernel:
            for cell in cells:
                kernel.run(cell)
            report = workspace.report()
    assert report["cause"] == cause, report["evidence"]
    # On Binder a real OOM kill, or a pod's limit on threads, would end the whole session.
    assert report["exit"]["signal"] != "SIGKILL" and "pids.max" not in report["headline"]
