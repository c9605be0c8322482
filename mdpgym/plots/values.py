"""One number for each state, drawn."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba

from mdpgym.errors import InputError
from mdpgym.models.inputs import floats
from mdpgym.models.mdp import MDP
from mdpgym.plots.grid import MOST_BARS, Grid, name_states
from mdpgym.plots.style import INK, MUTED, PALETTE, literal, number, own_axes, tidy
from solvers.arrays import Floats

_MOST_WRITTEN = 12  # cells along a side, or bars
_NOT_FINITE = "#b9bfc7"


def plot_values(mdp: MDP, values: Any, ax: Axes | None = None, *, label: str = "value", cmap: str = "viridis") -> Axes:
    """Draw (S,) values: as a heat map if the states lie on a map or have two or more features, otherwise as bars.

    Values that are not finite are grey in a heat map, and marks at the edge among bars.
    """
    values = floats("values", values)
    if values.shape != (mdp.n_states,):
        raise InputError(f"The values have shape {values.shape}. Give {mdp.n_states} numbers, one for each state.")
    ax = own_axes(ax)
    if grid := Grid.of(mdp):
        _heat_map(ax, grid, values[grid.states], literal(label), cmap)
    else:
        _bars(ax, mdp, values)
        ax.set_ylabel(literal(label))
    return ax


def _heat_map(ax: Axes, grid: Grid, values: Floats, label: str, cmap: str) -> None:
    is_finite = np.isfinite(values)
    finite = values[is_finite] if is_finite.any() else np.zeros(1)
    size = np.abs(finite).max()
    margin = 0.0 if np.ptp(finite) > 1e-8 * size else 0.1 * size or 1.0  # mere rounding gets one colour
    scale = ScalarMappable(Normalize(finite.min() - margin, finite.max() + margin), colormaps[cmap])
    colours = scale.to_rgba(np.where(is_finite, values, 0.0))
    colours[~is_finite] = to_rgba(_NOT_FINITE)
    grid.draw_background(ax)
    grid.paint(ax, colours)
    grid.mark_starts(ax)
    bar = ax.figure.colorbar(scale, cax=ax.inset_axes((1.03, 0.0, 0.035, 1.0)), label=label)
    bar.ax.tick_params(labelsize=8)
    if not is_finite.all():
        bar.set_label(
            f"{label} (grey: {', '.join(number(value) or 'undefined' for value in np.unique(values[~is_finite]))})"
        )
    if grid.fits(_MOST_WRITTEN):
        points = min(9.0, 0.27 * 72 * ax.bbox.width / ax.figure.dpi / grid.tiles.shape[1])
        for row, column, value, colour in zip(grid.rows, grid.columns, values, colours, strict=True):
            ink = INK if colour[:3] @ (0.3, 0.6, 0.1) > 0.5 else "white"
            text = number(float(f"{value:.3g}"), size)
            ax.text(column, row, text, ha="center", va="center", color=ink, size=points)


def _bars(ax: Axes, mdp: MDP, values: Floats) -> None:
    tidy(ax)
    states, heights = np.arange(mdp.n_states), np.where(np.isfinite(values), values, 0.0)
    if mdp.n_states > 20 * MOST_BARS:
        ax.plot(states, np.where(np.isfinite(values), values, np.nan), color=PALETTE[0], linewidth=1)
    else:
        bars = ax.bar(states, heights, width=0.7 if mdp.n_states <= MOST_BARS else 1.0, color=PALETTE[0])
        if mdp.n_states <= _MOST_WRITTEN:
            ax.bar_label(bars, [number(value, np.abs(heights).max()) for value in values], size=8, padding=2)
            ax.margins(y=0.1)
    for infinity, edge, marker in ((np.inf, 1.0, "^"), (-np.inf, 0.0, "v")):
        if (where := np.flatnonzero(values == infinity)).size:
            along_edge: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False}
            ax.plot(where, np.full(len(where), edge), marker, color=MUTED, scaley=False, **along_edge)
    name_states(ax, mdp)
