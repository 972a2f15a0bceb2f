"""Code that merely ran earlier is not blamed for a crash that has a reason of its own."""

import pytest

from jupyter_tfwatch import postmortem
from jupyter_tfwatch.diagnose.fixes.crashes import table
from jupyter_tfwatch.diagnose.fixes.crashes.crash import Crash
from jupyter_tfwatch.diagnose.verdict import diagnose
from jupyter_tfwatch.record import schema as s
from jupyter_tfwatch.record.crashes import Surroundings
from jupyter_tfwatch.record.dumps import NativeFault, NativeFrame, OutputLine
from jupyter_tfwatch.record.holdings import Call
from jupyter_tfwatch.record.libraries import (
    CodeFile,
    Distribution,
    Install,
    Libraries,
    Mismatches,
    OldBuild,
)
from jupyter_tfwatch.record.reader import Record

END = 100.0
PYTHON = "libpython3.12.so.1.0"
APPLICATION = "app = QApplication([])"


def row_for(sources, library, signal="SIGSEGV", printed=()):
    header = s.Header(
        "x",
        0,
        s.Process("host", 9),
        "kernel",
        python="3",
        keeps_stderr=True,
        library_roots=("/opt/python3.12/",),
    )
    frames = (NativeFrame(f"/opt/{library}", "work", "+0x1"),)
    cells = [s.Cell(n, f"/tmp/ipykernel_1/{n}.py", each, n) for n, each in enumerate(sources, 1)]
    record = Record(
        header,
        {s.Cell: cells},
        output=tuple(OutputLine(END, line) for line in printed),
        fault=NativeFault(END, signal, 1, 8, 0, None, None, 9, 9, None, frames),
        watcher_exit=s.Exit(END, None, signal),
    )
    cause = "segfault" if signal == "SIGSEGV" else "abort"
    found = table.answer_for(Crash(postmortem.facts_of(record), cause))
    return found and found[0].id


def test_a_ctypes_call_that_was_given_no_memory_wrote_none():
    loading = "import ctypes\nlibc = ctypes.CDLL(None)\n"
    assert row_for([loading + "libc.read(0, buffer, 99)", "f()"], PYTHON) == "ctypes"
    assert row_for([loading + "libc.malloc_trim(0)", "f()"], PYTHON) is None


def test_a_module_of_pythons_own_is_not_taken_for_the_users_cython():
    cells, name = ["import pyximport", "f()"], "_json.cpython-312-x86_64-linux-gnu.so"
    assert row_for(cells, f"build/{name}") == "cython-indices"
    assert row_for(cells, f"python3.12/lib-dynload/{name}") is None


def test_a_second_application_is_not_blamed_where_qt_gave_another_reason():
    twice, library = [APPLICATION, APPLICATION, "f()"], "libQt5Core.so.5"
    assert row_for(twice, library, "SIGABRT") == "qt-second-application"
    said = ["QThread: Destroyed while thread is still running"]
    assert row_for(twice, library, "SIGABRT", said) != "qt-second-application"


def test_a_guess_yields_to_what_the_crash_shows():
    twice = [APPLICATION, APPLICATION, "f()"]
    assert row_for(twice, PYTHON) == "qt-second-application"
    assert row_for(twice, PYTHON, printed=["fatal: the grid is corrupt"]) == "last-words"


def verdict_of(source, frames, others=0, has_jumped=False, variables=None, installed=(), also=None):
    """A segfault on the last line, where `others` more threads were too."""
    file, line = "/tmp/ipykernel_1/1.py", source.count("\n") + 1
    header = s.Header(
        "x",
        0,
        s.Process("host", 9),
        "kernel",
        python="3.11.0",
        variables=variables or {},
        library_roots=("/site-packages",),
    )
    function = "read" if others else "<module>"
    entries = {
        s.Cell: [s.Cell(1, file, source, 1)],
        s.Capture: [s.Capture(END, (s.Frame(file, line, function),), (), not others)],
        Surroundings: [
            Surroundings(END, ((Call(file=file, line=line, function=function),),) * others)
        ],
        Libraries: [Libraries(distributions=installed)],
        s.Environment: [s.Environment(python="/env/bin/python")],
        **(also or {}),
    }
    frames = tuple(NativeFrame(f"/opt/{path}", symbol, "+0x1") for path, symbol in frames)
    fault = NativeFault(END, "SIGSEGV", 1, 0, 0, None, None, 9, 9, None, frames, None, has_jumped)
    record = Record(header, entries, fault=fault, watcher_exit=s.Exit(END, None, "SIGSEGV"))
    return diagnose(postmortem.facts_of(record))


def blames_threads(verdict):
    return bool(verdict.reason) and verdict.reason.mechanism == "threads-in-library"


def test_threads_that_wait_for_h5pys_own_lock_are_not_blamed():
    source, through = "def read(): file['v'][:]", ("h5py/_proxy.so", "")
    assert not blames_threads(verdict_of(source, [("h5py.libs/libhdf5.so", ""), through], 3))
    shared = [("lib/libhdf5.so", ""), through]
    assert not blames_threads(verdict_of(source, shared, 3))
    assert blames_threads(verdict_of(f"import netCDF4\n{source}", shared, 3))


def test_xarrays_lock_is_not_blamed_where_there_was_one_thread():
    source = "import xarray\nxarray.open_dataset(path, lock=False).load()"
    assert not blames_threads(verdict_of(source, [("libnetcdf.so", "")]))


def test_a_line_that_only_names_a_block_takes_no_lock():
    source = "import threading\nlock = threading.Lock()\ndef read(): file[block]"
    assert blames_threads(verdict_of(source, [("libnetcdf.so", "")], 3))
    waiting = source.replace("file[block]", "\n    with lock: file[0]")
    assert not blames_threads(verdict_of(waiting, [("libnetcdf.so", "")], 3))


@pytest.mark.parametrize(("cell_is_in", "is_edited"), [("dask/base.py", True), ("json.py", False)])
def test_a_dask_thread_that_crashes_after_the_cell_has_stopped_waiting(cell_is_in, is_edited):
    pool = "/site-packages/concurrent/futures/thread.py"
    worker = (s.Frame("/site-packages/dask/local.py", 1, "execute_task"), s.Frame(pool, 1, "run"))
    cell = (
        s.Frame(f"/site-packages/{cell_is_in}", 1, "f"),
        s.Frame("/tmp/ipykernel_1/1.py", 2, "<module>"),
    )
    also = {
        s.Capture: [s.Capture(END, worker, cell, False)],
        Surroundings: [Surroundings(END, ((Call(file=pool, line=1, function="_worker"),),))],
    }
    first = verdict_of("import dask\nwork()", [("libnetcdf.so", "")], also=also).remedies[0]
    assert 'scheduler="synchronous"' in first.title and bool(first.edits) == is_edited


@pytest.mark.parametrize(("displaced", "asked"), [("abc", "'numpy<2'"), ("abcd", "'meshes>1.0'")])
def test_numpy_1_comes_first_unless_it_would_displace_many_packages(displaced, asked):
    old = OldBuild("/opt/meshes.so", Install("pip", ("meshes>1.0",)))
    back = Install("pip", ("numpy<2",), tuple(displaced))
    also = {
        Libraries: [Libraries(files=(CodeFile(old.path, old.path, packages=("meshes",)),))],
        Mismatches: [Mismatches(old_builds=(old,), to_numpy_1=back)],
    }
    first = verdict_of("work()", [("meshes.so", "")], also=also).remedies[0]
    assert first.command == f"/env/bin/python -m pip install {asked}"


OPENING = ("libvtkRenderingUI.so", "vtkXRenderWindowInteractor::Initialize()")
IN_XLIB = [("libX11.so.6", "XSync"), OPENING]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("show()", "no-display"),
        ("# start_xvfb()\nprint(os.environ.get('DISPLAY'))\nshow()", "no-display"),
        ("pv.start_xvfb()\nshow()", "segfault"),
        ("os.environ['DISPLAY'] = ':1'\nshow()", "segfault"),
        ("%env DISPLAY=:1\nshow()", "segfault"),
        ("from pyvirtualdisplay import Display\nshow()", "segfault"),
    ],
)
def test_a_display_is_missing_unless_the_code_made_one(source, cause):
    assert verdict_of(source, IN_XLIB).cause == cause


def test_other_crashes_in_vtk_are_not_put_down_to_the_display():
    assert verdict_of("show()", IN_XLIB, variables={"DISPLAY": ":0"}).cause == "segfault"
    in_a_filter = [("libvtkFiltersCore.so", "vtkContourFilter::RequestData()"), OPENING]
    assert verdict_of("show()", in_a_filter).cause == "segfault"


@pytest.mark.parametrize(
    ("version", "installer", "opening", "command"),
    [
        ("9.3.1", "uv", "Upgrade", "uv pip install --python /env/bin/python --upgrade 'vtk>=9.4'"),
        ("9.3.1", "debian", "Upgrade", None),
        ("9.10.0", "pip", "Install OSMesa", None),
    ],
)
def test_vtks_fix_fits_its_version_and_installer(version, installer, opening, command):
    frames = [("libvtkRenderingOpenGL2.so", "vtkOpenGLRenderWindow::CreateFramebuffers()"), OPENING]
    installed = (Distribution("vtk", version, installer),)
    first = verdict_of("show()", frames, has_jumped=True, installed=installed).remedies[0]
    assert first.title.startswith(opening) and first.command == command
