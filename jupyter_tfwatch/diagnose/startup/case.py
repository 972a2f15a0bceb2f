"""A failed start as the reasons see it, and the commands that mend one."""

import shlex

from jupyter_tfwatch.diagnose import installers, words
from jupyter_tfwatch.diagnose.installers import command as command
from jupyter_tfwatch.diagnose.model import Remedy
from jupyter_tfwatch.diagnose.startup.printed import Printed, Source
from jupyter_tfwatch.record import modules
from jupyter_tfwatch.record.starts import Start, TriedStart
from jupyter_tfwatch.record.value import Value


class Reason(Value):
    clause: str
    fixes: tuple[Remedy | str, ...]
    grounds: tuple[str, ...] = ()
    certain: bool = True


def to_run(opening: str, line: str, ending: str = ".") -> Remedy:
    """A fix that is a command, as it stands."""
    return Remedy(f"{opening}: `{line}`{ending}", command=line)


class Case(Value):
    printed: Printed
    start: Start  # blank for a log
    cwd: str = ""
    signal: str | None = None
    stack: tuple[Source, ...] = ()  # outermost first, where tfwatch was loaded already
    tried: TriedStart | None = None

    @property
    def kernel(self) -> str:
        name = self.start.kernel_name
        return f'the kernel "{name}"' if name else "the kernel"

    @property
    def spec_file(self) -> str:
        return self.start.spec_file or "its kernel.json (`jupyter kernelspec list` shows where)"

    @property
    def python(self) -> str | None:
        program = self.start.program
        if program and modules.is_python(words.basename(program.path)):
            return program.path
        return self.printed.python()

    @property
    def is_python_kernel(self) -> bool:
        return not self.start.command or "ipykernel" in " ".join(self.start.command).lower()

    @property
    def fails_without_own_files(self) -> bool:
        """As was tried. That puts an end to guesses about them."""
        return bool(self.tried and self.tried.is_narrowed and not self.tried.at_fault)

    def register(self, python: str) -> str:
        """The command that makes this kernel's name stand for that interpreter."""
        where = "--sys-prefix" if self.start.spec_is_servers else "--user"
        name = ("--name", self.start.kernel_name) if self.start.kernel_name else ()
        return command(python, "-m", "ipykernel", "install", where, *name)

    def install(self, opening: str, *arguments: str) -> Remedy:
        """The command, and what else it takes to run it in the right place."""
        python, program = self.python, self.start.program
        installer = program.installer if program and program.path == python else "pip"
        line = installers.install(python or "python", installer, arguments)
        if python is None:
            return Remedy(f"{opening}: `{line}`, with the Python of the kernel's environment.")
        if line:
            return to_run(opening, line)
        folder = f"~/.venvs/{shlex.quote(self.start.kernel_name or 'kernel')}"
        steps = (
            f"{command(python, '-m', 'venv')} {folder}",
            f"{folder}/bin/python -m pip install ipykernel",
            f"{folder}/bin/{self.register('python')}",
        )
        return to_run(opening, " && ".join(steps), " (pip may not change the system's own Python).")
