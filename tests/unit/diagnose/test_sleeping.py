"""A sleep is not named as the line that ran out of memory. These records are made up."""

from dataclasses import replace

import pytest

from jupyter_tfwatch import postmortem
from jupyter_tfwatch.diagnose.verdict import diagnose
from jupyter_tfwatch.record import schema as s
from jupyter_tfwatch.record.reader import Record, by_kind

GIB, CELL, MODULE = 2**30, "/tmp/ipykernel_1/1.py", "/data/helper.py"
SOURCE = """import asyncio, robot, time
from time import sleep as pause
def wait():
    for _ in range(3):
        pause(1)
for turn in range(9999):
    kept.append(make())
    total = sum(range(9999))
    time.sleep(1)
    await asyncio.sleep(1)
    wait()
    kept.append(make()); time.sleep(1)
    robot.sleep()
wait()
while child.poll() is None:
    time.sleep(1)
for path in paths:
    print(path)
    for row in load(path):
        time.sleep(delay(row))
else:
    time.sleep(1)"""
LINES = [each.strip() for each in SOURCE.split("\n")]
LOOP_LINE = 6


def in_the_cell(*lines):
    return tuple(s.Frame(CELL, each, "wait" if each == 5 else "<module>") for each in lines)


def killed_at(frames, *more, oom_kills=1, asked_bytes=0):
    before = s.Sample(8, GIB, GIB, GIB, mapped_bytes=GIB, oom_kills=0)
    samples = [before, replace(before, t=9, mapped_bytes=GIB + asked_bytes)]
    cell = s.Cell(1, CELL, SOURCE, 1)
    entries = (cell, s.Limits("cgroup", GIB), s.Stack(9, frames), *samples, *more)
    header = s.Header("x", 0, s.Process("host", 9), "kernel", python="3", library_roots=("/lib/",))
    end = s.Exit(9.01, None, "SIGKILL", oom_kills)
    record = Record(header, by_kind(entries), watcher_exit=end)
    return diagnose(postmortem.facts_of(record))


def tells_of_a_sleep(verdict):
    return any("last seen in a sleep" in each for each in verdict.key_evidence)


@pytest.mark.parametrize(
    ("lines", "named"), [((9,), LOOP_LINE), ((10,), LOOP_LINE), ((5, 11), LOOP_LINE), ((5, 14), 14)]
)
def test_a_sleep_gives_way_to_the_code_around_it(lines, named):
    verdict = killed_at(in_the_cell(*lines))
    assert (verdict.location.line, verdict.location.source) == (named, LINES[named - 1])
    assert (verdict.cause, verdict.running.line) == ("out-of-memory", named)
    assert verdict.stack[0].line == lines[0] and tells_of_a_sleep(verdict)
    assert verdict.expression is None  # no part of the named line was seen to take memory


@pytest.mark.parametrize("line", [7, 8, 12, 13, 16, 19, 22])
def test_a_line_that_does_more_or_has_no_work_around_it_stays(line):
    verdict = killed_at(in_the_cell(line))
    assert verdict.location.line == line and not tells_of_a_sleep(verdict)


@pytest.mark.parametrize(
    "frames",
    [
        (s.Frame(CELL, 20, "<module>", (20, 20, 19, 29)),),
        (s.Frame("/lib/site-packages/timing.py", 1, "delay"), *in_the_cell(20)),
    ],
)
def test_working_out_how_long_to_sleep_is_no_sleep(frames):
    assert killed_at(in_the_cell(20)).location.line == 17
    assert killed_at(frames).location.line == 20


def test_neither_the_sleep_nor_the_loop_is_said_to_have_asked_for_memory():
    verdict = killed_at(in_the_cell(9), asked_bytes=3 * GIB)
    assert verdict.reason.text.startswith("The running code asked for 3 GiB")
    assert "The last request asked for about 3 GiB at once." in verdict.evidence


def test_a_kill_that_was_not_for_memory_names_the_sleep():
    verdict = killed_at(in_the_cell(9), oom_kills=0)
    assert verdict.location.line == 9 and not tells_of_a_sleep(verdict)


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("time.sleep(1)", (None, LOOP_LINE)),
        ("self.model.sleep(1)", (MODULE, 3)),
        ("while True: kept.append(make()); time.sleep(1)", (MODULE, 3)),
    ],
)
def test_a_sleep_in_an_imported_file(source, named):
    frames = (s.Frame(MODULE, 3, "make"), *in_the_cell(7))
    location = killed_at(frames, s.Sources({f"{MODULE}:3": source})).location
    assert (location.file, location.line) == named
