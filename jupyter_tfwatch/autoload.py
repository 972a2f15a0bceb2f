"""Load tfwatch in every IPython kernel, through one file of our own in IPython's startup folder.

The user's configuration is never edited.
"""

import contextlib
import os

from jupyter_tfwatch.record import writer

STARTUP_SOURCE = os.path.join(os.path.dirname(__file__), "kernel", "startup.py")


def startup_file() -> str:
    # As IPython.paths.get_ipython_dir, without importing IPython into the server.
    folder = os.path.expanduser(os.environ.get("IPYTHONDIR") or "~/.ipython")
    return os.path.join(folder, "profile_default", "startup", "00-tfwatch-autoload.py")


def is_enabled() -> bool:
    return os.path.exists(startup_file())


def enable() -> None:
    with open(STARTUP_SOURCE, "rb") as source:
        content = source.read()
    os.makedirs(os.path.dirname(startup_file()), exist_ok=True)
    writer.replace_file(startup_file(), content)


def disable() -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(startup_file())
