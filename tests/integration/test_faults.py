"""Whatever happens to tfwatch, the kernel goes on with its output intact."""

import os
import shutil
import signal
import stat
import time

import psutil
import pytest
from support import limits, victims
from support.kernels import wait_for
from support.server import Server

CRASH = "import ctypes; ctypes.string_at(0)"
NOISE = "import os, time; print('out'); os.write(2, b'native\\n'); time.sleep(0.3); 6 * 7"
WARNING = "tfwatch can no longer write its record"


def assert_unharmed(kernel, but=""):
    output = kernel.run(NOISE)
    lines = [line for line in output.stderr.splitlines() if not (but and line.startswith(but))]
    assert (output.stdout, lines, output.result) == ("out\n", ["native"], "42")
    return output


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_lost_watcher_is_replaced_and_the_gap_shown(workspace, number):
    with workspace.kernel() as kernel:
        first = workspace.watcher()
        samples = workspace.run_dirs()[0] / "samples.jsonl"
        wait_for(lambda: samples.exists() and samples.stat().st_size)
        first.send_signal(number)
        assert_unharmed(kernel)
        assert len(kernel.run("os.write(2, b'x' * 300_000); time.sleep(1)").stderr) == 300_000
        wait_for(lambda: workspace.watcher().pid != first.pid, 30, "a new watcher")
        kernel.run("time.sleep(0.5)")
        kernel.run(CRASH)
        report = workspace.report()
    assert (report["cause"], report["location"]["source"]) == ("segfault", CRASH)
    assert "when the watcher was not running" in " ".join(report["not_checked"])


def test_a_crash_with_no_watcher_does_not_hang_and_is_still_explained(workspace):
    with workspace.kernel() as kernel:
        workspace.watcher().kill()
        assert kernel.run(CRASH).died
        report = workspace.report()
    assert (report["cause"], report["location"]["source"]) == ("segfault", CRASH)


def test_a_full_disk(workspace):
    workspace.store.mkdir()
    with workspace.kernel(limits.small_disk(workspace.store, "1m")) as kernel:
        fill = f"import os; os.system('cat /dev/zero > {workspace.store}/filler 2> /dev/null')"
        # Without the sleep, ipykernel may give the end of this output to the next cell.
        large = "#" * 9000 + "\nimport time; os.write(2, b'y' * 9000 + b'\\n'); time.sleep(0.3)"
        outputs = [kernel.run(fill), kernel.run(large)]
        outputs += [assert_unharmed(kernel, but=WARNING) for _ in range(3)]
        stderr = "".join(each.stderr for each in outputs)
        assert stderr.count(WARNING) == 1 and "No space left on device" in stderr
        refused = kernel.run("b'x' * 2**60")
        assert refused.error["ename"] == "MemoryError" and "Out of memory" in refused.shown


def test_a_deleted_store(workspace):
    with workspace.kernel() as kernel:
        workspace.watcher()
        kernel.run("import time; time.sleep(0.3)")
        shutil.rmtree(workspace.store)
        stderr = "".join(assert_unharmed(kernel, but=WARNING).stderr for _ in range(3))
        assert stderr.count(WARNING) == 1
        kernel.run("%reload_ext tfwatch")
        kernel.run(CRASH)
        assert workspace.report()["cause"] == "segfault"


@pytest.mark.parametrize("problem", ["read-only", "a file"])
def test_an_unusable_store(workspace, problem):
    prefix = []
    if problem == "read-only":
        workspace.store.mkdir()
        prefix = limits.small_disk(workspace.store, "1m", ",ro")
    else:
        workspace.store.write_text("mine")
    with workspace.kernel(prefix, load=False) as kernel:
        loaded = kernel.run("%load_ext tfwatch")
        assert not loaded.error and loaded.stderr.count("\n") == 1
        assert "is not watching" in loaded.stderr and "TFWATCH_DIR" in loaded.stderr
        assert_unharmed(kernel)
        assert kernel.run("%%tfwatch label\n6 * 7").result == "42"
    (workspace.cwd / "a.py").write_text("print('ran')")
    for program in (["a.py"], ["--", "echo", "ran"]):
        result = workspace.tfwatch("run", *program, prefix=prefix)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (0, "ran\n", 1)


def test_a_flood_on_stderr_arrives_whole_and_the_record_stays_small(workspace):
    flood = "import os, time\nfor n in range(100_000): os.write(2, b'%049d\\n' % n)\ntime.sleep(2)"
    with workspace.kernel() as kernel:
        stderr = kernel.run(flood).stderr
        stderr += kernel.run("time.sleep(2)").stderr
    assert stderr == "".join(f"{n:049d}\n" for n in range(100_000))
    assert sum(file.stat().st_size for file in workspace.run_dirs()[0].iterdir()) < 1_000_000


def test_pools_and_a_forked_child_that_crashes(workspace):
    pools = """
import ctypes, multiprocessing, os
results = []
for method in ("fork", "spawn", "forkserver"):
    with multiprocessing.get_context(method).Pool(2) as pool:
        results.append(pool.map(abs, [-1, -2]))
for end in (lambda: ctypes.string_at(0), lambda: os._exit(3)):
    results.append(os.waitstatus_to_exitcode(os.waitpid(os.fork() or end(), 0)[1]))
results
"""
    with workspace.kernel() as kernel:
        assert kernel.run(pools).result == "[[1, 2], [1, 2], [1, 2], -11, 3]"
        run = workspace.run_dirs()[0]
        assert not any(
            (run / name).read_text().strip()
            for name in ("native.txt", "faulthandler.txt", "closing.json")
        )
        assert_unharmed(kernel)
        kernel.run(CRASH)
        assert workspace.report()["location"]["source"] == CRASH


def test_the_debugger_stops_at_a_breakpoint_in_a_watched_cell(workspace):
    with workspace.kernel() as kernel:
        client = kernel.client

        def debug(command, **arguments):
            request = {"type": "request", "seq": 1, "command": command, "arguments": arguments}
            client.control_channel.send(client.session.msg("debug_request", request))
            return client.get_control_msg(timeout=60)["content"]

        def stopped():
            content = client.get_iopub_msg(timeout=60)["content"]
            return content.get("event") == "stopped" and content["body"]

        debug("initialize", clientID="test", adapterID="", linesStartAt1=True, pathFormat="path")
        debug("attach")
        code = "%%tfwatch\nx = 6\nx * 7"
        source = {"path": debug("dumpCell", code=code)["body"]["sourcePath"]}
        debug("setBreakpoints", source=source, breakpoints=[{"line": 3}])
        debug("configurationDone")
        request = kernel.start(code)
        thread = wait_for(stopped, 60)["threadId"]
        assert debug("stackTrace", threadId=thread)["body"]["stackFrames"][0]["line"] == 3
        debug("continue", threadId=thread)
        assert kernel.collect(request).result == "42"
        assert_unharmed(kernel)


def test_reset_and_autoreload(workspace):
    module = workspace.cwd / "mine.py"
    module.write_text("def f(): return 1\n")
    with workspace.kernel() as kernel:
        for cell in (
            "%load_ext autoreload",
            "%autoreload 2",
            "import mine",
            "%reset -f",
            "import mine",
        ):
            assert not kernel.run(cell).stderr
        assert_unharmed(kernel)
        module.write_text(f"def f():\n    {CRASH}\n")
        os.utime(module, (time.time() - 1, module.stat().st_mtime + 0.01))
        assert kernel.run("import time; time.sleep(0.1); mine.f()").died
        location = workspace.report()["location"]
        assert (location["file"], location["function"]) == (str(module), "f")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGUSR1", "SIGABRT", "SIGALRM"])
@pytest.mark.parametrize("first", [True, False])
def test_the_users_own_signal_handlers(workspace, name, first):
    install = f"import os, signal, time; seen = []; signal.signal(signal.{name}, lambda *_: seen.append(1))"
    with workspace.kernel(load=False) as kernel:
        for cell in (install, "%load_ext tfwatch")[:: 1 if first else -1]:
            kernel.run(cell)
        assert (
            kernel.run(f"os.kill(os.getpid(), signal.{name}); time.sleep(0.1); seen").result
            == "[1]"
        )
        assert kernel.run("signal.alarm(0)").result == "0"
        assert_unharmed(kernel)
        os.kill(kernel.pid, signal.SIGKILL)
        assert workspace.report()["exit"]["signal"] == "SIGKILL"


def test_the_users_own_faulthandler_file_still_gets_its_dump(workspace):
    with workspace.kernel() as kernel:
        kernel.run("import faulthandler; faulthandler.enable(log := open('dump.txt', 'w'))")
        kernel.run(CRASH)
        assert workspace.report()["location"]["source"] == CRASH
    assert "Segmentation fault" in (workspace.cwd / "dump.txt").read_text()


@pytest.mark.parametrize(
    ("cell", "cause", "confidence"),
    [
        ("time.sleep(60)", "unknown", "unknown"),
        (
            "while True: kept.append(time.sleep(0.03) or b'x' * 1_000_000)",
            "out-of-memory",
            "likely",
        ),
    ],
)
def test_kernel_watcher_and_server_killed_at_once(workspace, cell, cause, confidence):
    with limits.memory_limit(400) as limit, Server(workspace, app="jupyter_server") as server:
        server.add_kernelspec("limited", limit.prefix)
        with server.kernel("limited") as kernel:
            kernel.run("%load_ext tfwatch")
            kernel.run(f"import time; kept = [b'x' * {250_000_000 if 'kept' in cell else 1}]")
            route = f"tfwatch/api/kernels/{kernel.id}"
            wait_for(lambda: server.call("GET", route)["watched"])
            kernel.start(cell)
            level = 0.92 * 400 * limits.MIB if "kept" in cell else 0
            wait_for(lambda: (server.call("GET", route)["used_bytes"] or 0) > level, 60)
            time.sleep(0.2)
            doomed = [psutil.Process(pid) for pid in (server.process.pid, *limit.pids())]
            for number in (signal.SIGSTOP, signal.SIGKILL):
                for process in doomed:
                    process.send_signal(number)
    with Server(workspace, app="jupyter_server") as server:
        (incident,) = wait_for(server.incidents)
    assert (incident["cause"], incident["confidence"]) == (cause, confidence)
    assert incident["location"]["source"] == cell
    assert "The record just stops" in " ".join(workspace.report()["evidence"])


def test_the_store_is_private_and_holds_no_stray_variables(workspace):
    with workspace.kernel(
        env={"AWS_SECRET_ACCESS_KEY": "hunter2hunter2", "OMP_NUM_THREADS": "3"}
    ) as kernel:
        kernel.run(CRASH)
        assert workspace.report()["environment"]["OMP_NUM_THREADS"] == "3"
    for path in [workspace.store, *workspace.store.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)
        assert path.is_dir() or b"hunter2" not in path.read_bytes()


@pytest.mark.parametrize("first", [True, False])
def test_a_runtime_that_handles_its_own_faults(workspace, first):
    victims.build_library(workspace.cwd)
    start = "import ctypes, os; runtime = ctypes.CDLL('./libvictim.so'); runtime.start_runtime()"
    in_child = "os.waitpid(os.fork() or os._exit(runtime.use_runtime()), 0)[1] >> 8"
    with workspace.kernel(load=False) as kernel:
        for cell in (start, "%load_ext tfwatch")[:: 1 if first else -1]:
            kernel.run(cell)
        for magic in ("", "%reload_ext tfwatch", "%unload_ext tfwatch"):
            assert kernel.run(f"{magic}\nruntime.use_runtime(), {in_child}").result == "(42, 42)"


def test_os_exit_can_still_be_sent_to_a_pool(workspace):
    with workspace.kernel() as kernel:
        kernel.run("import os; from concurrent.futures import ProcessPoolExecutor as Pool")
        assert (
            kernel.run("Pool(1).submit(os._exit, 1).result()").error["ename"] == "BrokenProcessPool"
        )


def test_the_sampling_thread_cannot_deadlock_with_the_garbage_collector(workspace):
    # On Python 3.11, freeing a thread-local needs the lock that sys._current_frames() holds.
    cell = """
import gc, threading, time
def nest(depth):
    garbage = [threading.local()]
    garbage.append(garbage)
    del garbage
    time.sleep(0.001)
    return depth and nest(depth - 1)
gc.set_threshold(1)
for _ in range(100):
    nest(10)
gc.isenabled()
"""
    with workspace.kernel(env={"TFWATCH_STACK": "thread"}) as kernel:
        assert kernel.collect(kernel.start(cell), timeout_s=40).result == "True"
        assert kernel.run("gc.disable(); time.sleep(0.5); gc.isenabled()").result == "False"
