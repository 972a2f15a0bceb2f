"""`tfwatch investigate`, on real crashes of small packages that clash."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support import limits, remedies
from support.distributions import Site
from support.kernels import Workspace, wait_for
from support.memory_cases import Case, cell_id

from jupyter_tfwatch import postmortem

LOADS = "from . import _core\n"
SETS = "import os; os.environ['BACKEND'] = 'cpu'"
CRASH = "*(int *)0 = 1"


@pytest.fixture
def site(workspace):
    return Site(workspace.root)


def install(site, name, crashes_after=None, before="", after=""):
    """Each leaves a mark as its native code loads, and may crash on finding those of others."""
    marks = " && ".join(f'getenv("LOADED_{each}")' for each in crashes_after or ()) or "1"
    crash = "" if crashes_after is None else f"if ({marks}) {CRASH};"
    site.extension(f"{name}._core", f'{crash} setenv("LOADED_{name}", "1", 1)')
    site.install(name, "1.0", name, f"{before}\n{LOADS}{after}")


@pytest.fixture
def pair(site):
    install(site, "alpha")
    install(site, "beta", ["alpha"])


def run_script(workspace, site, code):
    (workspace.cwd / "job.py").write_text(code)
    return workspace.tfwatch("run", "job.py", env=site.env)


def crash(workspace, site, code):
    assert run_script(workspace, site, code).returncode
    return workspace.report()


def run_cells(workspace, site, cells):
    with workspace.kernel(env=site.env) as kernel:
        for index, cell in enumerate(cells):
            output = kernel.run(cell, cell_id(index))
            if output.died:
                workspace.report()
                break
        return output


def investigate(workspace, *arguments, **options):
    done = workspace.tfwatch("investigate", "--json", "--no-mask", *arguments, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def edited(report):
    (edit,) = report["remedies"][0]["edits"]
    return edit["after"]


def said(report):
    return "\n".join([*report["evidence"], *report["fixes"]])


def rewrite(workspace, name, change):
    path = workspace.run_dirs()[0] / name
    entries = [change(json.loads(each)) for each in path.read_text().splitlines()]
    path.write_text("".join(json.dumps(e, separators=(",", ":")) + "\n" for e in entries if e))


def test_a_pair_among_thirty_is_found_and_its_edit_works(workspace, site, pair):
    names = [f"other{n}" for n in range(28)]
    for name in names:
        site.install(name, "1.0", name)
    names[11:11], names[29:] = ["alpha"], ["beta"]
    before = crash(workspace, site, "".join(f"import {each}\n" for each in names))
    assert before["remedies"][0]["command"] == f"tfwatch investigate {before['id']}"
    store = postmortem.Store(str(workspace.store))
    os.utime(workspace.run_dirs()[0], (0, 0))  # old enough for the index to be trusted
    assert store.incidents()[0][1].reason is None

    report = investigate(workspace)
    assert len(names) == 30 and len(report["experiments"]) <= 15
    assert report["experiments"][0]["outcome"] == "crashed (SIGSEGV) in `import beta`"
    assert report["reason"]["basis"] == "measured"
    assert "beta crashes when alpha was imported first" in report["reason"]["text"]
    assert report["fixes"] == ["Importing beta before alpha works (tried)."]
    assert store.incidents()[0][1].reason.text == report["reason"]["text"]
    assert run_script(workspace, site, edited(report)).returncode == 0
    assert len(workspace.incidents()) == 1


@pytest.mark.slow
@pytest.mark.parametrize("is_old", [False, True])
def test_imports_that_no_line_names_are_replayed(workspace, site, pair, is_old):
    site.install("plots", "1.0", "plots", "def draw():\n    import alpha")
    (site.folder / "trainer").mkdir()
    (site.folder / "trainer/compiler.py").write_text("import beta")
    site.install("trainer", "1.0", "trainer", "def fit():\n    import trainer.compiler")
    assert workspace.tfwatch("enable").returncode == 0
    cells = ["import plots, trainer", "plots.draw()", "beta = 3\ntrainer.fit()"]
    with workspace.kernel(env=site.env, load=False) as kernel:
        assert [kernel.run(cell).died for cell in cells] == [False, False, True]
        workspace.report()
    if is_old:
        rewrite(workspace, "events.jsonl", lambda e: e["entry"] != "ImportOrder" and e)
    report = investigate(workspace, env=site.env if is_old else None)
    assert "trainer loads beta only at this line" in report["reason"]["text"]
    assert report["fixes"][0] == "Importing beta before alpha works (tried)."
    assert len(workspace.run_dirs()) == 1
    if not is_old:
        assert edited(report).startswith('__import__("beta")')  # the name is the user's
        output = run_cells(workspace, site, [cells[0], edited(report), cells[2]])
        assert not output.died and not output.error


def test_the_users_code_is_not_run_and_nothing_is_written(workspace, site, pair):
    trace = workspace.root / "ran"
    leaves_a_trace = f"open({str(trace)!r}, 'w').close()\n"
    (workspace.cwd / "tools").mkdir()
    (workspace.cwd / "tools/__init__.py").write_text(leaves_a_trace + "from . import models")
    (workspace.cwd / "tools/models.py").write_text(leaves_a_trace + "import alpha")
    (workspace.cwd / "settings.py").write_text(leaves_a_trace)
    nosy = "import contextlib, sys\nassert not sys.stdin.read()\n" + "".join(
        f"with contextlib.suppress(Exception): {each}\n"
        for each in ("import settings", "open('nosy.log', 'w')")
    )
    site.install("nosy", "1.0", "nosy", nosy)
    (workspace.cwd / "job.py").write_text(leaves_a_trace + "import nosy, tools\nimport beta")
    assert workspace.tfwatch("run", "job.py", env=site.env, input="").returncode
    trace.unlink(), (workspace.cwd / "nosy.log").unlink()
    files = set(workspace.cwd.rglob("*"))
    report = investigate(workspace, input="typed", env={"PYTHONDONTWRITEBYTECODE": ""})
    assert report["fixes"][0] == "Importing beta before alpha works (tried)."
    assert not trace.exists() and set(workspace.cwd.rglob("*")) == files
    assert not list(site.folder.rglob("__pycache__"))


def test_a_long_error_is_not_cut_inside_a_secret(workspace, site):
    error = f"raise OSError({'x ' * 80 + 'postgres://me:' + 'hunter2' * 9 + '@db/x'!r})"
    install(site, "alpha", before=f"import sys\nif 'beta' in sys.modules: {error}")
    install(site, "beta", ["alpha"])
    crash(workspace, site, "import alpha\nimport beta")
    done = workspace.tfwatch("investigate", "--json")
    assert "raised OSError" in done.stdout and "hunter2" not in done.stdout + done.stderr


def test_one_import_that_crashes_alone_keeps_the_advice_to_reinstall(workspace, site):
    install(site, "beta", [])
    crash(workspace, site, "import json\nimport beta")
    report = investigate(workspace)
    assert report["reason"]["text"] == "`import beta` crashes by itself, in a new process too."
    assert report["fixes"][0].startswith("Reinstall beta")
    assert "investigate" not in said(report) and "import alone" not in said(report)


@pytest.mark.slow
def test_a_clash_that_shows_only_at_the_exit(workspace, site, pair):
    at_exit = f"void last(void) {{ {CRASH}; }}"
    site.extension("beta._core", 'if (getenv("LOADED_alpha")) atexit(last)', at_exit)
    site.install("beta", "1.0", "beta", LOADS)
    crash(workspace, site, "import alpha\nimport beta\nimport csv")
    report = investigate(workspace)
    assert "crashes at its exit" in report["reason"]["text"]
    assert run_script(workspace, site, edited(report)).returncode == 0


@pytest.mark.slow
def test_the_edit_is_for_the_last_run_of_a_cell(workspace, site, pair):
    with workspace.kernel(env=site.env) as kernel:
        assert kernel.run("import alpha\nimport typo", "first").error
        kernel.run("import alpha\nn = 1", "first")
        assert kernel.run("import beta", "second").died
        workspace.report()
    assert edited(investigate(workspace)).endswith("after alpha\nimport alpha\nn = 1")


@pytest.mark.parametrize(
    ("folder", "loads"), [("site-packages", "import plots\nplots.draw()"), ("libs", "import alpha")]
)
@pytest.mark.slow
def test_what_the_fatal_code_did_before_its_import_counts(workspace, site, pair, folder, loads):
    site.install("plots", "1.0", "plots", "def draw():\n    import alpha")
    site.folder.rename(workspace.root / folder)  # pip's --target takes any name
    adds = f"import sys\nsys.path.append('../{folder}')\n"
    (workspace.cwd / "job.py").write_text(f"{adds}{loads}\nimport beta")
    assert workspace.tfwatch("run", "job.py").returncode
    assert "beta before alpha works" in investigate(workspace)["fixes"][0]


@pytest.mark.slow
def test_three_that_clash(workspace, site):
    install(site, "alpha"), install(site, "gamma"), install(site, "beta", ["alpha", "gamma"])
    crash(workspace, site, "import alpha\nimport csv\nimport gamma\nimport beta")
    report = investigate(workspace)
    assert "when alpha and gamma were imported first" in report["reason"]["text"]
    assert run_script(workspace, site, edited(report)).returncode == 0


@pytest.mark.parametrize(
    ("after_beta", "first_fix"),
    [
        ("os.abort()", "Use alpha and beta in separate notebooks or processes. No order"),
        ("raise ImportError('too late')", "but `import alpha` raised ImportError: too late"),
        pytest.param("time.sleep(600)", "No order that was tried works", marks=pytest.mark.slow),
    ],
)
def test_an_order_works_only_if_every_import_ends(workspace, site, after_beta, first_fix):
    install(site, "alpha", before=f"import os, sys, time\nif 'beta' in sys.modules: {after_beta}")
    install(site, "beta", ["alpha"])
    crash(workspace, site, "import alpha\nimport beta")
    report = investigate(workspace, "--seconds", 60 if "sleep" in after_beta else 600)
    assert first_fix in report["fixes"][0] and "works (tried)" not in said(report)
    assert "beta 1.0 with a release that may not clash with alpha 1.0" in said(report)
    assert "pip install 'beta!=1.0'`" in said(report) and "'alpha!=1.0'`" in said(report)


@pytest.mark.slow
def test_an_order_must_also_suit_the_imports_below_the_fatal_line(workspace, site, pair):
    install(site, "gamma", ["beta"])
    crash(workspace, site, "import alpha\nimport beta\nimport gamma")
    assert "works (tried)" not in said(investigate(workspace))


@pytest.mark.parametrize("line", [SETS, "import settings"])
@pytest.mark.slow
def test_no_edit_takes_an_import_above_its_settings(workspace, site, pair, line):
    (workspace.cwd / "settings.py").write_text(SETS)
    install(site, "beta", ["alpha"], before="import os; os.environ['BACKEND']")
    crash(workspace, site, f"import alpha\n{line}\nimport beta")
    first = investigate(workspace)["remedies"][0]
    assert "beta before alpha" in first["title"] and not first["edits"]


@pytest.mark.parametrize("line", ["%env BACKEND=cpu", "!true pip install beta"])
@pytest.mark.slow
def test_no_edit_takes_an_import_above_a_magic_that_prepares_it(workspace, site, pair, line):
    run_cells(workspace, site, ["import alpha", line, "import beta"])
    first = investigate(workspace)["remedies"][0]
    assert "beta before alpha" in first["title"] and not first["edits"]


@pytest.mark.slow
def test_no_edit_goes_above_a_docstring_or_the_future(workspace, site, pair):
    site.install("plots", "1.0", "plots", "import alpha")
    head = '"""A job."""\nfrom __future__ import annotations\n'
    crash(workspace, site, f"{head}__import__('plots')\nimport beta")
    after = edited(investigate(workspace))
    assert after.startswith(head) and run_script(workspace, site, after).returncode == 0


@pytest.mark.parametrize(("crashes", "says"), [(1, "Nothing reproduced"), (3, "some of the time")])
def test_a_crash_that_does_not_repeat_leaves_the_advice(workspace, site, crashes, says):
    count = workspace.root / "count"
    counts = f"with open({str(count)!r}, 'a') as file: n = file.tell(); file.write('.')\n"
    site.extension("beta._core", CRASH)
    site.install("beta", "1.0", "beta", f"{counts}if n < {crashes}: {LOADS}")
    before = crash(workspace, site, "import beta")
    report = investigate(workspace)
    assert says in report["evidence"][0] and report["reason"] is None
    assert report["fixes"] == [each for each in before["fixes"] if "investigate" not in each]


def test_what_has_gone_since_the_crash_is_named(workspace, site, pair):
    crash(workspace, site, "import alpha\nimport beta")
    shutil.rmtree(site.folder / "alpha")
    assert "No module named 'alpha'" in investigate(workspace)["evidence"][0]
    rewrite(workspace, "header.json", lambda each: each | {"cwd": str(workspace.root / "gone")})
    assert "folder that it ran in is gone" in investigate(workspace)["evidence"][0]
    rewrite(workspace, "environment.json", lambda each: each | {"python": "/gone/python"})
    assert "Python that crashed is gone: /gone/python" in investigate(workspace)["evidence"][0]


@pytest.mark.slow
def test_the_dead_programs_python_needs_no_tfwatch(workspace, site, pair):
    crash(workspace, site, "import alpha\nimport beta")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", workspace.root / "bare"])
    python = str(workspace.root / "bare/bin/python")
    rewrite(workspace, "environment.json", lambda each: each | {"python": python})
    only_the_site = {"search_path": [str(site.folder)]}
    rewrite(workspace, "events.jsonl", lambda e: e | only_the_site if "search_path" in e else e)
    assert "works (tried)" in investigate(workspace)["fixes"][0]


def test_a_record_from_elsewhere_is_refused(workspace, site, pair):
    def refusal():
        done = workspace.tfwatch("investigate")
        assert done.returncode == 2 and "investigate" not in said(workspace.report())
        return done.stderr

    crash(workspace, site, "import alpha\nimport beta")
    header = workspace.run_dirs()[0] / "header.json"
    header.chmod(0o666)
    assert "another user" in refusal()
    header.chmod(0o600)
    if os.geteuid() == 0:
        os.chown(header, 12345, -1)
        assert "another user" in refusal()
    elsewhere = {"host": "elsewhere", "boot_id": "other"}
    rewrite(workspace, "header.json", lambda e: e | {"process": e["process"] | elsewhere})
    assert "another machine" in refusal()
    assert not (header.parent / "investigation.json").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_it(workspace, site, pair, stop):
    crash(workspace, site, "import alpha\nimport beta")
    started = workspace.root / "started"
    daemon = f"import os, time\nif not os.fork(): os.setsid(); open({str(started)!r}, 'w')\n"
    install(site, "alpha", before=daemon + "time.sleep(600)")
    options = {"env": workspace.env | {"TMPDIR": str(workspace.root)}, "cwd": workspace.cwd}
    with psutil.Popen(
        workspace.command("investigate"), stderr=subprocess.PIPE, **options
    ) as command:
        wait_for(started.exists, 60)
        children = command.children(recursive=True)
        command.send_signal(stop)
        progress = command.stderr.read().decode()
        assert command.wait() == (130 if stop == signal.SIGINT else -stop)
    assert len(children) == 3 and "1. All the imports" in progress
    wait_for(lambda: not any(e.is_running() and e.status() != "zombie" for e in children))
    assert workspace.report()["experiments"] == []


@pytest.mark.slow
def test_it_stops_at_its_time_limit(workspace, site, pair):
    crash(workspace, site, "import alpha\nimport beta")
    assert "time limit" in investigate(workspace, "--seconds", 0)["evidence"][0]
    install(site, "alpha", before="import time; time.sleep(600)")
    assert "hung" in investigate(workspace, "--seconds", 15)["evidence"][0]


def test_it_stays_within_the_memory_that_a_neighbour_leaves(workspace, site, pair):
    crash(workspace, site, "import alpha\nimport beta")
    install(site, "alpha", before="heap = [b'x' * 2**20 for _ in range(2000)]")
    holds = "held = b'x' * 250 * 2**20; print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        limits.memory_limit(600) as limit,
        subprocess.Popen([*limit.prefix, sys.executable, "-c", holds], **pipes) as neighbour,
    ):
        neighbour.stdout.readline()
        report = investigate(workspace, prefix=limit.prefix)
        neighbour.communicate(b"\n")
    assert neighbour.returncode == 0
    assert "Too little memory" in report["evidence"][0]


@pytest.mark.slow
def test_two_at_once_leave_one_whole_result(workspace, site, pair):
    crash(workspace, site, "import alpha\nimport beta")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": workspace.env}
    both = [
        subprocess.Popen(workspace.command("investigate"), cwd=workspace.cwd, **quiet)
        for _ in range(2)
    ]
    assert [each.wait() for each in both] == [0, 0]
    assert "works (tried)" in workspace.report()["fixes"][0]
    assert "earlier result is kept" in workspace.tfwatch("investigate", "--seconds", 0).stderr
    assert "works (tried)" in workspace.report()["fixes"][0]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tf_then_triton", "tf_then_torch_optimizer"])
def test_tensorflow_and_triton(workspace, tmp_path_factory, name):
    case = Case.named(str(Path(__file__).parent / "clash_cases" / f"{name}.py"))
    assert case.run(workspace).died
    assert "tfwatch investigate" in workspace.report()["fixes"][0]
    investigate(workspace)
    verdict = postmortem.Store(str(workspace.store)).report().verdict
    assert [each for each in case.phrases("says") if each not in verdict.reason.text] == []
    assert verdict.fixes[0] == "Importing triton before tensorflow works (tried)."
    fresh = Workspace(tmp_path_factory.mktemp("edited"))
    assert remedies.failure_of(verdict.remedies[0], case, fresh) is None
