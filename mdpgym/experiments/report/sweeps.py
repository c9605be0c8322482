"""Final results against each swept parameter."""

from collections import defaultdict
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mdpgym.experiments.saved import Saved
from mdpgym.experiments.summary import ENDS, summarize
from mdpgym.plots.curves import Curve, draw_curves
from mdpgym.plots.style import WIDTH, add_legend, literal, new_figure, number

_LOGARITHMIC_RANGE = 30

Series = dict[str, dict[str, Any]]  # for each line, the summary row at each swept value, spelled as text


def sweep_figures(saved: Saved) -> Iterator[tuple[str, Figure]]:
    """A title and a figure for each parameter that was swept over more than one value."""
    sweeps: dict[tuple[str, str], Series] = defaultdict(lambda: defaultdict(dict))
    values: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for row in summarize(saved.table).itertuples(index=False):
        for swept, other in ((saved.envs[row.env], row.agent), (saved.agents[row.agent], row.env)):
            for parameter, value in swept.swept.items():
                held = [f"{key}={held}" for key, held in swept.swept.items() if key != parameter]
                sweeps[swept.group, parameter][", ".join([other, *held])][str(value)] = row
                values[swept.group, parameter][str(value)] = value
    for (group, parameter), series in sweeps.items():
        if len(values[group, parameter]) > 1:
            yield f"{group} by {parameter}", _figure(parameter, values[group, parameter], series, list(saved.agents))


def _figure(parameter: str, values: dict[str, Any], series: Series, agents: list[str]) -> Figure:
    styles = [agents.index(name) for name in series] if set(series) <= set(agents) else range(len(series))
    titles = {"score": "Score", "gap": "Gap", "steps_to_solve": "Steps to solve, where solved"}
    rows = [row for line in series.values() for row in line.values()]
    titles = {
        measure: title
        for measure, title in titles.items()
        if measure == "gap" or any(not np.isnan(getattr(row, measure)) for row in rows)
    }
    figure, (axes,) = new_figure(1, len(titles), WIDTH, 3.0)
    handles: dict[object, Line2D] = {}
    for ax, (measure, title) in zip(axes, titles.items(), strict=True):
        places = _lay_out(ax, values)
        curves = []
        for style, (name, line) in zip(styles, series.items(), strict=True):
            columns = [[getattr(line.get(key), measure + end, np.nan) for key in places] for end in ENDS]
            curves.append(Curve(name, style, *np.array([list(places.values()), *columns], dtype=float)))
        ax.update_datalim([(place, 0) for place in places.values()])
        handles |= {handle.get_label(): handle for handle in draw_curves(ax, curves, every_point=True)}
        ax.set(title=title, xlabel=literal(parameter))
        ax.yaxis.set_major_formatter(lambda value, _: number(value, 1e-3))
    add_legend(figure, list(handles.values()))
    return figure


def _lay_out(ax: Axes, values: dict[str, Any]) -> dict[str, float]:
    """Each value's place, from left to right: numbers at their own, and anything else evenly spaced."""
    places = {key: float(place) for place, key in enumerate(values)}
    if all(isinstance(value, Real) and not isinstance(value, bool) for value in values.values()):
        places = {key: float(values[key]) for key in sorted(values, key=values.__getitem__)}
        if 0 < _LOGARITHMIC_RANGE * min(places.values()) <= max(places.values()):
            ax.set_xscale("log")
            ax.minorticks_off()
    if len(places) <= 8 or places != values:
        crowded = sum(map(len, places)) > 30
        ax.set_xticks(list(places.values()), [literal(key) for key in places], rotation=45 if crowded else 0)
    return places
