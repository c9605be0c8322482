"""What the figures share: colours, numbers, and text that is drawn as it was typed."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

# Okabe and Ito's colours, which stay distinct for colour-blind readers, with two darker ones for their yellow.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6F4C9B", "#8C6D31")
INK, MUTED, FAINT = "#1c2430", "#66707d", "#e3e7ec"
WIDTH = 11.0  # inches, for figures that span the report
_DASHES = ("-", "--", "-.", ":")
_LONGEST_LABEL = 48


def literal(text: object) -> str:
    """A label in which `$` starts no formula. It is one line, and a long one loses its middle."""
    line = " ".join(str(text).split())
    if len(line) > _LONGEST_LABEL:
        line = f"{line[: _LONGEST_LABEL // 3]}…{line[-2 * _LONGEST_LABEL // 3 :]}"
    return line.replace("$", r"\$")


def number(value: float, scale: float = 0.0) -> str:
    """Four significant digits, "" for NaN, and 0 for what is mere rounding beside `scale`."""
    if math.isnan(value):
        return ""
    if abs(value) <= (1e-9 * abs(scale) if math.isfinite(scale) else 0.0):
        return "0"
    text = f"{value:,.0f}" if 999.5 <= abs(value) < 1e9 else f"{value:.4g}"
    return text.replace("inf", "∞").replace("-", "\N{MINUS SIGN}")


def line_style(index: int) -> dict[str, Any]:
    """The colour and the dashes of the agent with this number."""
    turn, place = divmod(index, len(PALETTE))
    return {"color": PALETTE[place], "linestyle": _DASHES[turn % len(_DASHES)]}


def new_figure(rows: int, columns: int, width: float, height: float, **options: Any) -> tuple[Figure, np.ndarray]:
    """A figure that needs no display and that pyplot does not keep, with its (rows, columns) axes."""
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def own_axes(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    """The user's axes, or new ones that `pyplot.show` will show."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def tidy(ax: Axes, grid: str = "y") -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(color=MUTED, labelsize=9)
    ax.grid(axis=grid, color=FAINT, linewidth=0.8)  # type: ignore[arg-type]
    ax.set_axisbelow(True)


def steps_axis(ax: Axes) -> None:
    ax.set_xlabel("training steps")
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 2.5, 5, 10]))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda steps, _: _short_count(steps)))


def _short_count(count: float) -> str:
    for size, letter in ((1e6, "M"), (1e3, "k")):
        if count >= size:
            return f"{count / size:g}{letter}"
    return f"{count:g}"


def add_legend(figure: Figure, handles: Sequence[Artist]) -> None:
    """Under the axes, in as many columns as fit. The figure grows to make room."""
    # Labels are passed apart, as Matplotlib otherwise skips those that begin with an underscore.
    labels = [str(handle.get_label()) for handle in handles]
    inches = [0.6 + 0.075 * len(label) for label in labels]
    fit = len(labels) if sum(inches) < figure.get_figwidth() else int(figure.get_figwidth() / max(inches))
    columns = max(1, fit)
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=9)
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.2 * math.ceil(len(labels) / columns))
