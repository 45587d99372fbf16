"""Draws the speed-ups that the benchmarks measured."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

_FASTER, _SLOWER = "#7a1f3d", "#999999"


def draw(groups: Mapping[str, Mapping[str, float]], file: Path) -> None:
    """A bar for each ratio, from 1x on a logarithmic scale, so that a loss points down."""
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    widths = [len(ratios) + 1 for ratios in groups.values()]
    [panels] = figure.subplots(1, len(groups), sharey=True, squeeze=False, width_ratios=widths)
    for panel, (title, ratios) in zip(panels, groups.items(), strict=True):
        colours = [_FASTER if ratio >= 1 else _SLOWER for ratio in ratios.values()]
        bars = panel.bar(list(ratios), [r - 1 for r in ratios.values()], bottom=1, color=colours)
        panel.bar_label(bars, [f"{ratio:.1f}" for ratio in ratios.values()], fontsize=7)
        panel.axhline(1, color="black", linewidth=0.8)
        panel.set(title=title, yscale="log")
        panel.margins(y=0.1)
        panel.tick_params(axis="x", labelrotation=90, labelsize=8)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].yaxis.set_major_formatter("{x:g}x")
    panels[0].set_ylabel("Gamay's speed over the better peer's")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "gamay"}):
        figure.savefig(file, metadata={"Date": None} if file.suffix == ".svg" else None)
