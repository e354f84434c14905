"""The manual's chart: the plainest imports and exports, whatever their outcome."""

import re
from pathlib import Path
from typing import Any

from results import Row

SHOWN = re.compile(
    r"(MariaDB|MySQL 8|PostgreSQL|SQLite), lineitem to (text|Parquet)"
    r"|Parquet to (MariaDB|PostgreSQL)"
)
# The background is the page's, so each colour must show on white and on near black.
INK, LADLE, PEER = "#768390", "#2f81f7", "#c9771f"
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "ladle",
    "font.size": 9,
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "text.color": INK,
    "ytick.color": INK,
}
BAR = 0.38


def draw_panel(axes: Any, rows: list[Row], measure: str, title: str) -> None:
    for place, row in enumerate(rows):
        bars = (row.ladle, -1, LADLE, "Ladle"), (row.rival, 1, PEER, "fastest other tool")
        for timing, side, colour, label in bars:
            if timing:
                value = getattr(timing, measure)
                bar = axes.barh(place + side * BAR / 2, value, BAR, color=colour, label=label)
                name = f"  {row.peer}" * (timing is row.rival and measure == "wall")
                axes.bar_label(bar, [f"{value:.2f}{name}"], padding=3, fontsize=8)
        if row.floor and measure == "wall":
            edges = place - BAR - 0.08, place + BAR + 0.08
            axes.vlines(row.floor.wall, *edges, color=INK, linewidth=2, label="floor")
    axes.set_title(title, loc="left", fontsize=10)
    axes.set_xticks([])
    axes.margins(x=0.3, y=0.01)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def draw(all_rows: list[Row], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    rows = [row for row in all_rows if SHOWN.fullmatch(row.what)]
    rows.sort(key=lambda row: row.what.startswith("Parquet"))
    with rc_context(STYLE):
        figure = Figure(figsize=(9, 0.8 + 0.42 * len(rows)), layout="constrained")
        wall, cpu = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
        draw_panel(wall, rows, "wall", "Wall seconds")
        draw_panel(cpu, rows, "cpu", "Client CPU seconds")
        wall.set_yticks(range(len(rows)), [row.what for row in rows])
        wall.invert_yaxis()
        handles, labels = wall.get_legend_handles_labels()
        once = dict(zip(labels, handles, strict=True))
        figure.legend(once.values(), once, loc="outside lower center", ncols=3, frameon=False)
        figure.savefig(path, transparent=True, metadata={"Date": None})
