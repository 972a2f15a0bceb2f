"""Another release of a package: what most often ends a crash whose reason is not known."""

from collections.abc import Iterator, Sequence

from jupyter_tfwatch.diagnose import installers, words
from jupyter_tfwatch.diagnose.evidence import importing, install_commands
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.diagnose.fixes.crashes.crash import Crash
from jupyter_tfwatch.diagnose.model import Remedy
from jupyter_tfwatch.diagnose.rules.crashes import INTERPRETER
from jupyter_tfwatch.diagnose.source import imported
from jupyter_tfwatch.record import ownership
from jupyter_tfwatch.record.libraries import Mismatches, OtherRelease
from jupyter_tfwatch.record.schema import Environment

# Code that imports these can hand any package a bad pointer.
_UNCHECKED = frozenset({"ctypes", "cffi", "numba", "cython", "Cython", "pyximport", "mmap"})


def _recorded(facts: Facts) -> dict[str, OtherRelease]:
    return {e.name: e for e in (facts.record.last(Mismatches) or Mismatches()).other_releases}


def named(facts: Facts, name: str) -> str:
    on_the_stack = {each.name: each.version for each in importing.libraries_of(facts).distributions}
    release = _recorded(facts).get(name)
    return f"{name} {release.version if release else on_the_stack.get(name, '')}".strip()


def _to_try(facts: Facts, name: str, opening: str) -> Iterator[Remedy]:
    release = _recorded(facts).get(name)
    if not (release and release.install):
        return
    python = (facts.record.last(Environment) or Environment()).python or "python"
    command = installers.install(python, release.install.installer, release.install.requirements)
    back = install_commands.command(facts, {name: f"=={release.version}"})
    if command and back:
        restart = ", then restart the kernel" if facts.header.kind == "kernel" else ""
        yield Remedy(f"{opening}: `{command}`{restart}. To go back: `{back}`.", command=command)


def _may_be_the_users(crash: Crash) -> bool:
    facts = crash.facts
    used = {e.step.package for unit in facts.code.known_units for e in imported.imports(unit)}
    is_own = any(
        each.path.endswith(".so") and ownership.is_users(each.path, facts.header.library_roots)
        for each in importing.native_files(facts)
        if not each.packages
    )
    return is_own or crash.is_in("_ctypes|_cffi") or bool(used & _UNCHECKED)


def of_the_called(crash: Crash) -> Iterator[Remedy]:
    name = importing.package_called(crash.facts)
    # A crash in Python itself comes of earlier damage, which any code may have done.
    if (
        name
        and crash.library
        and not (INTERPRETER.match(crash.library) or _may_be_the_users(crash))
    ):
        opening = (
            f"Try replacing {named(crash.facts, name)}, which often ends such a crash, but may not"
        )
        yield from _to_try(crash.facts, name, opening)


def of_a_clash(facts: Facts, modules: Sequence[str]) -> Iterator[Remedy]:
    """`modules` are in the order of their imports. The last one, which crashed, is tried first."""
    files = importing.libraries_of(facts).files
    owners = {e.module.partition(".")[0]: e.packages[0] for e in files if e.module and e.packages}
    owners = (facts.record.last(Environment) or Environment()).owners | owners
    tops = (each.partition(".")[0] for each in reversed(modules))
    names = list(dict.fromkeys(owners[each] for each in tops if each in owners))
    for name in names:
        others = words.listing([named(facts, each) for each in names if each != name])
        beside = f" with a release that may not clash with {others}" if others else ""
        opening = f"Or replace {named(facts, name)}{beside} (not tried)"
        yield from _to_try(facts, name, opening)
