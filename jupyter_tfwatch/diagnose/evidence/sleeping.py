"""A loop that sleeps is mostly sampled asleep, and a sleep takes no memory."""

import ast
import itertools
from dataclasses import replace

from jupyter_tfwatch.diagnose.model import Place
from jupyter_tfwatch.diagnose.source import tree
from jupyter_tfwatch.diagnose.source.program import Program


def is_a_sleep(program: Program, node: ast.AST | None) -> bool:
    match node:
        case ast.Expr(inner) | ast.Await(inner):
            return is_a_sleep(program, inner)
        case ast.Call(function):
            # An imported file's own imports are not recorded.
            name = program.qualified(function) or ast.unparse(function)
            return name in ("time.sleep", "asyncio.sleep")
    return False


def around_the_sleep(program: Program, stack: tuple[Place, ...]) -> Place | None:
    """If the user's code was asleep: the nearest loop that does more, or else the caller.

    Either was running too. Which of its other lines took the memory was not seen.
    """
    users = [each for each in stack if each.users]
    called = itertools.takewhile(lambda each: not each.users, stack)
    is_in_a_library = any("/asyncio/" not in (each.file or "") for each in called)
    if not users or is_in_a_library or not _was_asleep(program, users[0]):
        return None
    for place in users:
        statement = program.statement_at(place)
        for loop in tree.loops_around(statement) if statement else ():
            has_ended = statement and any(tree.is_within(statement, e) for e in loop.orelse)
            if not has_ended and not _only_sleeps(program, loop):
                source = program.unit_at(place).lines[loop.lineno - 1].strip()
                return replace(place, line=loop.lineno, source=source, span=None)
    return users[1] if users[1:] else None


def _was_asleep(program: Program, place: Place) -> bool:
    """Not while it worked out for how long, nor on a line that has another statement too."""
    nodes = tree.walk(program.unit_at(place).tree)
    statements = [e for e in nodes if isinstance(e, ast.stmt) and e.lineno == place.line]
    running = [*statements, *filter(None, [program.expression_at(place)])]
    return bool(statements) and all(is_a_sleep(program, each) for each in running)


def _only_sleeps(program: Program, statement: ast.stmt) -> bool:
    if isinstance(statement, tree.LOOPS):
        return all(_only_sleeps(program, each) for each in statement.body)
    return is_a_sleep(program, statement)
