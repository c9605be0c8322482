"""The best return for each length of memory."""

import math

import numpy as np
from matplotlib.axes import Axes

from mdpgym.exact.memory import MemoryCurve
from mdpgym.plots.style import INK, MUTED, PALETTE, number, own_axes, tidy


def plot_memory_curve(curve: MemoryCurve, ax: Axes | None = None) -> Axes:
    """Exact values are dots, and the others are bars between their bounds. Infinite ones are left out."""
    axes = own_axes(ax, (6.4, 4.0))
    tidy(axes)
    orders, exact, colour = np.array(curve.orders), curve.exact, PALETTE[0]
    lower, upper = (np.where(np.isfinite(bound), bound, np.nan) for bound in (curve.lower, curve.upper))
    axes.fill_between(orders, lower, upper, color=colour, alpha=0.12, linewidth=0)
    axes.plot(orders, lower, color=colour, linewidth=1.2)
    if exact.any():
        axes.plot(orders[exact], upper[exact], "o", color=colour, label="best return (exact)", zorder=3)
    if not exact.all():
        axes.vlines(orders[~exact], lower[~exact], upper[~exact], color=colour, linewidth=1.2)
        axes.plot(orders[~exact], upper[~exact], "v", color=colour, markerfacecolor="white", label="upper bound")
        axes.plot(orders[~exact], lower[~exact], "^", color=colour, markerfacecolor="white", label="lower bound")
    any_memory = "any memory" if curve.optimum_kind == "exact" else "any memory, at most"
    for name, value, shade, dashes in ((any_memory, curve.optimum, INK, "--"), ("uniform", curve.uniform, MUTED, ":")):
        if math.isfinite(value):
            axes.axhline(value, color=shade, linestyle=dashes, linewidth=1, label=f"{name}: {number(value)}", zorder=1)
    axes.set(xticks=orders, xlabel="observations in the window", ylabel=curve.objective)
    axes.legend(frameon=False, fontsize=9)
    return axes
