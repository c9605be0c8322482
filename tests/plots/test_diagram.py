import io

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.patches import Circle, FancyArrowPatch

from mdpgym.errors import InputError
from mdpgym.models.chain import MarkovChain
from mdpgym.models.mdp import MDP
from mdpgym.plots.diagram import plot_diagram
from mdpgym.plots.style import new_figure


def draw(model):
    figure, axes = new_figure(1, 1, 5, 4)
    ax = plot_diagram(model, axes[0, 0])
    figure.savefig(io.BytesIO(), dpi=30)
    return ax, [text.get_text() for text in ax.texts]


def test_each_arrow_runs_from_its_state_to_the_next():
    matrix = np.array([[0.1, 0, 0.9, 0], [0.6, 0, 0, 0.4], [0, 0.75, 0, 0.25], [0, 0, 1, 0]])
    ax, texts = draw(MarkovChain(matrix))
    centres = np.array([patch.center for patch in ax.patches if isinstance(patch, Circle)])
    drawn = np.zeros((4, 4))
    for arrow, label in zip([p for p in ax.patches if isinstance(p, FancyArrowPatch)], texts, strict=False):
        ends = arrow.get_path().vertices[[0, -2]]
        source, target = np.linalg.norm(ends[:, None] - centres, axis=2).argmin(axis=1)
        drawn[source, target] = float(label)
    assert drawn.tolist() == matrix.tolist()


def test_leaks_terminal_states_and_odd_names_are_drawn():
    ax, texts = draw(MarkovChain([[0.5, 0.3], [0, 0]], may_stop=True, states=["$\\oops$", ""]))
    assert sorted(texts) == sorted(["0.5", "0.3", "0.2", r"\$\oops\$", "(stops)"])
    assert sum(isinstance(patch, Circle) for patch in ax.patches) == 3


def test_an_mdp_shows_its_allowed_actions_and_rewards():
    transitions = [[[1, 0], [0.25, 0.75]], [[0, 1], [0.5, 0.5]]]
    mdp = MDP(transitions, [[1, 2], [3, 4]], discount=0.9, mask=[[1, 1], [1, 0]], actions=["_stay", "go"])
    ax, texts = draw(mdp)
    assert texts == ["1", "0.25", "0.75", "1", "0", "r = 1", "r = 2", "1", "r = 3"]
    assert [text.get_text() for text in ax.get_legend().texts] == ["_stay", "go"]


def test_without_axes_a_figure_is_made():
    ax = plot_diagram(MarkovChain([[1]]))
    assert pyplot.gcf() is ax.figure
    pyplot.close(ax.figure)


@pytest.mark.parametrize(
    ("model", "message"),
    [(MarkovChain(np.eye(21)), "21 states"), (MarkovChain(np.full((16, 16), 1 / 16)), "256 arrows"), ([[1]], "list")],
)
def test_what_cannot_be_drawn_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        plot_diagram(model)
