"""How iterates approach the optimum."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from mdpgym.errors import InputError
from mdpgym.exact.results import Solution
from mdpgym.exact.solving import solve
from mdpgym.plots.style import line_style, literal, own_axes, tidy
from solvers.answer import largest
from solvers.arrays import EPS

_MOST_MARKED = 40


def plot_convergence(solutions: Solution | Mapping[str, Solution], ax: Axes | None = None) -> Axes:
    """The largest error of each iterate, for one solution or for several by name.

    Each must come from `solve(..., keep_iterates=True)`. An error too small to tell is drawn at the optimum's bound.
    """
    named = {"iterates": solutions} if isinstance(solutions, Solution) else solutions
    ax = own_axes(ax, (6.4, 4.0))
    lines: list[Line2D] = []
    for index, solution in enumerate(named.values()):
        if solution.iterates is None:
            raise InputError("This solution has no iterates. Solve with keep_iterates=True.")
        optimum = solve(solution.mdp)
        finite = np.isfinite(optimum.values)
        errors = np.abs(solution.iterates[:, finite] - optimum.values[finite]).max(axis=1, initial=0.0)
        floor = max(optimum.error_bound, EPS * (largest(optimum.values) or 1.0))
        marker = "o" if len(errors) <= _MOST_MARKED else None
        lines += ax.semilogy(np.maximum(errors, floor), marker=marker, markersize=4, **line_style(index))
    ax.set(xlabel="iteration", ylabel="largest error of the values")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    tidy(ax)
    if not isinstance(solutions, Solution):
        ax.legend(lines, map(literal, named), frameon=False)
    return ax
