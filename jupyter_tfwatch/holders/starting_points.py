"""Which variables and frames the walk starts from, whether it is read from inside or from outside.

`is_users` has an item for each frame, innermost first. A depth is a position in it.
"""

from collections.abc import Callable, Mapping, Sequence

from jupyter_tfwatch.holders import calls
from jupyter_tfwatch.holders.finding import Root, is_users_name
from jupyter_tfwatch.holders.heap import Ref

RESULTS = "_oh"  # `Out` itself may have been bound to something else

_MOST_USERS_FRAMES = 12


def middle(count: int, most: int) -> range:
    """Of more than `most` globals, the oldest and the newest are read. These are only searched."""
    return range(most // 2, count - most // 2) if count > most else range(0)


def of_globals(variables: Mapping[str, Ref], is_users_own: Callable[[Ref], bool]) -> list[Root]:
    """`_` is IPython's name for the last result, unless it is as in `_, labels = load()`."""
    found = [Root(name, ref) for name, ref in variables.items() if is_users_name(name)]
    if "_" in variables and is_users_own(variables["_"]):
        found.append(Root("_", variables["_"]))
    return found


def users_depths(is_users: Sequence[bool]) -> list[int]:
    """Outermost first. Of a deep stack: the outermost frame, and the innermost ones."""
    users = [n for n, own in enumerate(is_users) if own]
    return [*users[:-1][: _MOST_USERS_FRAMES - 1], *users[-1:]][::-1]


def library_depths(is_users: Sequence[bool]) -> list[int]:
    """Outermost first, of those beneath the user's outermost frame."""
    outermost = max((n for n, own in enumerate(is_users) if own), default=0)
    libraries = [n for n in range(outermost) if not is_users[n]]
    return [libraries[n] for n in reversed(calls.chosen_frames(len(libraries)))]


def of_locals(variables: Mapping[str, Ref], function: str) -> list[Root]:
    """Without those that the compiler made, such as `.0`."""
    return [Root(name, ref, function) for name, ref in variables.items() if name.isidentifier()]
