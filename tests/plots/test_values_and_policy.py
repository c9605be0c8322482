import gymnasium
import numpy as np
import pytest
from matplotlib.quiver import Quiver

import mdpgym
from mdpgym import MDP, InputError, plot_policy, plot_values, solve
from mdpgym.models.layout import Layout
from mdpgym.plots.style import new_figure


@pytest.fixture
def ax():
    return new_figure(1, 1, 4, 3)[1][0, 0]


def arrows(ax):
    """The directions drawn in each cell, as (rows, columns)."""
    (quiver,) = (artist for artist in ax.collections if isinstance(artist, Quiver))
    found = {}
    for x, y, u, v in zip(quiver.X, quiver.Y, quiver.U, quiver.V, strict=True):
        found.setdefault((round(y), round(x)), set()).add((np.sign(v), np.sign(u)))
    return found


def test_arrows_point_where_the_actions_go(ax):
    mdp = mdpgym.model_of("mdpgym/Cliff-v0")
    drawn = arrows(plot_policy(mdp, solve(mdp).optimal_actions, ax))
    assert (drawn[3, 0], drawn[2, 5], drawn[0, 0]) == ({(-1, 0)}, {(0, 1)}, {(0, 1), (1, 0)})
    assert len(drawn) == 37


@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalking-v1"])
@pytest.mark.parametrize("action", range(4))
def test_gymnasiums_grids_are_drawn_with_their_own_moves(ax, name, action):
    env = gymnasium.make(name, is_slippery=False).unwrapped
    mdp, width = mdpgym.from_gymnasium(env, discount=0.9), 4 if "Lake" in name else 12
    row, column = divmod(env.P[width + 2][action][0][1], width)
    assert arrows(plot_policy(mdp, np.full(mdp.n_states, action), ax))[1, 2] == {(row - 1, column - 2)}


def test_values_are_written_in_their_cells(ax):
    mdp = mdpgym.model_of("mdpgym/Grid4x3-v0")
    texts = {text.get_position(): text.get_text() for text in plot_values(mdp, solve(mdp).values, ax).texts}
    assert (texts[0, 2], texts[2, 0], texts[3, 0], texts[3, 1]) == ("0.705", "0.918", "G", "X")


def test_two_features_make_a_heat_map(ax):
    mdp = mdpgym.model_of(gymnasium.make("mdpgym/TandemQueues-v0", capacity=3))
    picture = plot_policy(mdp, [int(first > 1) for first, _ in mdp.states], ax).images[0].get_array()
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("first queue", "second queue")
    assert (picture[:2] == picture[0, 0]).all()
    assert (picture[2:] != picture[0, 0]).any(axis=2).all()


def test_bars_carry_names_as_typed(ax):
    mdp = MDP(np.ones((2, 2, 2)) / 2, [1, 2], discount=0.5, states=["$a^$", "b"], actions=["_x", "$\\y$"])
    plot_values(mdp, [3, -np.inf], ax)
    assert [bar.get_height() for bar in ax.patches] == [3, 0]
    assert [text.get_text() for text in ax.texts] == ["3", "\N{MINUS SIGN}∞"]
    plot_policy(mdp, [[0.25, 0.75], [1.0, 0.0]], ax)
    assert [bar.get_height() for bar in ax.patches[2:]] == [0.25, 1, 0.75]
    assert len(ax.get_legend().get_texts()) == 2
    ax.figure.draw_without_rendering()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Gambler", {}),
        ("Blackjack", {}),
        ("Maze", {"size": 25}),
        ("Forest", {"size": 900}),
        ("DeepSea", {"horizon": 3}),
    ],
)
def test_large_and_odd_models_are_drawn(name, options):
    mdp = mdpgym.model_of(gymnasium.make(f"mdpgym/{name}-v0", **options))
    solution = solve(mdp)
    values = np.concatenate([[np.inf, -np.inf, np.nan], solution.values[3:]])
    figure, ((left, right),) = new_figure(1, 2, 6, 3)
    assert plot_values(mdp, values, left).has_data()
    assert plot_policy(mdp, solution.policy, right).has_data()
    figure.draw_without_rendering()


def test_wrong_shapes(ax):
    with pytest.raises(InputError, match="Give 3 numbers"):
        plot_values(mdpgym.model_of("mdpgym/Economy-v0"), [1, 2], ax)
    with pytest.raises(InputError, match="row and column"):
        Layout([[0, 2]], ("row", "column"), ("S.",), [[0, 1]])
