"""What a cell or a file imports as it runs, and what it sets up for those imports."""

import ast
import re
from collections.abc import Iterator

from jupyter_tfwatch.diagnose.source import scopes, settings, syntax, tree
from jupyter_tfwatch.diagnose.source.tree import Unit
from jupyter_tfwatch.record.imports import ImportStep
from jupyter_tfwatch.record.value import Value

_RUN_THEIR_CELL = ("%%time", "%%capture", "%%prun", "%%tfwatch")
_PREPARING_NAMES = ("environ", "putenv", "load_dotenv", "chdir", "addsitedir")
# Any shell command may install or fetch the package, and a script may set anything up.
_PREPARING_MAGIC = re.compile(r"!|%((set_|dot)?env|cd|pushd|run|pip|uv|conda|(micro)?mamba)\b")


class Written(Value):
    step: ImportStep
    level: int  # the dots of a relative import
    line: int
    top: ast.stmt  # the top-level statement that holds it
    is_conditional: bool
    is_tried: bool  # so its code expects that it may fail


def _statements(unit: Unit) -> list[ast.stmt]:
    """Without magics, which parse as `pass`. Under `%%writefile` or `%%script`, none runs here."""
    opening = unit.text.lstrip()
    if opening.startswith("%%") and not opening.startswith(_RUN_THEIR_CELL):
        return []
    return [each for each in unit.tree.body if not isinstance(each, ast.Pass)]


def first_statement(unit: Unit) -> ast.stmt | None:
    """That an import may go above. A docstring and `__future__` must stay first."""
    for each in _statements(unit):
        match each:
            case ast.Expr(ast.Constant(str())) | ast.ImportFrom("__future__"):
                continue
        return each
    return None


def _run_at_once(unit: Unit) -> Iterator[tuple[ast.stmt, ast.AST]]:
    """Each node outside functions, in order, with its top-level statement."""
    for top in _statements(unit):
        nodes = (each for each in ast.walk(top) if not tree.function_of(each))
        yield from ((top, each) for each in sorted(nodes, key=tree.start))


def imports(unit: Unit) -> Iterator[Written]:
    for top, node in _run_at_once(unit):
        match node:
            case ast.Import(aliases):
                steps, level = [ImportStep(each.name) for each in aliases], 0
            case ast.ImportFrom(module, aliases, level):
                names = tuple(each.name for each in aliases if each.name != "*")
                steps = [ImportStep(module or "", names)]
            case _:
                continue
        around = tuple(map(type, tree.ancestors(node)))
        is_conditional = bool({ast.If, ast.ExceptHandler, ast.Match}.intersection(around))
        for step in steps:
            yield Written(step, level, node.lineno, top, is_conditional, ast.Try in around)


def variables_set(unit: Unit) -> Iterator[tuple[int, str, str]]:
    """The line, name and value of each `os.environ["NAME"] = "value"` at the top level."""
    for statement in _statements(unit):
        match statement:
            case ast.Assign(
                [ast.Subscript(owner, ast.Constant(str() as name))], ast.Constant(str() as value)
            ) if syntax.last_name(owner) == "environ":
                yield statement.lineno, name, value


def folders_added(unit: Unit) -> Iterator[str]:
    """The plain strings that it puts on `sys.path`."""
    for _, node in _run_at_once(unit):
        match node:
            case ast.Call(
                ast.Attribute(ast.Attribute(ast.Name("sys"), "path"), "append" | "insert"),
                [*_, ast.Constant(str() as folder)],
            ):
                yield folder


def prepares_imports(statement: ast.stmt) -> bool:
    """Whether a later import may depend on it: on its variables, search path or installs."""
    for node in ast.walk(statement):
        match node:
            case ast.Attribute(ast.Name("sys"), "path" | "setdlopenflags"):
                return True
            case ast.Pass() if _PREPARING_MAGIC.match(settings.magic_at(node)):
                return True
            case _ if syntax.last_name(node) in _PREPARING_NAMES:
                return True
    return False


def prepares_on_import(unit: Unit) -> bool:
    """Whether a file does that outside its functions and classes."""
    run = (e for e in unit.tree.body if not isinstance(e, (*tree.FUNCTIONS, ast.ClassDef)))
    return any(map(prepares_imports, run))


def binds_otherwise(unit: Unit, step: ImportStep) -> bool:
    """Whether a name that this import binds has another meaning in the unit."""
    package = step.module.partition(".")[0]
    meanings = {name: f"{step.module}.{name}" for name in step.names} or {package: package}
    return any(
        not isinstance(binding, ast.alias) or scopes.imported_name(binding) != meaning
        for name, meaning in meanings.items()
        if name in unit.text
        for binding in scopes.bindings(unit.tree).get(name, ())
    )
