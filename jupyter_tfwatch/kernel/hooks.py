"""Where tfwatch's code meets the user's: the one place that catches broadly, and undoes."""

import atexit
import functools
import time
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from jupyter_tfwatch.record.schema import HookError

P = ParamSpec("P")
R = TypeVar("R")

_MOST_ERRORS = 20
_ABSENT = object()


class Deliberate(Exception):
    """Raised into the user's code on purpose, so no hook may swallow it."""


class Hooks:
    def __init__(self) -> None:
        self.active = True
        self.on_error: Callable[[HookError], None] | None = None
        self.errors: list[HookError] = []
        self._undo: list[Callable[[], object]] = []

    def safe(self, function: Callable[P, R]) -> Callable[P, R | None]:
        """`function`, made unable to raise, and idle after unloading or in a forked child."""

        @functools.wraps(function)
        def guarded(*arguments: P.args, **keywords: P.kwargs) -> R | None:
            return self.attempt(function, *arguments, **keywords) if self.active else None

        return guarded

    def attempt(
        self, function: Callable[P, R], /, *arguments: P.args, **keywords: P.kwargs
    ) -> R | None:
        try:
            return function(*arguments, **keywords)
        except Deliberate:
            raise
        except Exception as error:
            if len(self.errors) < _MOST_ERRORS:
                where = getattr(function, "__qualname__", "hook")
                self.errors.append(HookError(time.time(), where, repr(error)[:300]))
                if self.on_error and self.active:
                    self.on_error(self.errors[-1])
            return None

    def at_stop(self, undo: Callable[[], object]) -> None:
        self._undo.append(undo)

    def at_exit(self, hook: Callable[[], object]) -> None:
        guarded = self.safe(hook)
        atexit.register(guarded)
        self.at_stop(lambda: atexit.unregister(guarded))

    def replace(self, owner: Any, name: str, replacement: object) -> None:
        before = vars(owner).get(name, _ABSENT)
        setattr(owner, name, replacement)

        def restore() -> None:
            # If somebody has wrapped ours since, ours stays in place and passes calls through.
            if vars(owner).get(name) is replacement:
                if before is _ABSENT:
                    delattr(owner, name)
                else:
                    setattr(owner, name, before)

        self.at_stop(restore)

    def before(self, owner: Any, name: str, hook: Callable[..., object]) -> None:
        """Call `hook` with the same arguments ahead of each call of `owner.name`."""
        original, guarded = getattr(owner, name), self.safe(hook)

        @functools.wraps(original)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            __tracebackhide__ = True
            guarded(*arguments, **keywords)
            return original(*arguments, **keywords)

        self.replace(owner, name, wrapper)

    def stop(self) -> None:
        self.active = False
        while self._undo:
            self.attempt(self._undo.pop())
