"""Where a model's states lie."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from mdpgym.errors import InputError
from mdpgym.models.inputs import floats
from solvers.arrays import Floats, Ints, frozen

if TYPE_CHECKING:
    from mdpgym.models.mdp import MDP

WALL, FLOOR, START, GOAL, PIT, CLIFF = TILES = "#", ".", "S", "G", "X", "C"
COMPASS = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}


@dataclass(frozen=True, eq=False)
class Layout:
    """The problem's own description of each state, for feature observations and for drawing.

    States on a map have the features (row, column), with row 0 at the top, and both `tiles` and `moves`.
    """

    features: Floats  # (S, d): coordinates, stock levels, ...
    names: tuple[str, ...]  # one for each feature
    tiles: tuple[str, ...] | None = None  # the map: a string of TILES for each row
    moves: Floats | None = None  # (A, 2) or (S, A, 2): where each action aims, in rows and columns

    def __post_init__(self) -> None:
        features = floats("The features", self.features).copy()
        if features.ndim != 2 or features.shape[1] != len(self.names) or not np.isfinite(features).all():
            raise InputError(f"The features must be finite, with one column for each of {self.names}.")
        object.__setattr__(self, "features", frozen(features))
        if self.tiles is None:
            return
        widths = {len(row) for row in self.tiles}
        if len(widths) != 1 or not set("".join(self.tiles)) <= set(TILES):
            raise InputError(f"The tiles must be rows of one length, made of {' '.join(TILES)}.")
        shape = (len(self.tiles), widths.pop())
        if features.shape[1] != 2 or ((features < 0) | (features >= shape) | (features % 1 != 0)).any():
            raise InputError(f"On a map of shape {shape}, the features must be each state's row and column.")
        moves = floats("The moves", self.moves).copy()
        if moves.ndim < 2 or moves.shape[-1] != 2 or moves.shape[:-2] not in ((), (len(features),)):
            raise InputError("A map needs moves of shape (A, 2) or (S, A, 2).")
        object.__setattr__(self, "moves", frozen(moves))

    @classmethod
    def of_names(cls, states: Sequence[Hashable]) -> "Layout | None":
        """The layout of states that are named by numbers, or by tuples of numbers of one length."""
        if isinstance(states, range):
            return None
        points = [state if isinstance(state, tuple) else (state,) for state in states]
        lengths, kinds = {len(point) for point in points}, {type(part) for point in points for part in point}
        if len(lengths) != 1 or not kinds or not all(issubclass(kind, Real) for kind in kinds):
            return None
        features = np.array(points, dtype=np.float64)
        numbered = ("state",) if lengths == {1} else tuple(f"state[{axis}]" for axis in range(features.shape[1]))
        return cls(features, getattr(states[0], "_fields", numbered)) if np.isfinite(features).all() else None

    @property
    def cells(self) -> tuple[Ints, Ints]:
        """Each state's row and column on the map."""
        rows, columns = self.features.T.astype(np.intp)
        return rows, columns


def layout_of(mdp: "MDP") -> Layout | None:
    return mdp.layout or Layout.of_names(mdp.states)


def tile_array(tiles: Sequence[str]) -> np.ndarray:
    """A map's rows, which have one length, as a (rows, columns) array of characters."""
    return np.array(tiles).view("U1").reshape(len(tiles), -1)


def tile_rows(tiles: np.ndarray) -> tuple[str, ...]:
    """The inverse of `tile_array`."""
    return tuple(np.ascontiguousarray(tiles, dtype="U1").view(f"U{tiles.shape[1]}").ravel().tolist())
