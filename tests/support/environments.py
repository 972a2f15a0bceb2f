"""Fresh environments, outside the checkout, with tfwatch installed as a user would."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


def call(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def distributions(folder):
    if built := os.environ.get("TFWATCH_TEST_DIST"):
        return Path(built)
    call(sys.executable, "-m", "build", "--outdir", folder, CHECKOUT)
    return folder


def find_python(version):
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    candidates = [shutil.which(f"python{version}"), *pyenv.glob(f"versions/{version}.*/bin/python")]
    for python in filter(None, candidates):
        if subprocess.run([python, "-c", "import ensurepip"], capture_output=True).returncode == 0:
            return python
    return pytest.skip(f"Python {version} is not installed")


def create(folder, *requirements, python=sys.executable, **options):
    """Returns the new environment's Python."""
    call(python, "-m", "venv", folder)
    call(folder / "bin/python", "-m", "pip", "install", *requirements, **options)
    return folder / "bin/python"


def wheel(dist):
    return next(dist.glob("*.whl"))


def without_tools(folder, *names):
    """An environment whose PATH has every program but these."""
    folder.mkdir()
    for directory in filter(os.path.isdir, ("/usr/local/bin", "/usr/bin", "/bin")):
        for program in Path(directory).iterdir():
            if program.name not in names and not os.path.lexists(folder / program.name):
                (folder / program.name).symlink_to(program)
    return os.environ | {"PATH": str(folder)}
