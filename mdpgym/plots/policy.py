"""A policy, drawn."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, to_rgba_array
from matplotlib.patches import Patch

from mdpgym.models.mdp import MDP
from mdpgym.models.policy import policy_weights
from mdpgym.plots.grid import MOST_BARS, Grid, name_states
from mdpgym.plots.style import INK, PALETTE, literal, own_axes, tidy
from solvers.arrays import Floats

_MOST_ARROWS = 45  # cells along a side
_MOST_TICKS = 11


def plot_policy(mdp: MDP, policy: Any, ax: Axes | None = None) -> Axes:
    """Draw a policy: arrows on a map, a heat map if the states have two or more features, otherwise bars.

    `policy` is any table that `evaluate` takes, or (S, A) flags such as `optimal_actions`. One that changes with
    time is drawn at time 0. An arrow's length is its probability, and colours are mixed likewise.
    """
    if isinstance(policy, np.ndarray) and policy.dtype == bool and policy.shape == mdp.mask.shape:
        policy = policy / np.maximum(policy.sum(axis=1, keepdims=True), 1)
    table = mdp.by_pair(policy_weights(mdp, policy)[0], 0.0) * ~mdp.terminal[:, None]
    ax, grid = own_axes(ax), Grid.of(mdp)
    if grid and grid.is_map and grid.fits(_MOST_ARROWS):
        _arrows(ax, grid, table)
    elif grid:
        grid.draw_background(ax)
        grid.paint(ax, np.clip(table[grid.states] @ _colours(mdp), 0, 1))
        _key(ax, mdp)
    elif mdp.n_states <= 2 * MOST_BARS and mdp.n_actions <= len(PALETTE):
        _stacked_bars(ax, mdp, table)
    else:
        _by_state_and_action(ax, mdp, table)
    return ax


def _arrows(ax: Axes, grid: Grid, table: Floats) -> None:
    assert grid.layout.moves is not None
    grid.draw_background(ax)
    grid.mark_starts(ax)
    cell, action = np.nonzero(table[grid.states] > 0.02)
    state = grid.states[cell]
    aims = np.broadcast_to(grid.layout.moves, (*table.shape, 2))[state, action]
    share = table[state, action, None]
    lengths = np.hypot(*aims.T)[:, None]
    # A certain move is centred in its cell. Shared moves fan out from the centre.
    arrows = aims / np.where(lengths > 0, lengths, 1.0) * np.where(share > 0.98, 0.62, 0.46 * np.sqrt(share))
    tails = np.column_stack([grid.rows[cell], grid.columns[cell]]) - arrows / 2 * (share > 0.98)
    if len(cell):
        in_cells: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "x", "width": 0.05}
        ax.quiver(
            *tails.T[::-1], *arrows.T[::-1], color=INK, headwidth=4.5, headlength=4, headaxislength=3.6, **in_cells
        )


def _stacked_bars(ax: Axes, mdp: MDP, table: Floats) -> None:
    tidy(ax)
    for shares, below, colour in zip(table.T, (table.cumsum(axis=1) - table).T, _colours(mdp), strict=True):
        states = np.flatnonzero(shares)
        ax.bar(states, shares[states], 0.8, below[states], color=colour)
    ax.set(ylim=(0, 1), ylabel="probability")
    name_states(ax, mdp)
    _key(ax, mdp)


def _by_state_and_action(ax: Axes, mdp: MDP, table: Floats) -> None:
    ax.imshow(table.T, cmap="Blues", vmin=0, vmax=1, origin="lower", aspect="auto")
    ax.set_yticks(*_action_ticks(mdp), fontsize=8)
    ax.set_ylabel("action")
    name_states(ax, mdp)


def _colours(mdp: MDP) -> Floats:
    """(A, 4). Many actions are most often amounts, so they get an ordered scale."""
    if mdp.n_actions <= len(PALETTE):
        return to_rgba_array(PALETTE[: mdp.n_actions])
    return colormaps["Spectral"](np.linspace(0, 1, mdp.n_actions))


def _action_ticks(mdp: MDP) -> tuple[range, list[str]]:
    shown = range(0, mdp.n_actions, -(-mdp.n_actions // _MOST_TICKS))
    return shown, [literal(mdp.actions[action]) for action in shown]


def _key(ax: Axes, mdp: MDP) -> None:
    colours, (ticks, names) = _colours(mdp), _action_ticks(mdp)
    if mdp.n_actions > len(PALETTE):
        scale = ScalarMappable(Normalize(-0.5, mdp.n_actions - 0.5), ListedColormap(colours))
        bar = ax.figure.colorbar(scale, cax=ax.inset_axes((1.03, 0.0, 0.035, 1.0)))
        bar.set_ticks(ticks, labels=names, fontsize=8)
        return
    # A leading space keeps a name that begins with an underscore in the legend.
    labels = [f" action {name}" if isinstance(mdp.actions, range) else f" {name}" for name in names]
    handles = [Patch(color=colour) for colour in colours]
    spacing = {"handlelength": 1.0, "handletextpad": 0.2, "borderaxespad": 0.2}
    ax.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8, **spacing)
