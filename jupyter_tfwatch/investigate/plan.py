"""The imports of a run, in their order, put together from its record.

The cells give the import statements. The modules that were noted after each cell add what no
statement names, and the stack adds the import that crashed.
"""

import math
import os
from collections.abc import Iterator

from jupyter_tfwatch.diagnose.evidence import importing
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.diagnose.source import imported
from jupyter_tfwatch.diagnose.source.tree import Unit
from jupyter_tfwatch.investigate.own_modules import ModuleFiles
from jupyter_tfwatch.record import modules
from jupyter_tfwatch.record.imports import UNKNOWN_TIME, ImportOrder, ImportStep, Spot
from jupyter_tfwatch.record.schema import Cell, Environment, Modules
from jupyter_tfwatch.record.value import Value

_NEVER_REPLAYED = ("tfwatch", "jupyter_tfwatch", "__future__", "sitecustomize", "usercustomize")


class Planned(Value):
    step: ImportStep
    spot: Spot | None = None  # the top-level statement that led to it, or else its cell's first
    is_tried: bool = False  # its code expects that it may fail
    is_outdated: bool = False  # its cell was run again later, or has not run

    @property
    def may_fail(self) -> bool:
        return self.is_tried or self.is_outdated


class Plan:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._modules = facts.record.last(Modules) or Modules()
        self._order = facts.record.last(ImportOrder) or ImportOrder()
        self._environment = facts.record.last(Environment) or Environment()
        self.files = ModuleFiles(self._search_path(), facts.header.library_roots)
        self.variables: dict[str, str] = {}  # those that the code set
        self.steps: list[Planned] = []
        self.crashed = importing.crashed_import(facts)
        self.unfinished_packages = _being_imported(self.crashed)
        units = [each for each in facts.code.units if not each.cell.nested]
        fatal = next((e for e in units[::-1] if facts.cell and e.text == facts.cell.source), None)
        self._add_finished(units, fatal)
        self.survived = len(self.steps)  # this many are known to have ended in the kernel
        now = None if facts.while_exiting else facts.code.now
        line = now.lineno if now else math.inf
        if fatal:
            self._add_written(fatal, until=line)
        self._add_from_the_crash(fatal, line)
        self.reached = len(self.steps)  # the others come after the fatal line
        if fatal:
            self._add_written(fatal, after=line)
        for text in facts.context.later_cells or ():
            self._add_written(Unit(Cell(0, "", text)), after=0)

    def _search_path(self) -> list[str]:
        header = self._facts.header
        script = header.notebook if header.kind == "script" else None
        recorded = self._order.search_path
        found = [
            *([os.path.dirname(script)] if script else []),
            *(recorded or ("", *os.environ.get("PYTHONPATH", "").split(os.pathsep))),
            *header.library_roots,
            *self._added_by_the_fatal_cell(),
            "",
        ]
        return list(dict.fromkeys(os.path.normpath(os.path.join(header.cwd, e)) for e in found))

    def _added_by_the_fatal_cell(self) -> Iterator[str]:
        """The path was recorded before it ran, so its code and the stack are asked."""
        if self._facts.cell:
            yield from imported.folders_added(Unit(self._facts.cell))
        for file in importing.libraries_of(self._facts).files:
            if file.module:
                yield file.path.rpartition(os.sep + file.module.replace(".", os.sep))[0]
        for place in self._facts.stack:
            if place.users and place.file:
                yield _above_its_package(place.file)

    def _add_finished(self, units: list[Unit], fatal: Unit | None) -> None:
        seen_at = self._order.seen_at
        waiting, previous = list(seen_at), None
        for unit in [*(each for each in units if each is not fatal), None]:
            while waiting and (unit is None or seen_at[waiting[0]] < unit.cell.t):
                name = waiting.pop(0)
                is_placed = seen_at[name] != UNKNOWN_TIME
                in_fatal = fatal and seen_at[name] > fatal.cell.t
                spot = _start_of(fatal if in_fatal else previous) if is_placed else None
                self._add_unwritten(name, spot)
            if unit:
                self._add_written(unit, has_ended=True)
            previous = unit

    def _add_written(
        self, unit: Unit, until: float = math.inf, after: float = -1, has_ended: bool = False
    ) -> None:
        if after < 0:
            set_here = imported.variables_set(unit)
            self.variables |= {name: value for line, name, value in set_here if line <= until}
        for written in imported.imports(unit):
            if written.level or not after < written.line <= until:
                continue
            is_own = self.files.is_own(written.step.module)
            for each in self.files.imported_by(written.step) if is_own else [written]:
                is_sure = not (has_ended or each.is_conditional or written.is_conditional)
                if is_sure or self._was_loaded(each.step.package, has_ended):
                    spot = Spot(unit.cell.t, written.top.lineno)
                    is_tried = each.is_tried or written.is_tried
                    self._add(Planned(each.step, spot, is_tried, not unit.is_editable))

    def _was_loaded(self, package: str, has_ended: bool) -> bool:
        if package in self._modules.names:
            return True
        if not has_ended:
            return package in self._environment.owners
        # The record lists no module of the standard library, and none that begins with "_".
        is_unlisted = modules.is_standard(package) or package.startswith("_")
        return is_unlisted and self.files.file_of(package) is not None

    def _add_unwritten(self, package: str, spot: Spot | None) -> None:
        is_named = any(each.step.package == package for each in self.steps)
        is_kernels = self._facts.header.kind == "kernel" and package in modules.KERNEL_PACKAGES
        if self.files.file_of(package) and not (
            is_named or is_kernels or self.files.is_own(package)
        ):
            self._add(Planned(ImportStep(package), spot))

    def _add_from_the_crash(self, fatal: Unit | None, line: float) -> None:
        """The fatal cell had no end at which its modules could be noted."""
        module = self.crashed.module if self.crashed else None
        top = module and module.partition(".")[0]
        this_cell = self.steps[self.survived :]
        at = next((n for n, each in enumerate(this_cell) if each.step.package == top), None)
        is_written = at is not None and not (self.crashed and self.crashed.caller)
        last = self.steps[self.survived + at :] if at is not None and is_written else []
        del self.steps[len(self.steps) - len(last) :]
        # Native code that a call loaded, apart from what the crashed import brings by itself.
        needs = {name for each in self.crashed.chain for name in each.needs} if self.crashed else ()
        for package, owner in sorted(self._environment.owners.items()):
            is_brought = package in self.unfinished_packages or (is_written and owner in needs)
            if package.isidentifier() and package != top and not is_brought:
                self._add_unwritten(package, _start_of(fatal))
        self.steps += last
        if module and not self.files.is_own(module):
            self._add(Planned(ImportStep(module), _start_of(fatal)))

    def _add(self, planned: Planned) -> None:
        package = planned.step.package
        is_a_joke = package in ("antigravity", "this")  # one opens a browser
        if is_a_joke or package in _NEVER_REPLAYED:
            return
        known = next((n for n, each in enumerate(self.steps) if each.step == planned.step), None)
        if known is None:
            self.steps.append(planned)
        elif self.steps[known].is_outdated and not planned.is_outdated:
            self.steps[known] = planned

    def place_before(self, number: int) -> int:
        """The step that an import would go before, if written above the code that led to this."""
        spot = self.steps[number].spot
        if spot is None:
            return 0
        return next(
            n
            for n, each in enumerate(self.steps)
            if each.spot and each.spot.cell_t == spot.cell_t and each.spot.line >= spot.line
        )

    def with_moved(self, step: ImportStep, before: int) -> list[Planned]:
        """As the edit leaves them: the import is added above, and also stays where it was."""
        at = self.place_before(before)
        return [*self.steps[:at], Planned(step), *self.steps[at:]]


def _above_its_package(file: str) -> str:
    folder = os.path.dirname(file)
    is_package = os.path.isfile(os.path.join(folder, "__init__.py"))
    return _above_its_package(folder) if is_package and folder != file else folder


def _being_imported(crashed: importing.Import | None) -> list[str]:
    """Innermost first."""
    names = (each.module for each in (crashed.loading if crashed else ()))
    return list(dict.fromkeys(each.partition(".")[0] for each in names if each))


def _start_of(unit: Unit | None) -> Spot | None:
    first = imported.first_statement(unit) if unit else None
    return Spot(unit.cell.t, first.lineno) if unit and first else None
