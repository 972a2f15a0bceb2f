"""Run some of a plan's imports in a child, and say how that went."""

import json
import os
from collections.abc import Sequence

from jupyter_tfwatch.diagnose import signatures, words
from jupyter_tfwatch.diagnose.evidence import investigating
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.investigate.child import Child, Ending
from jupyter_tfwatch.investigate.plan import Plan, Planned
from jupyter_tfwatch.investigate.session import CannotGoOn, Session
from jupyter_tfwatch.probes.environment import ALLOWED_VARIABLES
from jupyter_tfwatch.record import entries, secrets
from jupyter_tfwatch.record.value import Value

_IMPORTER = os.path.join(os.path.dirname(__file__), "importer.py")
_SHARE_OF_THE_TIME = 0.2  # for one child, so that a hang leaves time for the others
_WENT_WELL = ("loaded", "nothing new")
_NOT_THE_KERNELS = (*ALLOWED_VARIABLES, "PYTHONPATH", "PYTHONINSPECT", "PYTHONSAFEPATH")
_LAST_LINES = 5
_LONGEST_ERROR = 200


class Outcome(Value):
    steps: Sequence[Planned]
    ending: Ending
    is_ready: bool  # it got as far as the first step
    notes: tuple[str, ...]  # for each step that ended: that it loaded, or its exception

    @property
    def stopped_in(self) -> Planned | None:
        is_unfinished = self.is_ready and len(self.notes) < len(self.steps)
        return self.steps[len(self.notes)] if is_unfinished else None

    @property
    def reached_the_end(self) -> bool:
        return self.is_ready and not self.stopped_in and self.ending.code == 0

    @property
    def error(self) -> str | None:
        for each, note in zip(self.steps, self.notes, strict=False):
            if note not in _WENT_WELL and not each.may_fail:
                raised = words.one_line(secrets.head(note, _LONGEST_ERROR))
                return f"{words.code(each.step.code)} raised {raised}"
        return None

    def __str__(self) -> str:
        if self.reached_the_end:
            return f"no crash, but {self.error}" if self.error else "no crash"
        ending, where = self.ending, "at its exit" if self.is_ready else "before any import"
        where = f"in {words.code(self.stopped_in.step.code)}" if self.stopped_in else where
        if ending.stop:
            return f"hung {where}, and was stopped"
        how = f"crashed ({ending.signal})" if ending.signal else f"exited with status {ending.code}"
        return f"{how} {where}"


class Replayer:
    def __init__(self, facts: Facts, cause: str, plan: Plan, session: Session) -> None:
        self._facts, self._cause, self._plan, self._session = facts, cause, plan, session
        self._python = investigating.interpreter(facts) or ""
        if not os.path.exists(self._python):
            raise CannotGoOn(f"The Python that crashed is gone: {self._python}.")
        if not os.path.isdir(facts.header.cwd):
            raise CannotGoOn(f"The folder that it ran in is gone: {facts.header.cwd}.")

    def run(self, tried: str, steps: Sequence[Planned], without: Sequence[str] = ()) -> Outcome:
        """`without` are environment variables to leave unset."""
        scratch, header = self._session.scratch, self._facts.header
        job_file, log = os.path.join(scratch, "job.json"), os.path.join(scratch, "steps.log")
        job = {
            "steps": [(each.step.module, each.step.names) for each in steps],
            "log": log,
            "search_path": self._plan.files.search_path,
            "installed": self._plan.files.installed_roots,
            "variables": self._plan.files.variables | self._plan.variables,
            "is_kernel": header.kind == "kernel",
            "exits_normally": self._facts.while_exiting,
        }
        with open(job_file, "w", encoding="utf-8") as file, open(log, "w"):
            json.dump(job, file)

        def outcome(ending: Ending) -> Outcome:
            notes = list(map(json.loads, entries.read_bytes(log).split(b"\n")[:-1]))
            return Outcome(steps, ending, bool(notes), tuple(notes[1:]))

        time_limit_s = _SHARE_OF_THE_TIME * self._session.time_limit_s
        command = (self._python, _IMPORTER, job_file)
        environment = {k: v for k, v in self._environment().items() if k not in without}
        child = Child(command, header.cwd, environment, time_limit_s)
        return outcome(self._session.run(tried, child, lambda ending: str(outcome(ending))))

    def _environment(self) -> dict[str, str]:
        """The kernel's variables where they were recorded, and otherwise ours."""
        found = {name: text for name, text in os.environ.items() if name not in _NOT_THE_KERNELS}
        recorded = self._facts.header.variables
        found |= {name: recorded[name] for name in ALLOWED_VARIABLES if name in recorded}
        found["PATH"] = os.pathsep.join([os.path.dirname(self._python), found.get("PATH", "")])
        # The folder that may not be written in is often the home, where libraries keep caches.
        found["XDG_CACHE_HOME"] = self._session.scratch
        return found

    def ended_alike(self, outcome: Outcome) -> bool:
        """Whether the child ended as the kernel did. Bad memory shows by either of two signals."""
        facts, ending = self._facts, outcome.ending
        if not outcome.is_ready or ending.stop or outcome.reached_the_end:
            return False
        is_bad_memory = ending.signal == "SIGSEGV" or _tells_of_heap_damage(ending)
        if is_bad_memory and self._cause in ("segfault", "heap-corruption"):
            return True
        if facts.signal and not facts.on_windows:
            return ending.signal == facts.signal
        return ending.code is not None and facts.end.code in (None, ending.code)


def _tells_of_heap_damage(ending: Ending) -> bool:
    return any(
        signatures.TABLE[index].cause == "heap-corruption"
        for line in ending.output.splitlines()[-_LAST_LINES:]
        for index in signatures.matching(line)
    )
