"""What a reader who has not seen the notebook needs, besides the verdict."""

import ast
import math
import re
from collections.abc import Iterator

from jupyter_tfwatch.diagnose import words
from jupyter_tfwatch.diagnose.evidence import history, holders
from jupyter_tfwatch.diagnose.evidence.expression import Expression, package_of
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.diagnose.model import Place, Verdict
from jupyter_tfwatch.diagnose.source import origins, scopes, syntax, tree
from jupyter_tfwatch.diagnose.source.tree import Unit
from jupyter_tfwatch.record.holdings import Column, Form, Holdings, Operand
from jupyter_tfwatch.record.schema import Cell, Environment
from jupyter_tfwatch.record.value import Value

_MOST_CELLS = 30
_MOST_USES = 8  # of one variable
_MOST_LIBRARY_VARIABLES = 7  # of one frame
_MOST_USERS_FRAMES = 20
# A fix may lean on these, so the reader must know which are there.
_USEFUL_PACKAGES = "numpy pandas scipy scikit-learn pyarrow polars duckdb dask numba"
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "skimage": "scikit-image", "PIL": "pillow"}
_PLUMBING = re.compile(r"joblib/|/utils/parallel\.py|/contextlib\.py|<frozen |/threading\.py")


class Needed(Value):
    """The lines of a statement that the fatal line depends on, at this many removes."""

    first: int
    last: int
    distance: int


class Quoted(Value):
    """A whole cell or script. It is cut only after masking, which needs a secret's context."""

    place: Place
    source: str
    needed: tuple[Needed, ...]
    running_lines: tuple[int, ...] = ()
    was_edited: bool = False  # another version of it has run since


class Measured(Value):
    name: str
    what: str
    columns: tuple[Column, ...] = ()  # of a wide table, only some are recorded
    column_count: int = 0


class Background(Value):
    cells: tuple[Quoted, ...] = ()  # in the order in which they ran
    cells_left_out: int = 0
    operands: tuple[Measured, ...] = ()
    variables: tuple[Measured, ...] = ()
    files: tuple[str, ...] = ()
    library_frames: tuple[str, ...] = ()  # outermost first
    used_later: tuple[str, ...] | None = None  # None where the cells below are not known
    tried: tuple[str, ...] = ()
    versions: tuple[str, ...] = ()
    also_installed: tuple[str, ...] = ()


def of(facts: Facts, verdict: Verdict) -> Background:
    if facts.live:  # there is no fatal line to follow back
        return Background()
    places = list(dict.fromkeys(e for e in (facts.location, facts.running, *facts.stack) if e))
    places = [each for each in places if each.users][:_MOST_USERS_FRAMES]
    statements = _statements(facts, places)
    cells = _cells(facts, places, statements)
    nearest = sorted(cells, key=lambda c: min((each.distance for each in c.needed), default=0))
    kept = set(map(id, nearest[:_MOST_CELLS]))
    expression = Expression(facts, facts.location or Place())
    given = expression.operands
    versions, also_installed = _versions(facts, verdict, statements)
    return Background(
        cells=tuple(each for each in cells if id(each) in kept),
        cells_left_out=len(cells) - len(kept),
        operands=tuple(_measured(e.name, e.form, e.distinct_on_shared) for e in given),
        variables=tuple(_variables(facts, expression, statements, {e.name for e in given})),
        files=tuple(_files(expression)),
        library_frames=tuple(_library_frames(expression)),
        used_later=_used_later(facts, cells),
        tried=tuple(_tried(facts, verdict.cause)),
        versions=versions,
        also_installed=also_installed,
    )


def _units(facts: Facts) -> list[Unit]:
    """The diagnosis reads only the latest cells, but the imports may be in the very first."""
    recent = facts.code.units
    known = {each.text for each in recent}
    older = {e.source: e for e in facts.record.all(Cell) if e.source not in known}
    return [*(Unit(each, is_editable=True) for each in older.values()), *recent]


def _statements(facts: Facts, places: list[Place]) -> dict[ast.stmt, int]:
    running: list[ast.stmt] = []
    for place in places:
        found = facts.code.statement_at(place)
        running += [found] if found else facts.code.unit_at(place).tree.body
    return origins.of(facts.code, _units(facts), running)


def _cells(facts: Facts, places: list[Place], statements: dict[ast.stmt, int]) -> list[Quoted]:
    units = [facts.code.unit_at(each) for each in places]
    needed: dict[Unit, list[Needed]] = {each: [] for each in units}
    for statement, distance in statements.items():
        first = min(
            tree.start(e)[0] for e in (statement, *getattr(statement, "decorator_list", ()))
        )
        if unit := tree.unit_of(statement):
            needed.setdefault(unit, []).append(Needed(first, tree.end(statement)[0], distance))
    latest = {each.cell_id: each.source for each in facts.record.all(Cell) if not each.nested}
    found: dict[str, Quoted] = {}
    # Of an imported file only single lines are recorded, and they have no time.
    for unit in sorted((each for each in needed if each.cell.t), key=lambda each: each.cell.t):
        cell, earlier = unit.cell, found.pop(unit.text, None)
        lines = [place.line for place, own in zip(places, units, strict=True) if own is unit]
        found[unit.text] = Quoted(
            Place(file=cell.file if cell.is_script else None, execution_count=cell.execution_count),
            unit.text,
            (*needed[unit], *(earlier.needed if earlier else ())),
            tuple(filter(None, lines)),
            bool(cell.cell_id) and not cell.nested and latest.get(cell.cell_id) != unit.text,
        )
    return list(found.values())


def _measured(name: str, form: Form, distinct_on_shared: int | None = None) -> Measured:
    what = holders.described(form)
    if form.family == "object" and form.package not in ("", "builtins", "__main__"):
        what += f" ({form.package})"
    if form.items is not None and form.family != "cache":
        what = f"{form.type} of {what}"
    if form.item_shape:
        what += f", like {form.item_dtype or ''} {words.dimensions(form.item_shape)}"
    if form.dims:
        what += f", dimensions ({', '.join(form.dims)})"
    if distinct_on_shared:
        what += f"; {distinct_on_shared:,} different rows in the key-like columns of both tables"
    return Measured(name, what, form.columns or (), math.prod((form.shape or ())[1:2]))


def _is_data(form: Form) -> bool:
    return bool(form.shape or form.items) and form.family != "text"


def _variables(
    facts: Facts, expression: Expression, statements: dict[ast.stmt, int], told: set[str]
) -> Iterator[Measured]:
    """Those that the quoted code names, nearest to the fatal line first."""
    seen: dict[str, Form] = {}
    for look in expression.looks[:1]:
        for call in (*look.calls[-1:], *(look.callers or ())):
            seen = {each.name: each.form for each in call.operands if each.name} | seen
    between = next((e for e in reversed(facts.record.all(Holdings)) if not e.live), None)
    rebound = scopes.bindings(facts.code.units[-1].tree) if facts.code.units else {}
    for held in filter(None, [holders.at_the_end(facts.record, facts.cell), between]):
        is_fresh = held is not between and (facts.cell is None or held.t >= facts.cell.t)
        for each in held.ram:
            if each.is_variable and (is_fresh or each.name not in rebound):
                seen.setdefault(each.name, each.form)
    nodes = (
        node
        for each in filter(None, [expression.statement, *statements])
        for node in tree.walk(each)
    )
    for name in dict.fromkeys(map(scopes.variable, nodes)):
        if name and name in seen and name not in told and _is_data(seen[name]):
            yield _measured(name, seen[name])


def _files(expression: Expression) -> Iterator[str]:
    for look in expression.looks[:1]:
        for each in look.files:
            # A file that is mapped, or read by several threads, may keep its position at the start.
            read = f", read up to {words.size(each.position)}" if each.position else ""
            yield f"`{each.path}` was open: {words.size(each.bytes)}{read}"


def _library_frames(expression: Expression) -> Iterator[str]:
    """Each with the arrays and settings that no frame above it has shown."""
    calls = {(each.file, each.function): each for each in expression.library_calls}
    frames = [(each.file or "", each.function or "") for each in expression.beneath] or list(calls)
    frames = [each for each in dict.fromkeys(frames) if not _PLUMBING.search(each[0])]
    shown = set[str]()
    for position, (file, function) in enumerate(frames):
        call = calls.get((file, function))
        operands = sorted(call.operands if call else (), key=lambda each: not each.form.shape)
        new = [e for e in dict.fromkeys(map(_library_variable, operands)) if e and e not in shown]
        shown |= set(new)
        if new or position in (0, len(frames) - 1):
            name = f"`{function}` in `{words.slashed(file).rpartition('-packages/')[2]}`"
            yield ": ".join(filter(None, [name, "; ".join(new[:_MOST_LIBRARY_VARIABLES])]))


def _library_variable(operand: Operand) -> str | None:
    name, form = operand.name.removeprefix("self."), operand.form
    if operand.number is not None:
        return f"`{name}={operand.number:.12g}`"
    if operand.label:
        return f"`{name}={operand.label!r}`"
    if not (name and form.shape) or form.family == "bytes":
        return None
    what = words.dimensions(form.shape) if form.family == "shape" else holders.described(form)
    return f"`{name}` ({what})"


def _used_later(facts: Facts, cells: list[Quoted]) -> tuple[str, ...] | None:
    if facts.context.later_cells is None:
        return None
    ours = {each.name for each in facts.holders}
    for cell in cells:
        bound = scopes.bindings(syntax.parse(cell.source))
        ours |= {name for name, nodes in bound.items() if not isinstance(nodes[-1], ast.alias)}
    return tuple(
        ", ".join(f"`{each}`" for each in uses[:_MOST_USES] or [name])
        for name, uses in origins.read_by(facts.context.later_cells).items()
        if name in ours
    )


def _tried(facts: Facts, cause: str) -> Iterator[str]:
    yield from history.failed_fixes(facts, cause)[0]
    yield from history.repeats(facts, cause)[0]
    here = facts.location
    if here and here.cell_id:
        earlier = (*facts.context.survived, *facts.context.earlier)
        places = [each.location for each in earlier if each.cause == cause and each.location]
        for source in dict.fromkeys(each.source for each in places if each.cell_id == here.cell_id):
            if source and source != here.source:
                yield f"An earlier version of this cell failed the same way, at `{source}`"


def _versions(
    facts: Facts, verdict: Verdict, statements: dict[ast.stmt, int]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Of the packages that took part, and of others that a fix could use."""
    environment = facts.record.last(Environment) or Environment()
    nodes = (node for each in statements for node in tree.walk(each))
    modules = [
        *([verdict.native.package or ""] if verdict.native else []),
        *(package_of(each.file) for each in facts.stack if not each.users),
        *(scopes.imported_name(e).partition(".")[0] for e in nodes if isinstance(e, ast.alias)),
    ]
    owners = _DISTRIBUTIONS | environment.owners
    involved = dict.fromkeys(owners.get(e, e).lower().replace("_", "-") for e in modules)
    others = [each for each in _USEFUL_PACKAGES.split() if each not in involved]
    known = environment.packages
    return (
        tuple(f"{each} {known[each]}" for each in involved if each in known),
        tuple(f"{each} {known[each]}" for each in others if each in known),
    )
