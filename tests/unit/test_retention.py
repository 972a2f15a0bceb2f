import os
import re
import time

import pytest

from jupyter_tfwatch import cli, postmortem
from jupyter_tfwatch.catalog import Catalog
from jupyter_tfwatch.kernel import header
from jupyter_tfwatch.probes import identity
from jupyter_tfwatch.record import marks, paths, retention, writer
from jupyter_tfwatch.record.schema import Closing, Exit


@pytest.fixture
def store(tmp_path, monkeypatch):
    """Five runs of 1 MB each. Their names give their ages in days."""
    monkeypatch.setenv("TFWATCH_DIR", str(tmp_path))
    for name in ("live-90", "death-60", "death-9", "clean-2", "death-1"):
        directory = writer.create_run(str(tmp_path), name)
        writer.write_entry(directory, paths.HEADER, header.describe(os.getpid(), "kernel", id=name))
        writer.replace_file(os.path.join(directory, paths.STDERR), bytes(990_000))
        if name.startswith("clean"):
            writer.write_entry(directory, paths.CLOSING, Closing(0, "shutdown"))
            writer.write_entry(directory, paths.EXIT, Exit(0, 0))
        elif name.startswith("death"):
            writer.write_entry(directory, paths.EXIT, Exit(0, None, "SIGSEGV"))
        marks.put(str(tmp_path), name, marks.SEEN)
        for file in os.scandir(directory):
            os.utime(file, (0, time.time() - int(name.partition("-")[2]) * 86400))
    return str(tmp_path)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ([], ["clean-2", "death-1", "death-9", "live-90"]),
        (["--days", "5"], ["clean-2", "death-1", "live-90"]),
        (["--mb", "3"], ["death-1", "death-9", "live-90"]),
        (["--mb", "2"], ["death-1", "live-90"]),
        (["--all"], ["live-90"]),
        (["--all", "--dry-run"], ["clean-2", "death-1", "death-60", "death-9", "live-90"]),
    ],
)
def test_clean(store, options, kept):
    assert cli.main(["clean", *options]) == 0
    assert paths.run_ids(store) == kept == sorted(marks.read_all(store, marks.SEEN))


def test_pruning_is_automatic_but_not_constant(store, monkeypatch):
    retention.prune_if_due(store, identity.run_is_live)
    assert "death-60" not in paths.run_ids(store)
    monkeypatch.setenv("TFWATCH_KEEP_DAYS", "0")
    retention.prune_if_due(store, identity.run_is_live)
    assert len(paths.run_ids(store)) == 4


def test_a_deleted_run_leaves_the_index_and_the_others_are_not_diagnosed_again(store):
    for name in paths.run_ids(store):
        os.utime(paths.run_dir(store, name), (0, 1))  # a run that has just changed is not cached
    postmortem.Store(store).runs()
    retention.delete(store, "death-60", "death-9")
    with open(os.path.join(store, paths.INDEX)) as file:
        assert re.findall(r"death-\d+", file.read()) == ["death-1"] * 2
    listed = Catalog(store, lambda directory: pytest.fail(f"diagnosed {directory}")).runs()
    assert {run.id for run in listed} == {"clean-2", "death-1", "live-90"}


@pytest.mark.parametrize("before_reading", [True, False])
def test_a_run_that_is_deleted_while_being_listed_is_left_out(store, before_reading):
    def summarise(directory):
        if before_reading:
            retention.delete(store, "death-1")
        summary = postmortem._summarise(directory)
        retention.delete(store, "death-1")
        return summary

    catalog = Catalog(store, summarise)
    assert {run.id for run in catalog.runs()} == {"clean-2", "death-60", "death-9", "live-90"}
    assert not catalog.unreadable


def test_a_bad_setting_deletes_nothing(store, monkeypatch, capsys):
    monkeypatch.setenv("TFWATCH_KEEP_MB", "lots")
    assert cli.main(["clean"]) == 2
    assert "TFWATCH_KEEP_MB must be a number" in capsys.readouterr().err
    assert len(paths.run_ids(store)) == 5
