"""The tables and figures of docs/baselines.md, from the stored results."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks import curves
from benchmarks.baselines.rows import Row
from benchmarks.processes import table
from rlrun.reports.baselines import Baseline
from rlrun.reports.statistics import mean_interval
from rlrun.system.files import write_text

HEADER = ["command", "mean", "95% interval", "each seed", "minutes", "published"]


def rewrite(docs: Path, rows: Sequence[Row], stored: Sequence[Baseline]) -> None:
    by_name = {each.name: each for each in stored}
    measured = [(row, by_name[row.name]) for row in rows if row.name in by_name]
    pieces = re.split(r"(<!-- .* -->)", (docs / "baselines.md").read_text("utf-8"))
    for index, preset in ((2, "none"), (6, "paper")):
        by_machine: dict[str, list[list[str]]] = {}
        for row, baseline in measured:
            if row.preset == preset:
                by_machine.setdefault(_timed_on(baseline), []).append(_cells(row, baseline))
        lacking = [f"`{row.name}`" for row in rows if row.preset == preset and row.name not in by_name]
        text = "".join(f"Timed on {machine}:\n\n{table(HEADER, found)}\n" for machine, found in by_machine.items())
        pieces[index] = "\n\n" + text + (f"**Not run:** {', '.join(lacking)}.\n\n" if lacking else "")
    write_text(docs / "baselines.md", "".join(pieces))
    for row, baseline in measured:
        _draw_curves(docs / "curves" / f"baseline-{row.name}.svg", baseline)
    if compared := [(row, baseline) for row, baseline in measured if row.published]:
        _draw_summary(docs / "images" / "baselines.svg", compared)


def _timed_on(baseline: Baseline) -> str:
    """The machine of its first seed."""
    return str(next(iter(baseline.runs.values()))["machine"])


def _cells(row: Row, baseline: Baseline) -> list[str]:
    mean = mean_interval(baseline.scores)
    minutes = [run["minutes"] for run in baseline.runs.values() if run["machine"] == _timed_on(baseline)]
    return [
        f"[`{baseline.command}`](curves/baseline-{row.name}.svg)",
        f"**{mean.value:,.0f}**",
        f"{mean.low:,.0f} to {mean.high:,.0f}" if len(baseline.runs) > 1 else "",
        ", ".join(f"{seed}: {run['score']:,.0f}" for seed, run in baseline.runs.items()),
        f"{np.median(minutes):.0f}",
        ", ".join(f"{figure:,} ({source})" for source, figure in row.published.items()),
    ]


def _draw_curves(path: Path, baseline: Baseline) -> None:
    from matplotlib.ticker import EngFormatter

    with curves.drawing(path, (4, 2.4)) as figure:
        axes, (steps, returns) = figure.add_subplot(title=baseline.name, xlabel="steps"), baseline.curves
        axes.plot(steps, returns.T, linewidth=1.2, label=[f"seed {seed}" for seed in baseline.runs])
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.set_ylabel("train/return")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, fontsize=8)


def _draw_summary(path: Path, compared: Sequence[tuple[Row, Baseline]]) -> None:
    """Each row's seeds and its published means, as shares of the lowest of those."""
    with curves.drawing(path, (6, 0.9 + 0.3 * len(compared))) as figure:
        axes, shown = figure.add_subplot(xlabel="return, as a share of the lower published mean"), {}
        for index, (row, baseline) in enumerate(compared):
            unit = min(row.published.values())
            for label, values, style in (
                ("rlrun, each seed", baseline.scores, {"marker": "o", "color": "#0072B2", "alpha": 0.7}),
                ("published", list(row.published.values()), {"marker": "|", "color": "#D55E00", "markersize": 12}),
            ):
                (shown[label],) = axes.plot(np.divide(values, unit), [index] * len(values), linestyle="", **style)
        labels = [f"{row.algo}, {row.task}, {row.steps / 1e6:g}M, {row.variant}" for row, _ in compared]
        axes.set(yticks=range(len(compared)), yticklabels=labels, ylim=(len(compared) - 0.5, -0.5), xlim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(shown.values(), shown, loc="outside upper right", ncols=2, frameon=False)
