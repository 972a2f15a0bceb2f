"""An experiment changes no file, reaches no server, and does not outlive its supervisor."""

import ctypes
import json
import math
import os
import socket
import subprocess
import sys
import threading

import psutil
import pytest
from support.distributions import Site
from support.kernels import wait_for

from jupyter_tfwatch.investigate import child, importer


@pytest.fixture
def site(workspace):
    return Site(workspace.root)


def test_a_child_cannot_reach_a_server_or_leave_a_core(tmp_path):
    if subprocess.run(["unshare", "-Urn", "true"]).returncode:
        pytest.skip("namespaces are forbidden here")
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = (
            "import resource, socket; print(resource.getrlimit(resource.RLIMIT_CORE)[0] <= 1)\n"
            f"socket.create_connection({server.getsockname()})"
        )
        wanted = child.Child((sys.executable, "-uc", code), str(tmp_path), os.environ, 60)
        ending = child.run(wanted, str(tmp_path), threading.Event(), math.inf)
    assert ending.output.startswith("True") and "ConnectionRefusedError" in ending.output


def test_without_namespaces_a_program_is_still_stopped(tmp_path):
    libc = ctypes.CDLL(None)
    if subprocess.run(["unshare", "-U", "true"]).returncode or libc.syscall(444, None, 0, 1) < 4:
        pytest.skip("it takes a user namespace, and Landlock's rules for the network")
    folder, beside = tmp_path / "folder", tmp_path / "beside"
    for each in (folder, beside, folder / "scratch"):
        each.mkdir()
    (folder / "kept").write_text("whole")
    (tmp_path / "link").symlink_to(folder)
    runs = (
        "import math, os, sys, threading; from jupyter_tfwatch.investigate import child\n"
        "wanted = child.Child(('bash', '-c', sys.argv[1]), os.getcwd(), os.environ, 60)\n"
        "print(child.run(wanted, os.path.abspath('scratch'), threading.Event(), math.inf).output)"
    )
    with socket.create_server(("127.0.0.1", 0)) as server:
        tries = "touch new; : > kept; rm ../link/kept; touch ../beside/new $TMPDIR/new; "
        tries += f": > /dev/tcp/127.0.0.1/{server.getsockname()[1]} || echo offline"
        # A user with no id in its namespace may make no other.
        command = ["unshare", "-U", sys.executable, "-c", runs, tries]
        output = subprocess.check_output(command, cwd=folder, text=True)
    assert "offline" in output and (folder / "kept").read_text() == "whole"
    assert sorted(e.parent.name for e in tmp_path.glob("[fb]*/**/new")) == ["beside", "scratch"]


def test_a_child_ends_with_a_supervisor_that_is_killed(tmp_path):
    started, sleeper = tmp_path / "started", []

    def kill_the_supervisor():
        if not sleeper and started.exists() and (pid := started.read_text().strip()):
            sleeper.append(psutil.Process(int(pid)))
            sleeper[0].parent().kill()
        return False

    command = ("sh", "-c", f"echo $$ > {started}; exec sleep 60")
    wanted = child.Child(command, "/usr", os.environ, 60, kill_the_supervisor)
    with pytest.raises(OSError, match="supervisor was killed"):
        child.run(wanted, str(tmp_path), threading.Event(), math.inf)
    wait_for(lambda: not sleeper[0].is_running() or sleeper[0].status() == "zombie")


def test_without_namespaces_python_code_is_still_stopped(tmp_path, site):
    attempts = {
        "writes": "open('new', 'w')",
        "deletes": "import os; os.remove('kept')",
        "replaces": "import os; os.replace('../scratch/log', 'kept')",
        "tidies": "import os, shutil; os.makedirs('../scratch/a/b'); shutil.rmtree('../scratch/a')",
        "connects": "import sys; sys.audit('socket.connect', None, ('example.invalid', 80))",
    }
    for name, code in attempts.items():
        site.install(name, "1.0", name, code)
    folder, log = tmp_path / "folder", tmp_path / "scratch/log"
    for each in (folder / "kept", log):
        each.parent.mkdir(), each.touch()
    job = {"steps": [(name, ()) for name in attempts], "log": str(log), "variables": {}}
    job |= {"search_path": [str(site.folder)], "installed": [sys.base_prefix]}
    job |= {"is_kernel": False, "exits_normally": False}
    (tmp_path / "job").write_text(json.dumps(job))
    subprocess.run([sys.executable, importer.__file__, tmp_path / "job"], cwd=folder, check=True)
    assert log.read_text().count("An experiment") == 4 and os.listdir(folder) == ["kept"]
