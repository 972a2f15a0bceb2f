"""`tfwatch run`: be the parent of a script or command, and print the report if it dies."""

import contextlib
import os
import subprocess
import sys
import time

from jupyter_tfwatch.batch.signals import Forwarder
from jupyter_tfwatch.ipython import autoload
from jupyter_tfwatch.launch import handover, header, outside, streams
from jupyter_tfwatch.probes import exit as exit_probe
from jupyter_tfwatch.probes import job as jobs
from jupyter_tfwatch.record import entries, errors, paths, writer
from jupyter_tfwatch.record.schema import Exit, Job
from jupyter_tfwatch.record.value import Value
from jupyter_tfwatch.store import retention

_BOOT = os.path.join(os.path.dirname(os.path.abspath(__file__)), "boot")

USAGE = """usage: tfwatch run SCRIPT [ARGS]
       tfwatch run -m MODULE [ARGS]
       tfwatch run -- COMMAND [ARGS]

Run a Python script or module as `python` would, or any command, and report on stderr if it dies.
The exit status is the program's own, or 128+n for signal n."""


class BadProgram(Exception):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Program(Value):
    command: list[str]
    script: str | None  # None for a command, which is watched from outside


def parse(arguments: list[str]) -> Program:
    match arguments:
        case ["--", _, *_]:
            return Program(arguments[1:], None)
        case ["-m", module, *_]:
            return Program([sys.executable, *arguments], f"-m {module}")
        case [script, *_] if not script.startswith("-"):
            if os.path.exists(script):
                return Program([sys.executable, *arguments], script)
            hint = f"To run a command, write: tfwatch run -- {script} ..."
            raise BadProgram(f"There is no script {script!r}. {hint}", 2)
    raise BadProgram(f"run needs a script, -m MODULE or -- COMMAND.\n{USAGE}", 2)


def run(program: Program) -> int:
    store, run_id = paths.store_dir(), paths.new_id()
    log_start, started = _log_size(), time.time()
    forwarder = Forwarder()
    try:
        child, relay = _launch(program, store, run_id)
        forwarder.attach(child, paths.run_dir(store, run_id))
        returncode = child.wait()
        # The program's own status matters more than its report.
        with errors.logged(OSError):
            if relay:
                relay.finish()
            _witness(paths.run_dir(store, run_id), returncode, log_start, started)
        if returncode:
            _print_report(store, run_id)
    finally:
        forwarder.close()
    return _own_status(returncode)


def _own_status(returncode: int) -> int:
    if returncode >= 2**31:  # a Windows crash: sys.exit takes the same 32 bits only with a sign
        return returncode - 2**32
    return 128 - returncode if returncode < 0 else returncode


def _launch(
    program: Program, store: str, run_id: str
) -> "tuple[subprocess.Popen[bytes], streams.Relay | None]":
    """The child, and the relay where its stderr goes through one."""
    relayed = streams.relayed_streams()
    try:
        directory = writer.create_run(store, run_id)
        errors.keep_in(directory)
        relay = streams.Relay(directory) if relayed else None
        log_fd = streams.open_log_file() if program.script is None else None
    except OSError as error:
        print(
            f"tfwatch is not watching: it cannot use {store} ({error.strerror}).", file=sys.stderr
        )
        return _spawn(program.command, {}), None
    if program.script is None:
        variables = _command_variables(run_id)
    else:
        variables = _script_variables(f"{run_id} {int(bool(relayed))} {program.script}")
    relay_fd = relay.input.fd if relay else None
    try:
        child = _spawn(program.command, variables, relay_fd if 1 in relayed else None, relay_fd)
    except BadProgram:
        with errors.logged(OSError):
            retention.delete(store, run_id)
        raise
    if program.script is None:
        with errors.logged(OSError):
            outside.watch_process(
                directory,
                child.pid,
                "command",
                stderr_fd=relay_fd if relayed else log_fd,
                stderr_kind=handover.RELAY if relayed else handover.FILE,
                command=tuple(program.command),
                notebook=subprocess.list2cmdline(program.command),
            )
    return child, relay


def _script_variables(boot: str) -> dict[str, str]:
    search_path = [_BOOT, *([os.environ["PYTHONPATH"]] if "PYTHONPATH" in os.environ else [])]
    return {"PYTHONPATH": os.pathsep.join(search_path), "TFWATCH_BOOT": boot}


def _command_variables(run_id: str) -> dict[str, str]:
    variables = {
        header.PARENT_RUN_VARIABLE: run_id,
        "PYTHONSTARTUP": os.path.join(_BOOT, "kernel_startup.py"),
        "TFWATCH_STARTUP": autoload.STARTUP_SOURCE,
    }
    if "TFWATCH_STARTUP" not in os.environ:  # otherwise an outer `tfwatch run` has kept it
        variables["TFWATCH_USERS_STARTUP"] = os.environ.get("PYTHONSTARTUP", "")
    return variables


def _spawn(
    command: list[str],
    variables: dict[str, str],
    stdout: int | None = None,
    stderr: int | None = None,
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            command,
            env=os.environ | variables,
            stdout=stdout,
            stderr=stderr,
            close_fds=False,
            cwd=os.curdir,  # keeps Popen from posix_spawn, after which two signals are ignored
        )
    except OSError as error:
        status = 127 if isinstance(error, FileNotFoundError) else 126
        raise BadProgram(f"Cannot run {command[0]!r}: {error.strerror}.", status) from error


def _log_size() -> int:
    with contextlib.suppress(OSError):  # there is no stderr
        return os.fstat(2).st_size
    return 0


def _witness(directory: str, returncode: int, log_start: int, started: float) -> None:
    code, signal = exit_probe.from_returncode(returncode)
    ended_at = time.time()
    job = entries.read_entry(directory, paths.JOB, Job) or jobs.identify(os.environ)
    notice = None
    if job and job.scheduler and returncode:
        notice = jobs.notice_in_log(job, "/dev/stderr", log_start)
        notice = notice or jobs.notice_in_log(job, job.log, 0, since=started) if job.log else notice
    # Written first: a scheduler that is stopping the job may kill this process at any moment.
    writer.write_entry(directory, paths.PARENT_EXIT, Exit(ended_at, code, signal, message=notice))
    if job and job.scheduler and not notice and (signal == "SIGTERM" or code == 143):
        end = Exit(ended_at, code, signal, job=jobs.ask_scheduler(job))
        writer.write_entry(directory, paths.PARENT_EXIT, end)


def _print_report(store_path: str, run_id: str) -> None:
    from jupyter_tfwatch import postmortem
    from jupyter_tfwatch.record.reader import RecordError
    from jupyter_tfwatch.report import short

    store = postmortem.Store(store_path)
    with errors.logged(RecordError, postmortem.NotFound, OSError):
        found = [run for run, _ in store.incidents() if run_id in (run.id, run.parent_run)]
        if found:
            report = postmortem.for_sharing(store.report(found[0].id))
            told = short.write(report, f"tfwatch report {report.id} --full", "\ntfwatch: ")
            sys.stderr.write(told)
