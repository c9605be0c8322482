"""Learning curves with bands, and the optimum drawn in."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mdpgym.plots.style import INK, MUTED, PALETTE, line_style, literal, number, tidy
from solvers.arrays import Floats

_LINEAR_RANGE = 50  # times the optimum's size; a wider range would flatten the part that matters
_ROW = 0.03  # of the height of the axes
_MARKERS = "osDPXphd"
_REFERENCE_DASHES = ((0, (1, 2)), (0, (6, 2, 1, 2)), (0, (3, 3)), (0, (8, 2, 1, 2, 1, 2)))


class Curve(NamedTuple):
    """`style` numbers the agent, so that it keeps its colour from figure to figure."""

    name: str
    style: int
    x: Floats
    y: Floats
    low: Floats
    high: Floats


def draw_curves(
    ax: Axes, curves: Sequence[Curve], *, every_point: bool = False, drawstyle: str = "default"
) -> list[Line2D]:
    """Returns the handles for a legend. Infinite values are triangles at the edge, and their bands reach it.

    Draw reference lines first, as this fixes the vertical limits.
    """
    tidy(ax)
    handles = []
    for place, curve in enumerate(curves):
        finite = np.where(np.isfinite(curve.y), curve.y, np.nan)
        alone = np.isnan(np.append(finite[1:], np.nan)) & np.isnan(np.append(np.nan, finite[:-1]))
        # Curves often coincide, at the optimum above all. Marks that take turns show that each is there.
        stride = max(len(curves), len(finite) // 4)
        in_turn = np.arange(len(finite)) % stride == (1 + place * stride // len(curves)) % stride
        handles += ax.plot(
            curve.x,
            finite,
            label=literal(curve.name),
            linewidth=1.6,
            drawstyle=drawstyle,
            marker=_MARKERS[curve.style % len(_MARKERS)],
            markevery=(alone | in_turn | every_point).tolist(),
            markersize=9 - 5 * place / len(curves) if every_point else 4.5,
            **line_style(curve.style),
        )
    banded = curves if len(curves) <= len(PALETTE) else []
    for curve in banded:
        ax.update_datalim([(curve.x[0], end) for end in (*curve.low, *curve.high) if np.isfinite(end)])
    ax.autoscale_view()
    # The triangles get rows of their own beyond the data, so that none is read as a finite value.
    below, above = (min(sum((c.y == end).any() for c in curves), len(PALETTE)) for end in (-np.inf, np.inf))
    scale = ax.yaxis.get_transform()
    ends = scale.transform(np.array(ax.get_ylim()))
    room = np.array([-below, above]) * _ROW * np.ptp(ends) / (1 - _ROW * (below + above))
    bottom, top = ax.set_ylim(*scale.inverted().transform(ends + room))
    for curve in banded:
        low, high = (np.where(np.isfinite(curve.y), end.clip(bottom, top), np.nan) for end in (curve.low, curve.high))
        colour, step = line_style(curve.style)["color"], "pre" if drawstyle == "steps-pre" else None
        ax.fill_between(curve.x, low, high, color=colour, alpha=0.15, linewidth=0, step=step)  # type: ignore[arg-type]
    return handles + _mark_infinities(ax, curves)


def draw_returns(
    ax: Axes, curves: Sequence[Curve], optimum: tuple[str, float], references: Mapping[str, float]
) -> list[Line2D]:
    """Curves of a return, under the named optimum and beside other named returns. Returns the legend's handles.

    A reference far from every curve is only listed, and the scale turns logarithmic where returns span decades.
    """
    best = optimum[1]
    shown = np.concatenate([[best], *(curve.y for curve in curves)])
    shown = shown[np.isfinite(shown)]
    lowest, highest = (shown.min(), shown.max()) if len(shown) else (0.0, 0.0)
    comes_close = (np.abs(shown[1:] - best) < 5 * abs(best)).any() if np.isfinite(best) else False
    if comes_close and _LINEAR_RANGE * abs(best) < highest - lowest:
        ax.set_ylabel(f"{ax.get_ylabel()} (logarithmic)")
        ax.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(abs(best))))
        ax.yaxis.set_major_formatter(lambda value, _: number(value))
    lines = [_level(ax, *optimum, np.isfinite(best), color=INK, linestyle=(0, (5, 2)), zorder=3)]
    reach = 4 * (highest - lowest) or np.inf
    for place, (name, value) in enumerate(references.items()):
        near = np.isfinite(value) and lowest - reach <= value <= highest + reach
        lines.append(_level(ax, name, value, near, color=MUTED, linestyle=_REFERENCE_DASHES[place % 4]))
    return draw_curves(ax, curves) + lines


def _level(ax: Axes, name: str, value: float, drawn: bool, **style: object) -> Line2D:
    label = f"{literal(name)}: {number(value) or 'undefined'}"
    if drawn:
        return ax.axhline(value, label=label, linewidth=1.2, **style)  # type: ignore[arg-type]
    return Line2D([], [], linestyle="", label=label + (" (off the scale)" if np.isfinite(value) else ""))


def _mark_infinities(ax: Axes, curves: Sequence[Curve]) -> list[Line2D]:
    handles = []
    for infinity, marker, edge, inwards in ((-np.inf, "v", 0.02, 1), (np.inf, "^", 0.98, -1)):
        touched = [curve for curve in curves if (curve.y == infinity).any()]
        for row, curve in enumerate(touched):
            x = curve.x[curve.y == infinity]
            height = np.full(len(x), edge + inwards * _ROW * (row % len(PALETTE)))
            colour = line_style(curve.style)["color"]
            ax.plot(x, height, marker, color=colour, markersize=4, transform=ax.get_xaxis_transform())
        if touched:
            handles.append(Line2D([], [], linestyle="", marker=marker, color=MUTED, label=number(infinity)))
    return handles
