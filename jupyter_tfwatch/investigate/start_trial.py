"""Start a kernel once, as its server did but off the network, and see whether it answers."""

import contextlib
import json
import os
import re
import shutil
import string
import tempfile
import uuid
from collections.abc import Collection, Iterator
from dataclasses import replace

import zmq
from jupyter_client.session import Session as Messages

from jupyter_tfwatch.diagnose import words
from jupyter_tfwatch.investigate.child import Child, Ending, Stop
from jupyter_tfwatch.investigate.session import CannotGoOn, Session
from jupyter_tfwatch.record import dumps, entries
from jupyter_tfwatch.record.schema import Frame
from jupyter_tfwatch.record.starts import Start, Suspect
from jupyter_tfwatch.record.value import Value

_PROGRAM = os.path.join(os.path.dirname(__file__), "start_kernel.py")
_SHORTEST_S, _LONGEST_S = 20.0, 60.0
_DUMP_BEFORE_S = 3.0
_PORTS = {"shell": 1, "iopub": 2, "stdin": 3, "control": 4, "hb": 5}
_WRITTEN_BY_IPYTHON = shutil.ignore_patterns("history*.sqlite*", "db", "log", "pid", "security")
# The options that a trial sets itself. Each may be given only once.
_REPLACED = re.compile(
    rf"-f|--(\w+\.)?(f|connection_file|ip|transport|hist_file|({'|'.join(_PORTS)})(_port)?)"
)


class Trial(Value):
    ending: Ending
    reached: tuple[Suspect, ...]  # what it read or looked for, hidden or not, in that order
    frames: tuple[Frame, ...]  # where it crashed or was stuck, innermost first

    @property
    def has_answered(self) -> bool:
        return self.ending.stop is Stop.DONE


class Trials:
    def __init__(self, session: Session, start: Start, python: str, cwd: str) -> None:
        self._session, self._start, self._python, self._cwd = session, start, python, cwd
        waited_s = start.silence.waited_s if start.silence else _LONGEST_S
        self._limit_s = min(max(waited_s, _SHORTEST_S), _LONGEST_S)
        self._environment = _environment(start)
        # IPython would pass over a folder that it may not write in, with all its start-up files.
        chosen = os.path.expanduser(self._environment.get("IPYTHONDIR", "~/.ipython"))
        self._ipython = os.path.abspath(os.path.join(cwd, chosen))
        self._stand_in = self._environment["IPYTHONDIR"] = os.path.join(session.scratch, "ipython")
        with contextlib.suppress(OSError):  # there is none, or a part of it cannot be read
            shutil.copytree(self._ipython, self._stand_in, False, _WRITTEN_BY_IPYTHON, os.symlink)

    def run(self, tried: str, kinds: Collection[str], kept: Collection[str] = ()) -> Trial:
        """With all suspects of these kinds hidden from it, but for the paths that are kept."""
        folder = tempfile.mkdtemp(prefix="", dir=self._session.scratch)
        with _asking(folder) as socket:
            within = (
                each.replace(self._ipython + os.sep, self._stand_in + os.sep) for each in kept
            )
            command = self._command(folder, kinds, [*kept, *within])
            child = Child(
                command, self._cwd, self._environment, self._limit_s, lambda: _has_reply(socket)
            )
            ending = self._session.run(tried, child, self._outcome)
        log = self._with_real_paths(
            os.fsdecode(entries.read_bytes(os.path.join(folder, "reached")))
        )
        lines = dict.fromkeys(filter(None, log.split("\0")))
        reached = tuple(Suspect(*each.split(" ", 1)) for each in lines)
        frames = _frames(self._with_real_paths(entries.read_text(folder, "dump")))
        return Trial(replace(ending, output=self._with_real_paths(ending.output)), reached, frames)

    def _with_real_paths(self, text: str) -> str:
        return text.replace(self._stand_in, self._ipython)

    def _command(
        self, folder: str, kinds: Collection[str], kept: Collection[str]
    ) -> tuple[str, ...]:
        given = self._start.command
        at = given.index("-m")
        call = (given[at + 1], list(kinds), list(kept), folder, self._limit_s - _DUMP_BEFORE_S)
        with open(_PROGRAM, encoding="utf-8") as file:
            # A namespace of its own, since the launcher takes over that of __main__.
            source = f"exec({file.read() + f'main(*{call!a})'!a}, {{}})"
        return (
            *(self._python, *given[1:at], "-S", "-c", source),
            *_other_options(given[at + 2 :]),
            *("-f", os.path.join(folder, "connection.json"), "--transport=ipc"),
            f"--ip={os.path.join(folder, 'k')}",
            *(f"--{name}={number}" for name, number in _PORTS.items()),
            "--HistoryManager.hist_file=:memory:",
        )

    def _outcome(self, ending: Ending) -> str:
        if ending.stop:
            silent = f"did not answer within {words.duration(self._limit_s)}"
            return "started and answered" if ending.stop is Stop.DONE else silent
        return (
            f"crashed ({ending.signal})" if ending.signal else f"exited with status {ending.code}"
        )


def _other_options(options: tuple[str, ...]) -> Iterator[str]:
    rest = iter(options)
    for each in rest:
        name, has_value, _ = each.partition("=")
        if not _REPLACED.fullmatch(name):
            yield each
        elif not has_value:
            next(rest, None)


def _environment(start: Start) -> dict[str, str]:
    """The server's was not recorded, but for the variables that say where Python looks."""
    # These would tie the trial to a server or a notebook.
    found = {name: text for name, text in os.environ.items() if not name.startswith("JPY_")}
    with contextlib.suppress(ValueError, TypeError, AttributeError):
        own = json.loads(entries.read_bytes(start.spec_file)).get("env", {})
        found |= {name: string.Template(own[name]).safe_substitute(found) for name in own}
    found |= start.variables
    return {name: text for name, text in found.items() if text or name not in start.variables}


@contextlib.contextmanager
def _asking(folder: str) -> Iterator["zmq.Socket[bytes]"]:
    """A socket on which a request waits for the kernel."""
    address, key = os.path.join(folder, "k"), uuid.uuid4().hex
    if len(os.fsencode(f"{address}-1")) > zmq.IPC_PATH_MAX_LEN:
        raise CannotGoOn("The temporary folder's path is too long for a socket. Set TMPDIR=/tmp.")
    connection = {f"{name}_port": number for name, number in _PORTS.items()}
    with open(os.path.join(folder, "connection.json"), "w") as file:
        json.dump({"transport": "ipc", "ip": address, "key": key, **connection}, file)
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.linger = 0
        socket.connect(f"ipc://{address}-{_PORTS['shell']}")
        Messages(key=key.encode()).send(socket, "kernel_info_request", {})
        yield socket


def _has_reply(socket: "zmq.Socket[bytes]") -> bool:
    return bool(socket.poll(0))


def _frames(text: str) -> tuple[Frame, ...]:
    """Of the thread that crashed, or else of the main one, which comes last."""
    dump = dumps.parse_dump(f"Fatal Python error: \n{text}")
    frames = (dump.current or (dump.others or ((),))[-1]) if dump else ()
    return tuple(each for each in frames if not each.file.startswith("<"))
