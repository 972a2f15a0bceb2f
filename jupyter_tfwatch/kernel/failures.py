"""Record a serious exception, with the evidence as it stands at that moment."""

import contextlib
import dataclasses
import os
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from jupyter_tfwatch.kernel import keras, namespace, threads
from jupyter_tfwatch.kernel.hooks import Deliberate
from jupyter_tfwatch.kernel.session import Session
from jupyter_tfwatch.probes import census, stack
from jupyter_tfwatch.record import ownership, page, paths, writer
from jupyter_tfwatch.record.schema import Failure, Frame, Header

_SPARE_FILES = 4
_MOST_FAILURES = 25
_LONGEST_MESSAGE = 20_000


def _chain(error: BaseException) -> Iterator[BaseException]:
    link: BaseException | None = error
    for _ in range(5):
        if link is None:
            return
        yield link
        link = link.__cause__


def _text_of(error: BaseException) -> str:
    """Empty for the ordinary built-in exceptions, whatever their message says."""
    lines = []
    for each in _chain(error):
        kind = type(each)
        if isinstance(each, MemoryError | OSError | RuntimeError) or kind.__module__ != "builtins":
            name = "MemoryError" if isinstance(each, MemoryError) else kind.__name__
            message = str(each)
            if len(message) > _LONGEST_MESSAGE:  # TensorFlow puts the reason after a long traceback
                message = f"{message[: _LONGEST_MESSAGE // 2]}\n{message[-_LONGEST_MESSAGE // 2 :]}"
            lines.append(f"{name}: {message.strip()}")
    return "\n".join(lines)


class FailureRecorder:
    def __init__(self, session: Session, globals_of: Callable[[], Mapping[str, Any]]) -> None:
        self._session, self._globals_of = session, globals_of
        self._count = 0
        self._spare: list[int] = []
        self._reserve()
        session.hooks.at_stop(self._release)

    def _reserve(self) -> None:
        with contextlib.suppress(OSError):
            while len(self._spare) < _SPARE_FILES:
                self._spare.append(os.open(os.devnull, os.O_RDONLY))

    def _release(self) -> None:
        while self._spare:
            os.close(self._spare.pop())

    @contextlib.contextmanager
    def room_to_work(self) -> Iterator[None]:
        """The failure may be that no more files can be opened."""
        self._release()
        try:
            yield
        finally:
            self._reserve()

    def if_serious(
        self, error: BaseException, is_serious: Callable[[str], bool], fatal: bool = False
    ) -> Failure | None:
        text = _text_of(error)
        if not text:
            return None
        with self.room_to_work():
            return self._describe(error, text, fatal) if is_serious(text) else None

    def _describe(self, error: BaseException, text: str, fatal: bool) -> Failure:
        session, attempt = self._session, self._session.hooks.attempt
        walked = list(traceback.walk_tb(error.__traceback__))[::-1]
        frames = [
            Frame(each.f_code.co_filename, line or 0, each.f_code.co_name) for each, line in walked
        ]
        frames = [each for each in frames if not stack.is_bottom(each.file, each.function)]
        roots = session.header.library_roots
        scopes: list[tuple[str | None, Mapping[str, Any]]] = [
            (each.f_code.co_name, each.f_locals)
            for each, _ in walked[:50]
            if ownership.is_users(each.f_code.co_filename, roots) and each.f_code.co_name[0] != "<"
        ]
        names = self._globals_of()
        variables = attempt(namespace.largest, [*scopes, (None, names)], names.get("_oh"))
        if allocator := attempt(keras.tensorflow_allocator):
            session.events.append(allocator, keep="allocator")
        probe = session.probe()
        sample, survey = probe.sample(session.look_at_gpu()), probe.survey(thorough=True)
        # Threads can reach their limit between two of the watcher's samples.
        crowded = sample and sample.threads >= census.MANY_THREADS
        if crowded and (counted := attempt(threads.take_census, roots)):
            session.events.append(counted, keep="threads")
        return Failure(
            time.time(),
            text,
            tuple(frames[: stack.MOST_FRAMES]),
            fatal,
            isinstance(error, Deliberate),
            sample,
            survey,
            probe.limits,
            session.page.progress(time.time()) if session.page.slots[page.PHASE] else None,
            variables,
        )

    def keep(self, failure: Failure) -> Header | None:
        """Store it as an incident of its own. None where that is not possible."""
        self._count += 1
        if self._count > _MOST_FAILURES:
            return None
        header = dataclasses.replace(self._session.header, id=paths.new_id())
        try:
            with self.room_to_work():
                writer.freeze(self._session.directory, header, failure)
        except OSError:
            return None
        return header
