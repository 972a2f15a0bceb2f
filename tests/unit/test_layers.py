"""Data flows one way: process -> record -> verdict -> document -> screen."""

import ast
import graphlib
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import tfwatch

import jupyter_tfwatch

PACKAGE = Path(jupyter_tfwatch.__file__).parent
# From the bottom. A folder may import those in the rows before its own.
ROWS = [
    ["record"],
    ["store"],
    ["probes"],
    ["diagnose"],
    ["launch"],
    ["report", "logs"],
    ["holders"],
    ["cpython"],
    ["postmortem"],
    ["kernel", "watcher"],
    ["rescue", "investigate"],
    ["ipython"],
    ["server", "batch"],
    ["cli"],
]
MAY_IMPORT = {
    layer: {"_version", *(each for lower in ROWS[:height] for each in lower)}
    for height, row in enumerate(ROWS)
    for layer in row
}
# Pure code stays away from the layers that touch the system.
MAY_IMPORT |= {
    "diagnose": {"record"},
    "report": {"record", "diagnose"},
    "logs": {"record", "diagnose"},
}
ASKS_FOR_THE_PLATFORM = re.compile(r"sys\.platform|os\.name\b|platform\.system")
NOT_PURE = {"os", "io", "time", "subprocess", "socket", "pathlib", "shutil", "psutil", "sys"}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports(layer):
    for path in (PACKAGE / layer).rglob("*.py"):
        yield from ((path.name, name) for name in imported_by(path))


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_those_below_it(layer):
    ours = [
        (file, name.split(".")[1])
        for file, name in imports(layer)
        if name.startswith("jupyter_tfwatch.")
    ]
    assert [each for each in ours if each[1] not in {layer, *MAY_IMPORT[layer]}] == []


def test_every_module_is_in_a_layer():
    found = {
        each.stem for each in PACKAGE.iterdir() if each.suffix == ".py" or any(each.glob("*.py"))
    }
    # A wheel has _alias as the top-level `tfwatch`.
    assert found - {"_alias"} == {*MAY_IMPORT, "__init__", "__main__", "_version"}


def test_few_files_ask_which_system_they_are_on():
    asking = [
        each for each in PACKAGE.rglob("*.py") if ASKS_FOR_THE_PLATFORM.search(each.read_text())
    ]
    assert {each.relative_to(PACKAGE).as_posix() for each in asking} == {
        "probes/system.py",
        "record/descriptors.py",
        "record/paths.py",
    }


def test_both_names_give_the_version():
    assert tfwatch.__version__ == jupyter_tfwatch.__version__ == version("jupyter-tfwatch")


def test_the_record_needs_only_the_standard_library():
    only_for_mypy = ("value.py", "typing_extensions.dataclass_transform")
    assert {name.split(".")[0] for _, name in set(imports("record")) - {only_for_mypy}} <= {
        *sys.stdlib_module_names,
        "jupyter_tfwatch",
    }


def test_diagnosis_has_no_io_and_no_clock():
    assert [each for each in imports("diagnose") if each[1].split(".")[0] in NOT_PURE] == []


def imports_within(root):
    """Each module under `root` with one there that it imports, as paths such as ("rules", "gpu").

    An import counts wherever it stands: in a function or under TYPE_CHECKING too.
    """
    own = root.relative_to(PACKAGE.parent).parts
    files = {
        path.relative_to(root).with_suffix("").parts: path for path in sorted(root.rglob("*.py"))
    }
    for module, path in files.items():
        for name in (tuple(each.split(".")) for each in imported_by(path)):
            if name[: len(own)] == own:
                parts = name[len(own) :]
                # The name is a module's, a package's, or that of something in either.
                meant = (parts, (*parts, "__init__"), parts[:-1], (*parts[:-1], "__init__"))
                yield module, next(each for each in meant if each in files)


@pytest.mark.parametrize(
    ("folder", "depth"),
    [("", None), ("diagnose", 2), ("diagnose", 1)],
    ids=["all-modules", "inner-packages-of-diagnose", "packages-of-diagnose"],
)
def test_there_is_no_import_cycle(folder, depth):
    graph = graphlib.TopologicalSorter()
    for module, imported in imports_within(PACKAGE / folder):
        if module[:depth] != imported[:depth]:
            graph.add("/".join(module[:depth]), "/".join(imported[:depth]))
    graph.prepare()  # a CycleError names the cycle
    assert graph.is_active()


def test_only_the_model_of_the_source_parses_code():
    parsing = [
        each
        for each in (PACKAGE / "diagnose").rglob("*.py")
        if re.search(r"\bast\.parse\b|from ast import", each.read_text())
    ]
    assert {each.parent.name for each in parsing} == {"source"}


def test_probes_never_write():
    assert [each for each in imports("probes") if "record.writer" in each[1]] == []


def test_importing_the_package_imports_nothing_else():
    code = "import sys; a = set(sys.modules); import tfwatch; print(sorted(set(sys.modules) - a - {'__future__'}))"
    output = subprocess.check_output([sys.executable, "-I", "-c", code], text=True)
    assert output.strip() == "['jupyter_tfwatch', 'tfwatch']"
