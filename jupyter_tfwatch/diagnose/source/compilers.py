"""The user's functions that Numba or Cython compiles."""

import ast
import re
from collections.abc import Iterable

from jupyter_tfwatch.diagnose.source import scopes, tree
from jupyter_tfwatch.diagnose.source.editing import Change
from jupyter_tfwatch.diagnose.source.program import Program
from jupyter_tfwatch.diagnose.source.tree import Unit
from jupyter_tfwatch.record.value import Value

_JIT = ("jit", "njit", "vectorize", "guvectorize")
# Cython is not Python, so no syntax tree holds it.
_CYTHON_CELL = re.compile(r"\s*%%cython\b")
_CYTHON_FUNCTION = re.compile(r"(?m)^c?p?def [^(\n=]{0,80}?(\w+) *\(")
_UNCHECKED = re.compile(r"(boundscheck *[(=] *)False(\)?)")


class Jitted(Value):
    name: str  # by which it is called
    function: ast.FunctionDef
    compiler: ast.expr  # the decorator, or the call that holds the options

    def indexes(self, writing: bool) -> bool:
        subscripts = [each for each in ast.walk(self.function) if isinstance(each, ast.Subscript)]
        return any(isinstance(each.ctx, ast.Store) or not writing for each in subscripts)


def _is_jit(program: Program, node: ast.expr) -> bool:
    function = node.func if isinstance(node, ast.Call) else node
    is_for_a_gpu = "cuda" in (program.qualified(function) or tree.code(function)).split(".")
    return program.refers_to(function, "numba", *_JIT) and not is_for_a_gpu


def _jitted(program: Program, node: ast.AST) -> Jitted | None:
    name = scopes.variable(node)
    match name and (program.reaching(node), program.value_of(node)):
        case ast.FunctionDef() as function, _:
            compiler = next((e for e in function.decorator_list if _is_jit(program, e)), None)
            return Jitted(function.name, function, compiler) if compiler else None
        case _, ast.Call(compiler, [ast.Name() as given]) as call if _is_jit(program, compiler):
            if name and isinstance(plain := program.reaching(given), ast.FunctionDef):
                return Jitted(name, plain, compiler if isinstance(compiler, ast.Call) else call)
    return None


def by_numba(program: Program, nodes: Iterable[ast.AST]) -> list[Jitted]:
    """Those that this code names, itself or through the user's other functions."""
    named = program.behind_functions(nodes)
    return list(dict.fromkeys(filter(None, (_jitted(program, each) for each in named))))


def cython_cells(program: Program) -> dict[str, Unit]:
    """By the names of the functions that they define."""
    cells = (each for each in program.units if _CYTHON_CELL.match(each.text))
    return {name: cell for cell in cells for name in _CYTHON_FUNCTION.findall(cell.text)}


def unchecked_in(cell: Unit) -> str | None:
    """The words with which a Cython cell turns the checking of indices off."""
    found = _UNCHECKED.search(cell.text)
    return found and found[0]


def check_indices_in(change: Change, cell: Unit) -> None:
    change.substitute(cell, _UNCHECKED, r"\1True\2")
