"""A loop that sleeps is mostly sampled asleep, and a sleep takes no memory."""

import ast
from dataclasses import replace

from jupyter_tfwatch.diagnose.model import Place
from jupyter_tfwatch.diagnose.source import tree
from jupyter_tfwatch.diagnose.source.program import Program


def around_the_sleep(program: Program, stack: list[Place]) -> Place | None:
    """If the first of the user's frames only sleeps: the nearest loop that works, or the caller.

    Either was running too. Which of its other lines took the memory was not seen.
    """
    if not stack or not _line_only_sleeps(program, stack[0]):
        return None
    for place in stack:
        statement = program.statement_at(place)
        for loop in tree.loops_around(statement) if statement else ():
            if not _only_sleeps(program, loop):
                source = program.unit_at(place).lines[loop.lineno - 1].strip()
                return replace(place, line=loop.lineno, source=source, span=None)
    return stack[1] if stack[1:] else None


def _line_only_sleeps(program: Program, place: Place) -> bool:
    nodes = tree.walk(program.unit_at(place).tree)
    statements = [e for e in nodes if isinstance(e, ast.stmt) and e.lineno == place.line]
    return bool(statements) and all(_only_sleeps(program, each) for each in statements)


def _only_sleeps(program: Program, statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(function) | ast.Await(ast.Call(function))):
            return program.refers_to(function, "time|asyncio", "sleep")
        case ast.For() | ast.While():
            return all(_only_sleeps(program, each) for each in statement.body)
    return False
