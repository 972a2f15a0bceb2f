"""The memory cases for real: each dies as it should, and the edits that it is offered work."""

import pytest
from support import expectations, memory_cases, remedies, snapshots
from support.kernels import Workspace
from support.memory_cases import Case
from support.replays import Recording

from jupyter_tfwatch import postmortem
from jupyter_tfwatch.diagnose.model import Edit, Effect, Remedy

# The default suite has these. They are quick, and give the watcher time to look.
QUICK_DEATHS = {
    "all_pairs",
    "broadcast_mistaken",
    "cache_unbounded",
    "concat_in_loop",
    "join_repeated_keys",
    "last_traceback",
    "load_lines",
    "pool_workers",
    "size_absurd",
    "summed_loss",
}
QUICK_FIXES = {
    "array_temporaries",
    "broadcast_mistaken",
    "cache_unbounded",
    "full_svd",
    "join_repeated_keys",
    "slices_kept",
}


def slow_except(quick):
    assert quick <= set(memory_cases.names())
    return [
        pytest.param(name, marks=() if name in quick else pytest.mark.slow)
        for name in memory_cases.names()
    ]


@pytest.mark.parametrize("name", slow_except(QUICK_DEATHS))
def test_a_real_death_is_told_truly(workspace, name):
    case = Case.named(name)
    case.run(workspace)
    verdict = postmortem.Store(str(workspace.store)).report(workspace.report()["id"]).verdict
    assert expectations.unmet(case, verdict, is_well_seen=False) == [], expectations.told(verdict)


@pytest.mark.timeout(memory_cases.LONGEST_CELL_S + 100)
@pytest.mark.parametrize("name", slow_except(QUICK_FIXES))
def test_every_edit_works(tmp_path, name):
    offered = Recording.named(f"memory/{name}").replay().document.verdict.remedies
    with_edits = [remedy for remedy in offered if remedy.edits]
    if not with_edits:
        pytest.skip("no remedy has edits")
    failures = [
        "\n".join([remedy.title, *map(snapshots.diff, remedy.edits), failure])
        for number, remedy in enumerate(with_edits)
        if (
            failure := remedies.failure_of(
                remedy, Case.named(name), Workspace(tmp_path / str(number))
            )
        )
    ]
    assert not failures, "\n\n".join(failures)


@pytest.mark.slow
def test_printing_less_in_a_loop_that_ends_works(workspace):
    output = Case.named("endless_print").run(workspace, fixed=True)
    assert not output.died and not output.error


@pytest.mark.parametrize(
    ("after", "effect", "expected"),
    [
        ("X -= mean", Effect.SAME, None),
        ("X += 1", Effect.SAME, "AssertionError"),
        ("X += 1", Effect.CHANGES, None),
        ("X -= average", Effect.CHANGES, "NameError"),
        ("X = X - mean - 0", Effect.SAME, "the kernel died"),
    ],
)
def test_the_rig_tells_a_sound_edit_from_a_bad_one(workspace, after, effect, expected):
    remedy = Remedy("", effect, (Edit(None, None, None, "X = X - mean", after),))
    failure = remedies.failure_of(remedy, Case.named("float32_widened"), workspace)
    assert failure is None if expected is None else failure.startswith(expected), failure
