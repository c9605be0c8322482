"""One row for each agent: intervals, and stacked parts."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from mdpgym.plots.style import INK, MUTED, line_style, literal, number, tidy
from solvers.arrays import Floats


def draw_intervals(ax: Axes, names: Sequence[str], styles: Sequence[int], intervals: Floats) -> None:
    """`intervals` is (names, 3): the estimate and the two ends. An infinite end runs to the edge."""
    _name_rows(ax, names)
    ax.update_datalim([(end, 0) for end in intervals.ravel() if np.isfinite(end)])
    ax.autoscale_view(scaley=False)
    left, right = ax.set_xlim(ax.get_xlim())
    for row, (style, (estimate, low, high)) in enumerate(zip(styles, intervals, strict=True)):
        colour = line_style(style)["color"]
        ax.plot(
            np.clip([low, high], left, right), [row, row], color=colour, alpha=0.4, linewidth=7, solid_capstyle="butt"
        )
        marker = "o" if np.isfinite(estimate) else "<" if estimate < 0 else ">"
        ax.plot(np.clip(estimate, left, right), row, marker, color=colour, clip_on=False)


def draw_parts(
    ax: Axes, names: Sequence[str], parts: Sequence[tuple[str, str, list[float]]], scale: float
) -> list[Patch]:
    """Each part is a name, a colour and a size for each row. Returns the legend's handles.

    Positive parts stack to the right and negative ones to the left.
    Each row's total is written beside it. An infinite part is a pale bar that runs off the scale.
    """
    _name_rows(ax, names)
    sizes = np.array([sizes for _, _, sizes in parts])
    with np.errstate(invalid="ignore"):
        totals = sizes.sum(axis=0)
    endless = np.argwhere(sizes == np.inf)
    sizes = np.where(np.isfinite(totals) & (np.abs(sizes) > 1e-9 * abs(scale)), sizes, 0.0)
    rows, right, left = np.arange(len(names)), np.zeros(len(names)), np.zeros(len(names))
    for (_, colour, _), size in zip(parts, sizes, strict=True):
        ax.barh(rows, size, left=np.where(size < 0, left, right), height=0.6, color=colour)
        right, left = right + size.clip(min=0), left + size.clip(max=0)
    for row, end, total in zip(rows, right, totals, strict=True):
        text = number(total, scale) or "undefined"
        ax.annotate(text, (end, row), xytext=(4, 0), textcoords="offset points", va="center", color=INK, size=9)
    ax.locator_params(axis="x", nbins=4)
    ax.axvline(0, color=MUTED, linewidth=0.8)
    _, edge = ax.set_xlim(1.05 * left.min(), right.max() + 0.2 * (right.max() - left.min()) or 1.0)
    for part, row in endless:
        ax.barh(row, edge, height=0.6, color=parts[part][1], alpha=0.25)
    return [Patch(color=colour, label=name) for name, colour, _ in parts]


def _name_rows(ax: Axes, names: Sequence[str]) -> None:
    tidy(ax, grid="x")
    ax.set_yticks(range(len(names)), [literal(name) for name in names])
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
