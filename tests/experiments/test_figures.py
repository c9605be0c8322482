import io

import numpy as np
import pytest
from support.results_tables import results_table

from mdpgym.errors import InputError
from mdpgym.experiments.report.figures import learning_figure, plot_learning
from mdpgym.plots.bars import draw_intervals, draw_parts
from mdpgym.plots.style import literal, new_figure, number


@pytest.fixture
def ax():
    return new_figure(1, 1, 5, 3)[1][0, 0]


def legend_of(holder):
    return [text.get_text() for text in holder.get_texts()]


@pytest.mark.parametrize(
    ("value", "scale", "text"),
    [
        (0.744190288, 1, "0.7442"),
        (-65375.2, 13, "-65,375"),
        (3e-16, 1, "0"),
        (3e-16, 0, "3e-16"),
        (5.0, np.inf, "5"),
        (-np.inf, np.inf, "-∞"),
        (np.nan, 1, ""),
    ],
)
def test_numbers(value, scale, text):
    assert number(value, scale).replace("\N{MINUS SIGN}", "-") == text


def test_curves_show_the_values_the_optimum_and_awkward_names(ax):
    names = ["_hidden", r"$\frac$", "<b>=x"]
    plot_learning(results_table({("e", name): [[0, 0.5], [0, 0.7]] for name in names}), "e", ax)
    assert legend_of(ax.get_legend()) == [*map(literal, names), "optimum: 1", "uniform policy: 0"]
    drawn = {line.get_label(): line.get_ydata() for line in ax.lines}
    assert (list(drawn["optimum: 1"]), list(drawn["_hidden"])) == ([1, 1], [0, 0.6])
    ax.figure.savefig(io.BytesIO(), format="png", dpi=20)  # fails if a name is read as a formula


def test_bounds_estimates_baselines_and_infinities_are_labelled():
    results = results_table({("e", "a"): [[-np.inf, 0.5, -np.inf]]}, uniform=-1e6)
    results = results.assign(optimum_kind="upper_bound", value_kind="estimate")
    figure = learning_figure(results, ["a"], {"Viterbi": 0.9})
    assert [label.replace("\N{MINUS SIGN}", "-") for label in legend_of(figure.legends[0])] == [
        *("a (estimate)", "-∞", "upper bound on the optimum: 1"),
        *("uniform policy: -1,000,000 (off the scale)", "Viterbi: 0.9"),
    ]
    assert [list(line.get_xdata()) for line in figure.axes[0].lines if line.get_marker() == "v"] == [[0, 200]]


def test_an_unknown_environment_gets_the_nearest_name(ax):
    with pytest.raises(InputError, match="Did you mean 'lake'"):
        plot_learning(results_table({("lake", "a"): [1]}), "lkae", ax)


def test_parts_stack_and_an_infinite_total_is_written(ax):
    draw_parts(ax, ["a", "b"], [("first", "red", [1.0, 0.0]), ("second", "blue", [2.0, np.inf])], 1.0)
    assert [(bar.get_x(), bar.get_width()) for bar in ax.patches] == [(0, 1), (0, 0), (1, 2), (0, 0), (0, 3.6)]
    assert [text.get_text() for text in ax.texts] == ["3", "∞"]


def test_an_infinite_estimate_is_an_arrow_at_the_edge(ax):
    draw_intervals(ax, ["a", "b"], [0, 1], np.array([[0.5, 0.2, 0.9], [-np.inf, -np.inf, 0.4]]))
    assert (ax.lines[-1].get_marker(), ax.lines[-1].get_xdata()[0]) == ("<", ax.get_xlim()[0])
