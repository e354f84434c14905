"""Writes the results into the manual's table, and the chart into the manual and the README."""

import os
import re
from pathlib import Path

import chart
from results import Ratio, Row, Suites, Timing
from support.program import ROOT

BEGIN, END = "<!-- figures -->", "<!-- end of figures -->"
CHART = "performance.svg"
HEADINGS = "rows|floor|Ladle|x floor|fastest peer|its time|x peer|x its CPU|MiB|also"


def seconds(value: float) -> str:
    return f"{value:.2f}" if value >= 0.1 else f"{value:.3f}"


def both(timing: Timing | None) -> str:
    return f"{seconds(timing.wall)} / {seconds(timing.cpu)}" if timing else ""


def count(rows: int | None) -> str:
    if rows is None:
        return ""
    return (
        f"{rows / 1e6:g}M" if rows >= 10**6 else f"{rows / 1e3:g}k" if rows >= 1000 else str(rows)
    )


def marked(ratio: Ratio | None, decimals: int = 2) -> str:
    if ratio is None:
        return ""
    shown = f"{ratio.value:.{decimals}f}"
    return f"**{shown}** ({ratio.limit:.3g})" if ratio.excess > 1 else shown


def cells(row: Row) -> list[str]:
    ratios = row.ratios()
    return [
        row.what,
        count(row.rows),
        seconds(row.floor.wall) if row.floor else "",
        "**failed**" if row.failure else both(row.ladle),
        marked(ratios.get("x floor")),
        row.peer,
        both(row.rival),
        marked(ratios.get("x peer")),
        marked(ratios.get("x peer's CPU")),
        marked(ratios.get("MiB"), 0),
        "; ".join(f"{each.name} {marked(each)}" for each in row.others),
    ]


def table(suites: Suites) -> str:
    headings = ["", *HEADINGS.split("|")]
    lines = [headings, ["---"] * len(headings)]
    for name, rows in suites.items():
        lines += [[f"`{name}`"], *map(cells, rows.values())]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores ({model[1] if model else os.uname().machine}) and {gib:.0f} GiB"


def replace_figures(page: Path, text: str) -> None:
    before, begin, rest = page.read_text().partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise SystemExit(f"{page} lacks the lines {BEGIN} and {END}")
    page.write_text(f"{before}{begin}\n{text}\n{end}{after}")


def headline(rows: list[Row]) -> str:
    """Of the chart's imports from servers."""
    shown = [row for row in rows if chart.SHOWN.fullmatch(row.what) and ", " in row.what]
    served = [row.ratios() for row in shown if not row.what.startswith("SQLite")]

    def span(name: str) -> str:
        values = [ratios[name].value for ratios in served if name in ratios]
        return f"{min(values):.2f} to {max(values):.2f}"

    floor, wall, cpu = map(span, ("x floor", "x peer", "x peer's CPU"))
    return (
        f"An import of TPC-H-like rows from a server takes {floor} times as long as the *floor*, a "
        f"client\nthat only discards the rows. That is {wall} of the fastest other tool's time, on "
        f"{cpu} of its CPU."
    )


def write(suites: Suites) -> None:
    rows = [row for suite in suites.values() for row in suite.values()]
    missed = sum(bool(row.misses() or row.failure) for row in rows)
    chart.draw(rows, ROOT / "docs" / CHART)
    picture = "![Wall and CPU seconds of Ladle, its floor and the fastest other tool]"
    summary = (
        f"Measured on {hardware()}, shared with the servers. "
        f"Of the benchmark's {len(rows)} rows, {missed} miss a target."
    )
    replace_figures(ROOT / "README.md", f"{picture}(docs/{CHART})\n\n{headline(rows)}\n{summary}")
    legend = (
        "Times are seconds: wall / client CPU. A figure in **bold** misses its target, which\n"
        "follows in brackets. Where *x peer* is above 1, Ladle is the slower."
    )
    page = f"{picture}({CHART})\n\n{summary}\n{legend}\n\n{table(suites)}\n"
    replace_figures(ROOT / "docs" / "performance.md", page)
