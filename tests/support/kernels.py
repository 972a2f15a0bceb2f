"""Real kernels, and the store that they write to."""

import contextlib
import json
import os
import queue
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

from jupyter_tfwatch import postmortem
from jupyter_tfwatch.report import document


def wait_for(condition, timeout_s=20, what="the condition"):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return result


class Workspace:
    """A folder to work in, with a store and a home for Jupyter and IPython of its own."""

    def __init__(self, root):
        self.root = Path(root)
        self.cwd, self.store = self.root / "work", self.root / "store"
        self.cwd.mkdir(parents=True)
        # ipykernel leaves descriptor 2 alone when it sees PYTEST_CURRENT_TEST.
        dropped = ("PYTEST_", "JPY_", "JUPYTER_", "TFWATCH_", "PYTHONPATH", "DISPLAY", "WAYLAND_")
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(dropped)}
        self.env |= {
            "TFWATCH_DIR": str(self.store),
            "IPYTHONDIR": str(self.root / "ipython"),
            "JUPYTER_CONFIG_DIR": str(self.root / "config"),
            "JUPYTER_DATA_DIR": str(self.root / "data"),
            "KERAS_HOME": str(self.root / "keras"),
            "CUDA_VISIBLE_DEVICES": "-1",
            "OPENBLAS_NUM_THREADS": "1",
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }

    def command(self, *arguments):
        return [sys.executable, "-m", "jupyter_tfwatch", *map(str, arguments)]

    def tfwatch(self, *arguments, prefix=(), env=None, **options):
        options = {"capture_output": True, "text": True, "timeout": 200} | options
        command = [*prefix, *self.command(*arguments)]
        return subprocess.run(command, cwd=self.cwd, env=self.env | (env or {}), **options)

    def incidents(self):
        """Full reports, newest first."""
        store = postmortem.Store(str(self.store))
        return [document.to_json(store.report(run.id)) for run, _ in store.incidents()]

    def report(self):
        return wait_for(self.incidents, what="an incident")[0]

    def run_dirs(self):
        return sorted((self.store / "runs").iterdir())

    def helpers(self):
        """Watchers and relays that write to this store."""
        found = []
        for process in psutil.process_iter(["cmdline"]):
            command = " ".join(process.info["cmdline"] or ())
            if "jupyter_tfwatch.watcher" in command and f"{self.store}/" in command:
                found.append(process)
        return found

    def watcher(self):
        def started():
            files = [each / "watcher.json" for each in self.run_dirs()]
            pids = [json.loads(file.read_text())["pid"] for file in files if file.exists()]
            return next((each for each in self.helpers() if each.pid in pids), None)

        return wait_for(started, what="the watcher")

    def wait_for_a_sample(self):
        """A cell waits only briefly for the watcher, which a busy host is slow to start."""
        wait_for(
            lambda: any(each.stat().st_size for each in self.store.glob("runs/*/samples.jsonl")),
            what="the watcher's first sample",
        )

    @contextlib.contextmanager
    def kernel(self, prefix=(), env=None, python=sys.executable, load=True):
        kernel = Kernel(self, prefix, self.env | (env or {}), python)
        try:
            if load:
                loaded = kernel.run("%load_ext tfwatch")
                assert "tfwatch is watching" in loaded.stdout, loaded
            yield kernel
            # Closing kills the group. With a watcher still in it, the record shows no reason.
            wait_for(lambda: not self._has_helper_in_group(kernel.group), what="the watcher")
        finally:
            kernel.close()

    def _has_helper_in_group(self, group):
        groups = set()
        for each in self.helpers():
            with contextlib.suppress(ProcessLookupError):
                groups.add(os.getpgid(each.pid))
        return group in groups


@dataclass
class Output:
    stdout: str = ""
    stderr: str = ""
    result: str | None = None
    error: dict | None = None
    displays: list = field(default_factory=list)
    died: bool = False
    status: int | None = None  # of a kernel that died; negative for a signal

    @property
    def shown(self):
        return "\n".join(each["text/plain"] for each in self.displays)


class Kernel:
    def __init__(self, workspace, prefix, env, python):
        # Unix sockets also reach a kernel in a network namespace of its own.
        self._sockets = tempfile.TemporaryDirectory(prefix="tfw")
        self.manager = KernelManager(transport="ipc", ip=f"{self._sockets.name}/k")
        argv = [*prefix, str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        self.manager._kernel_spec = KernelSpec(argv=argv, language="python")
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.manager.start_kernel(env=env, cwd=str(workspace.cwd), **quiet)
        # A channel that is opened too soon tries again 0.1 to 0.2 s later, in the middle of a test:
        # the kernel then gains a descriptor, or its prompt for input is lost.
        self.manager._close_control_socket()  # the manager opens it again when it needs it
        wait_for(self._is_listening, 90, "the kernel's sockets")
        self.client = self.manager.client()
        self.client.start_channels(hb=False)
        wait_for(self._is_ready, 90, "the kernel")

    def _is_listening(self):
        assert not self.has_died(), "the kernel died as it started"
        return all(os.path.exists(f"{self.manager.ip}-{port}") for port in self.manager.ports)

    def _is_ready(self):
        """As jupyter_client's wait_for_ready, without its fixed 0.2 s of silence at the end."""
        assert not self.has_died(), "the kernel died as it started"
        request = self.client.kernel_info()
        with contextlib.suppress(queue.Empty):
            self.reply_to(request, timeout_s=1)
            while True:
                message = self.client.get_iopub_msg(timeout=0.2)
                is_ours = message["parent_header"].get("msg_id") == request
                if is_ours and message["content"].get("execution_state") == "idle":
                    return True
        return False

    @property
    def pid(self):
        return self.manager.provisioner.process.pid

    @property
    def group(self):
        return self.manager.provisioner.pgid

    def wait_until_it_answers(self):
        def answers():
            asked.add(self.client.kernel_info())
            with contextlib.suppress(queue.Empty):
                while True:  # past what an earlier process left
                    if (
                        self.client.get_iopub_msg(timeout=0.5)["parent_header"].get("msg_id")
                        in asked
                    ):
                        return True

        asked = set()
        wait_for(answers, 60, "the kernel")

    def start(self, code, cell_id=None):
        content = {"code": code, "silent": False, "store_history": True, "stop_on_error": False}
        message = self.client.session.msg("execute_request", content, metadata={"cellId": cell_id})
        self.client.shell_channel.send(message)
        return message["header"]["msg_id"]

    def run(self, code, cell_id=None, interrupt_at=None):
        return self.collect(self.start(code, cell_id), interrupt_at=interrupt_at)

    def collect(self, request, timeout_s=200, interrupt_at=None):
        """The cell is interrupted when it prints `interrupt_at`."""
        output, deadline = Output(), time.monotonic() + timeout_s
        while time.monotonic() < deadline:
            try:
                message = self.client.get_iopub_msg(timeout=0.05)
            except queue.Empty:
                if self.has_died():
                    output.died, output.status = True, self.exit_status()
                    return output
                continue
            kind, content = message["msg_type"], message["content"]
            if message["parent_header"].get("msg_id") != request:
                continue
            if kind == "stream":
                setattr(output, content["name"], getattr(output, content["name"]) + content["text"])
                if interrupt_at and interrupt_at in content["text"]:
                    self.manager.interrupt_kernel()
            elif kind == "execute_result":
                output.result = content["data"]["text/plain"]
            elif kind == "display_data":
                output.displays.append(content["data"])
            elif kind == "error":
                output.error = content
            elif kind == "status" and content["execution_state"] == "idle":
                # ipykernel 7.0 to 7.3 can miss a request that comes as it replies: its issue 1554.
                with contextlib.suppress(queue.Empty):
                    self.reply_to(request, timeout_s=2)
                return output
        raise TimeoutError(f"the cell neither ended nor died: {output}")

    def reply_to(self, request, timeout_s=20):
        while True:
            reply = self.client.get_shell_msg(timeout=timeout_s)
            if reply["parent_header"].get("msg_id") == request:
                return reply["content"]

    def exit_status(self):
        return self.manager.provisioner.process.poll()

    def has_died(self):
        return self.exit_status() is not None

    def wait_until_dead(self):
        self.manager.provisioner.process.wait(30)

    def close(self):
        self.client.stop_channels()
        if self.manager.has_kernel:
            # Not shutdown_kernel at once for a dead one: that signals its group, like a restart.
            if self.has_died():
                time.sleep(0.1)
            self.manager.shutdown_kernel(now=True)
        self._sockets.cleanup()
