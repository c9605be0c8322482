"""States as the cells of a picture: on their map, or in a table by their features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from mdpgym.models.layout import CLIFF, FLOOR, GOAL, PIT, START, WALL, Layout, layout_of, tile_array
from mdpgym.models.mdp import MDP
from mdpgym.plots.style import INK, literal
from solvers.arrays import Floats, Ints

TILE_COLOURS = {WALL: "#3b4452", FLOOR: "#f4f6f8", START: "#d7e8f5", GOAL: "#009E73", PIT: "#D55E00", CLIFF: "#8a4b24"}
MOST_BARS = 40
_MOST_LETTERED = 30  # cells along a side
_MOST_TICKS = 12


@dataclass(frozen=True)
class Grid:
    """State `states[k]` is drawn in cell (`rows[k]`, `columns[k]`). States with nothing to show are left out."""

    layout: Layout
    tiles: np.ndarray
    states: Ints
    rows: Ints
    columns: Ints
    ticks: tuple[Floats, Floats] | None = None  # the features of each row and of each column, off a map

    @classmethod
    def of(cls, mdp: MDP) -> "Grid | None":
        """None unless the states have two or more features, and fill a fair part of the table that those span."""
        layout = layout_of(mdp)
        if layout is None or len(layout.names) < 2:
            return None
        if layout.tiles is not None:
            tiles, (rows, columns) = tile_array(layout.tiles), layout.cells
            states = np.flatnonzero(np.isin(tiles[rows, columns], (FLOOR, START)))
            return cls(layout, tiles, states, rows[states], columns[states])
        states = np.flatnonzero(~mdp.idle)
        halves = np.array_split(layout.features[states], 2, axis=1)
        (down, rows), (across, columns) = (np.unique(half, axis=0, return_inverse=True) for half in halves)
        rows, columns = rows.ravel(), columns.ravel()
        is_one_to_one = len(np.unique(rows * len(across) + columns)) == len(states)
        if not (is_one_to_one and 0 < len(down) * len(across) <= 10 * len(states)):
            return None
        tiles = np.full((len(down), len(across)), WALL)
        tiles[rows, columns] = FLOOR
        return cls(layout, tiles, states, rows, columns, (down, across))

    @property
    def is_map(self) -> bool:
        return self.ticks is None

    def fits(self, side: int) -> bool:
        return max(self.tiles.shape) <= side

    def draw_background(self, ax: Axes) -> None:
        """A map's tiles, or a table's axes."""
        if self.ticks is not None:
            split = self.ticks[0].shape[1]
            names = (self.layout.names[:split], self.layout.names[split:])
            for axis, features, label in zip((ax.yaxis, ax.xaxis), self.ticks, names, strict=True):
                shown = range(
                    0, len(features), -(-len(features) // (_MOST_TICKS if axis is ax.xaxis else 2 * _MOST_TICKS))
                )
                axis.set_ticks(shown, [", ".join(f"{part:g}" for part in features[k]) for k in shown], fontsize=8)
                axis.set_label_text(literal(", ".join(label).replace("_", " ")))
            return
        ax.imshow(tile_picture(self.tiles), interpolation="nearest")
        ax.set(xticks=[], yticks=[])
        if self.fits(_MOST_LETTERED):
            for row, column in np.argwhere(np.isin(self.tiles, (GOAL, PIT))):
                ax.text(column, row, self.tiles[row, column], ha="center", va="center", color="white", weight="bold")

    def paint(self, ax: Axes, colours: Floats) -> None:
        """Give the cell of each of `states` its RGBA colour."""
        picture = np.zeros((*self.tiles.shape, 4), dtype=np.float32)
        picture[self.rows, self.columns] = colours
        options = {} if self.is_map else {"origin": "lower", "aspect": "auto"}
        ax.imshow(picture, interpolation="nearest", **options)  # type: ignore[arg-type]

    def mark_starts(self, ax: Axes) -> None:
        if self.is_map and self.fits(_MOST_LETTERED):
            for row, column in np.argwhere(self.tiles == START):
                corners = np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]]) * 0.46
                ax.plot(column + corners[0], row + corners[1], color=INK, linewidth=1, scalex=False, scaley=False)


def tile_picture(tiles: np.ndarray) -> np.ndarray:
    """(rows, columns, 3) bytes."""
    picture = np.zeros((*tiles.shape, 3), dtype=np.uint8)
    for tile, colour in TILE_COLOURS.items():
        picture[tiles == tile] = np.round(255 * np.array(to_rgba(colour)[:3]))
    return picture


def name_states(ax: Axes, mdp: MDP) -> None:
    """Label an x axis on which state s is at s."""
    layout = layout_of(mdp)
    is_line = layout is not None and len(layout.names) == 1
    ax.set_xlabel(literal(layout.names[0].replace("_", " ")) if layout and is_line else "state")
    ax.set_xlim(-0.6, mdp.n_states - 0.4)
    if isinstance(mdp.states, range):
        ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        return
    shown = range(0, mdp.n_states, 1 if mdp.n_states <= MOST_BARS else -(-mdp.n_states // _MOST_TICKS))
    names = [literal(mdp.states[state]) for state in shown]
    slanted: dict[str, Any] = (
        {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if max(map(len, names)) * len(names) > 40 else {}
    )
    ax.set_xticks(shown, names, **slanted)
