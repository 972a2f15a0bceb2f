"""What the code that ran after a save did to the variables, as far as its source shows."""

import ast
from collections.abc import Iterator

from jupyter_tfwatch.diagnose.evidence import places
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.diagnose.source import scopes, tree
from jupyter_tfwatch.record.saves import SaveBegan
from jupyter_tfwatch.record.schema import Cell
from jupyter_tfwatch.record.value import Value

FRESH_S = 10.0


class Since(Value):
    assigned: tuple[str, ...] = ()
    used: tuple[str, ...] = ()  # a call or an assignment to a part may have changed them


def of(facts: Facts, began: SaveBegan) -> Since:
    assigned: dict[str, None] = {}
    used: dict[str, None] = {}
    for statement, has_ended in _statements(facts, began):
        own = list(_run_at_once(statement))
        # `x = f()` has set nothing while `f` runs. The body of a loop may have.
        if not has_ended and not hasattr(statement, "body"):
            own = [each for each in own if not scopes.bound_name(each)]
        for node in facts.code.behind_functions(own):
            name = scopes.bound_name(node) or (node.id if isinstance(node, ast.Name) else "")
            is_only_called = isinstance(node, tree.FUNCTIONS) and node not in own
            if not name.strip("_") or is_only_called or scopes.scope_of(node, name):
                continue
            if scopes.bound_name(node):
                assigned[name] = None
            elif isinstance(getattr(node, "ctx", None), ast.Del):
                assigned.pop(name, None)
            else:
                used[name] = None
    return Since(tuple(assigned), tuple(name for name in used if name not in assigned))


def _run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    """Without the bodies of the functions and classes that it defines."""
    yield node
    if not isinstance(node, (*tree.FUNCTIONS, ast.ClassDef)):
        for child in ast.iter_child_nodes(node):
            yield from _run_at_once(child)


def _statements(facts: Facts, began: SaveBegan) -> Iterator[tuple[ast.stmt, bool]]:
    """The top-level ones from the save to the death, and whether each ran to its end."""
    cells = [each for each in facts.record.all(Cell) if not each.nested]
    paused = [each for each in cells if each.t <= began.t][-1:] if began.line else []
    now = facts.code.now
    for cell in (*paused, *(each for each in cells if each.t > began.t)):
        first_line = places.own_line(cell, began.line) if cell.t <= began.t else 0
        for statement in facts.code.unit_at(places.of_cell(cell)).tree.body:
            is_fatal = bool(cell == facts.cell and now and tree.is_within(now, statement))
            is_just_saved = statement.lineno <= first_line and facts.end.t - began.t < FRESH_S
            if tree.end(statement)[0] >= first_line and not (is_fatal and is_just_saved):
                yield statement, not is_fatal
            if is_fatal:
                return
