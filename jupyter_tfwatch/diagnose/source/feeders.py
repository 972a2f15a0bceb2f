"""Find the statement that feeds a holder. The sampled line is only the busiest one."""

import ast

from jupyter_tfwatch.diagnose import words
from jupyter_tfwatch.diagnose.model import Held
from jupyter_tfwatch.diagnose.source import tree
from jupyter_tfwatch.diagnose.source.program import Program
from jupyter_tfwatch.diagnose.source.tree import Unit
from jupyter_tfwatch.record.value import Value

_GROWING_METHODS = ("append", "appendleft", "extend", "add", "update", "insert", "setdefault")


class Feeder(Value):
    unit: Unit
    statement: ast.stmt
    adds: bool  # to what is there; otherwise it assigns the whole

    @property
    def text(self) -> str:
        """Such as "`kept.append(x)` (cell [3], line 4)"."""
        cell = self.unit.cell
        where = words.basename(cell.file) if cell.is_script else f"cell [{cell.execution_count}]"
        return f"{words.code(tree.code(self.statement))} ({where}, line {self.statement.lineno})"

    @property
    def item(self) -> ast.expr | None:
        """What it adds."""
        match self.statement:
            case ast.Expr(ast.Call(ast.Attribute(_, "append" | "appendleft"), [item])):
                return item
            case ast.Assign([ast.Subscript()], item) | ast.AugAssign(ast.Name(), ast.Add(), item):
                return item
            case ast.Assign([ast.Name(name)], ast.BinOp(ast.Name(same), ast.Add(), item)):
                return item if name == same else None
        return None

    @property
    def builds_on_itself(self) -> bool:
        """As `x = concat([x, part])` does."""
        if not isinstance(self.statement, ast.Assign):
            return False
        targets = {ast.unparse(e) for t in self.statement.targets for e in getattr(t, "elts", [t])}
        named = (
            e for e in ast.walk(self.statement.value) if isinstance(e, ast.Name | ast.Attribute)
        )
        return any(ast.unparse(each) in targets for each in named)


def _is_holder(node: ast.AST, name: str) -> bool:
    """`store.tables` is also `self.tables` inside its class."""
    while isinstance(node, ast.Subscript):
        node = node.value
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return node.func.attr == "setdefault" and _is_holder(node.func.value, name)
    if "." in name:
        return isinstance(node, ast.Attribute) and node.attr == name.rpartition(".")[2]
    return isinstance(node, ast.Name) and node.id == name


def _adds(statement: ast.stmt, name: str) -> bool | None:
    """None where it does not feed the holder at all."""
    for node in ast.walk(statement):
        match node:
            case ast.Call(ast.Attribute(owner, method)) if method in _GROWING_METHODS:
                if _is_holder(owner, name):
                    return True
            case ast.Subscript(owner, _, ast.Store()) if _is_holder(owner, name):
                return True
            case ast.AugAssign(target) if _is_holder(target, name):
                return True
    for node in ast.walk(statement):
        is_target = isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store)
        if is_target and _is_holder(node, name):
            return False
    return None


def _is_empty(statement: ast.stmt) -> bool:
    match getattr(statement, "value", None):
        case ast.List([]) | ast.Dict([]) | ast.Constant(None | 0) | ast.Call(ast.Name(), [], []):
            return True
    return False


def of(program: Program, held: Held) -> Feeder | None:
    found: list[tuple[tuple[int, ...], Feeder]] = []
    is_attribute = "." in held.name
    local_to = None if is_attribute else held.holding.function
    for unit in program.units:
        is_its_cell = unit.cell.is_script or unit.cell.execution_count == held.execution_count
        for node in ast.walk(unit.tree) if held.name.rpartition(".")[2] in unit.text else ():
            if not isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr):
                continue
            adds, function = _adds(node, held.name), getattr(tree.function_of(node), "name", None)
            if adds is None or not (is_its_cell or function) or _is_yet_to_run(program, node):
                continue
            if not adds and ((function != local_to and not is_attribute) or _is_empty(node)):
                continue
            in_loop = bool(tree.loops_around(node))
            rank = (adds, local_to in (None, function), is_its_cell, in_loop, len(found))
            found.append((rank, Feeder(unit, node, adds)))
    return max(found, key=lambda pair: pair[0])[1] if found else None


def _is_yet_to_run(program: Program, statement: ast.stmt) -> bool:
    now = program.now
    if (
        now is None
        or tree.function_of(statement)
        or tree.unit_of(statement) is not tree.unit_of(now)
    ):
        return False
    if loops := tree.loops_around(now):
        return tree.start(statement) > tree.end(loops[-1])
    return tree.start(statement) > tree.end(now) or (
        statement is now
        and isinstance(now, ast.Assign)
        and not isinstance(now.targets[0], ast.Subscript)
    )
