"""The lines that end a %%tfwatch cell."""

from jupyter_tfwatch.diagnose import words
from jupyter_tfwatch.diagnose.facts import Facts
from jupyter_tfwatch.report import charts, html, svg


def write(facts: Facts, since: float, label: str | None) -> tuple[str, str]:
    """As text and as HTML."""
    parts = [words.duration(facts.end.t - since)]
    ram, threads, gpu = (
        charts.chart(facts, name, "cell", since) for name in ("ram", "threads", "gpu")
    )
    for name, chart in (("peak RAM", ram), ("threads", threads), ("GPU memory", gpu)):
        if chart is None:
            parts.append(f"{name} not checked")
            continue
        peak = svg.amount(chart, max(value for _, value in chart.points))
        limit = (
            f" of {svg.amount(chart, chart.limit)}" if chart.limit and chart is not threads else ""
        )
        parts.append(f"{name} {peak}{limit}")
    line = f"tfwatch{f' [{words.printable(label)}]' if label else ''}: {' · '.join(parts)}"
    picture = f"<br>{svg.image(ram, 380, 100)}" if ram and len(ram.points) > 1 else ""
    return line, html.box(html.escape(line) + picture, "#1e88e5")
