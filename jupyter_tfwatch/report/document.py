"""The one document that every format is written from. Its JSON form is the public contract."""

import dataclasses
import subprocess
from typing import Any

from jupyter_tfwatch.diagnose import words
from jupyter_tfwatch.diagnose.evidence import history, investigating
from jupyter_tfwatch.diagnose.evidence.facts import Facts
from jupyter_tfwatch.diagnose.model import (
    Held,
    Mechanism,
    PlainReason,
    Reason,
    Remedy,
    Summary,
    Verdict,
)
from jupyter_tfwatch.diagnose.rules.gpu_state import devices as gpus_at_the_end
from jupyter_tfwatch.diagnose.rules.gpu_state import label as gpu_label
from jupyter_tfwatch.record import secrets
from jupyter_tfwatch.record.experiments import Experiment
from jupyter_tfwatch.record.gpus import GpuChoice
from jupyter_tfwatch.record.schema import Environment, Gpu
from jupyter_tfwatch.record.value import Value
from jupyter_tfwatch.report import background, bars, charts, listing, rescued
from jupyter_tfwatch.report.background import Background
from jupyter_tfwatch.report.bars import Bar
from jupyter_tfwatch.report.charts import Chart
from jupyter_tfwatch.report.rescued import Rescued
from jupyter_tfwatch.report.strings import with_text

_OUTPUT_LINES = 40
_LONGEST_OUTPUT_LINE = 500


class Document(Value):
    id: str
    verdict: Verdict
    kind: str
    live: bool
    label: str | None
    notebook: str | None
    kernel_id: str | None
    last_output: str | None
    environment: dict[str, str]
    packages: dict[str, str]
    charts: tuple[Chart, ...]
    bars: tuple[Bar, ...] = ()
    rescued: Rescued | None = None
    is_a_server_stop: bool = False
    can_investigate: bool = False
    experiments: tuple[Experiment, ...] = ()
    has_hidden_edits: bool = False  # masking took them out
    background: Background = dataclasses.field(default_factory=Background)  # only for a brief
    # Never shown. Masking learns from it the passwords that an error or the output may repeat.
    recent_code: tuple[str, ...] = ()

    @property
    def confidence(self) -> str:
        """In words that tie it to the cause, since it says nothing of the reason."""
        level = self.verdict.confidence
        return "likely cause" if level == "likely" else f"cause {level}"

    @property
    def byline(self) -> str:
        is_path = self.notebook and self.kind != "command"
        name = words.basename(self.notebook or "") if is_path else self.notebook
        label = f"label: {self.label}" if self.label else None
        when = [] if self.kind == "log" else [words.clock(self.verdict.t), self.id]
        return " · ".join(filter(None, [name, label, *when]))


def build(
    facts: Facts, verdict: Verdict, notebook: str | None, for_brief: bool = False
) -> Document:
    header, investigation = facts.header, investigating.result(facts)
    document = Document(
        id=header.id,
        verdict=verdict,
        kind=header.kind,
        live=facts.live,
        label=_label(facts),
        notebook=notebook,
        kernel_id=header.kernel_id,
        last_output=_last_output(facts),
        environment={} if facts.is_log else _environment(facts),
        packages=history.loaded_packages(facts),
        charts=charts.of_incident(facts, verdict.cause),
        bars=bars.of_incident(facts, verdict),
        rescued=rescued.of(facts, verdict.cause),
        is_a_server_stop=facts.is_a_server_stop,
        can_investigate=investigating.obstacle(facts, verdict.cause) is None,
        experiments=investigation.experiments if investigation else (),
        background=background.of(facts, verdict) if for_brief else Background(),
        recent_code=tuple(each.text for each in facts.code.units),
    )
    return with_text(document, words.printable)


def _label(facts: Facts) -> str | None:
    return (facts.cell.label if facts.cell else None) or facts.header.label


def _last_output(facts: Facts) -> str | None:
    # A progress bar redraws its line after each carriage return: keep what was left showing.
    lines = [
        line.text.rstrip("\r").rpartition("\r")[2] for line in facts.record.output[-_OUTPUT_LINES:]
    ]
    text = "\n".join(secrets.tail(words.printable(line), _LONGEST_OUTPUT_LINE) for line in lines)
    return text if facts.header.keeps_stderr or text else None


def _environment(facts: Facts) -> dict[str, str]:
    header, job = facts.header, facts.job
    machine, gpu = facts.record.last(Environment) or Environment(), facts.record.last(Gpu)
    found = {
        "Python": header.python,
        "Host": f"{header.process.host} ({header.platform}), pid {header.process.pid}",
        "Command": subprocess.list2cmdline(header.command),  # quoted: a password may have spaces
        "Job": f"{job.scheduler} {job.id}".strip(),
        "Job's memory limit": words.size(job.memory_bytes) if job.memory_bytes else None,
        "Job's time limit": words.duration(job.time_limit_s) if job.time_limit_s else None,
        "CPU": machine.cpu,
        "CPU features": " ".join(machine.cpu_features or ()),
        "RAM": words.size(facts.limits.host_bytes) if facts.limits.host_bytes else None,
        "NVIDIA driver": gpu.driver if gpu else None,
    }
    busy_by_label = {gpu_label(each): each.utilisation_percent for each in gpus_at_the_end(facts)}
    for device in gpu.devices if gpu else ():
        busy = busy_by_label.get(gpu_label(device))
        found[gpu_label(device)] = device.name + ("" if busy is None else f", {busy}% busy")
    return {name: value for name, value in found.items() if value} | _variables(facts)


def _variables(facts: Facts) -> dict[str, str]:
    """The header has them as they were when watching began."""
    found: dict[str, str | None] = dict(facts.header.variables)
    if choice := facts.record.last(GpuChoice):
        found["CUDA_VISIBLE_DEVICES"] = choice.latest.visible
        found["CUDA_DEVICE_ORDER"] = choice.latest.order
    return {name: secrets.head(text, 500) for name, text in found.items() if text is not None}


def to_json(document: Document) -> dict[str, Any]:
    verdict = document.verdict
    location = listing.place_json(verdict.location)
    return {
        **listing.as_json(_summary(document.id, verdict, document.label)),
        **({"time": None} if document.kind == "log" else {}),
        "location": location and location | {"expression": verdict.expression},
        "operands": [dataclasses.asdict(each) for each in verdict.operands],
        "native": dataclasses.asdict(verdict.native) if verdict.native else None,
        "evidence": list(verdict.evidence),
        "ruled_out": list(verdict.ruled_out),
        "not_checked": list(verdict.not_checked),
        "fixes": list(verdict.fixes),
        "remedies": list(map(_remedy_json, verdict.remedies)),
        "experiments": [dataclasses.asdict(each) for each in document.experiments],
        "warnings": [
            {"text": each.text, "category": each.category, "execution_count": each.execution_count}
            for each in verdict.warnings
        ],
        "last_output": document.last_output,
        "kind": document.kind,
        "live": document.live,
        "notebook": document.notebook,
        "kernel_id": document.kernel_id,
        "running_cell": listing.place_json(verdict.running),
        "stack": [
            listing.place_json(dataclasses.replace(each, cell_source=None))
            for each in verdict.stack
        ],
        "variables": [dataclasses.asdict(each) for each in verdict.variables],
        "holders": list(map(_holder_json, verdict.holders)),
        "gpu_holders": list(map(_holder_json, verdict.gpu_holders)),
        "unexplained_bytes": verdict.unexplained_bytes,
        "rescued": rescued.as_json(document.rescued),
        "checkpoint": verdict.checkpoint,
        "ranks": list(verdict.ranks),
        "environment": document.environment,
        "packages": document.packages,
    }


def _holder_json(held: Held) -> dict[str, Any]:
    return {name: getattr(held, name) for name in ("name", "bytes", "what", "execution_count")}


def _remedy_json(remedy: Remedy) -> dict[str, Any]:
    return {
        "title": remedy.title,
        "effect": remedy.effect.value if remedy.effect else None,
        "edits": [dataclasses.asdict(each) for each in remedy.edits],
        "command": remedy.command,
    }


def _plain(reason: Reason) -> PlainReason:
    kind = reason.mechanism
    return PlainReason(
        reason.text, reason.basis, kind.value if isinstance(kind, Mechanism) else kind
    )


def _summary(run_id: str, verdict: Verdict, label: str | None) -> Summary:
    return Summary(
        run_id,
        verdict.t,
        True,
        verdict.fatal,
        verdict.cause,
        verdict.confidence,
        verdict.headline,
        verdict.location,
        verdict.progress,
        verdict.code,
        verdict.signal,
        label,
        _plain(verdict.reason) if verdict.reason else None,
    )


def summarise(facts: Facts, verdict: Verdict) -> Summary:
    summary = dataclasses.replace(
        _summary(facts.header.id, verdict, _label(facts)),
        location=verdict.location and dataclasses.replace(verdict.location, cell_source=None),
        offered=history.offered(verdict.remedies),
    )
    return with_text(summary, words.printable)
