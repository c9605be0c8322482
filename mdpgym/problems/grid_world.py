"""Grid worlds from a text map."""

from collections.abc import Sequence

import numpy as np

from mdpgym.errors import InputError
from mdpgym.models.inputs import chance, check_size, floats, number
from mdpgym.models.layout import CLIFF, COMPASS, GOAL, PIT, START, TILES, WALL, tile_array, tile_rows
from mdpgym.models.mdp import MDP
from mdpgym.problems.parts import described
from solvers.arrays import Ints

_DYNA_MAZE = """
    .......#G
    ..#....#.
    S.#....#.
    ..#......
    .....#...
    .........
"""
_MOVES = np.array(list(COMPASS.values()))


def grid_world(
    tiles: str | Sequence[str] = _DYNA_MAZE,
    slip: float = 0.0,
    step_reward: float = 0.0,
    goal_reward: float = 1.0,
    pit_reward: float = -1.0,
    cliff_reward: float = -100.0,
    wind: Sequence[int] | None = None,
    discount: float = 0.95,
) -> MDP:
    """Any map of `.` floor, `#` wall, `S` start, `G` goal, `X` pit and `C` cliff. Probes credit over long paths.

    Every move pays `step_reward`. Entering a goal or a pit adds its reward and ends the episode; a cliff adds its
    reward and leads back to the first start. A move veers to each side with chance `slip / 2`, and then the wind
    of the column that was left blows the walker up that many cells. Without an `S`, episodes start anywhere. The
    default map is from Sutton and Barto, "Reinforcement Learning: An Introduction", second edition, example 8.1.
    """
    grid, slip = _read_map(tiles), chance("slip", slip)
    row, column = np.nonzero((grid != WALL) & (grid != CLIFF))
    check_size(len(row), len(_MOVES), what="The map")
    numbering = np.zeros(grid.shape, dtype=np.int32)
    numbering[row, column] = np.arange(len(row))
    under = grid[row, column]
    if (grid == CLIFF).any() and not (under == START).any():
        raise InputError("The map has a cliff but no start to lead back to. Mark one cell S.")
    numbering[grid == CLIFF] = np.argmax(under == START)
    pay = np.full(grid.shape, number("step_reward", step_reward))
    pay[grid == GOAL] += number("goal_reward", goal_reward)
    pay[grid == PIT] += number("pit_reward", pit_reward)
    pay[grid == CLIFF] += number("cliff_reward", cliff_reward)
    state = np.flatnonzero((under != GOAL) & (under != PIT))
    arrival = _arrivals(grid, row[state, None], column[state, None], wind)
    actions = np.arange(len(_MOVES))[:, None]
    turns, weights = ([0, 1, -1], [1 - slip, slip / 2, slip / 2]) if slip else ([0], [1.0])
    played = (actions + np.array(turns)) % len(_MOVES)
    mdp = MDP.from_transitions(
        *(state[:, None, None], actions, numbering[arrival][:, played], weights, pay[arrival][:, played]),
        n_states=len(row),
        n_actions=len(_MOVES),
        discount=discount,
        initial=(under == START) / (under == START).sum() if (under == START).any() else None,
        actions=tuple(COMPASS),
    )
    return described(mdp, tile_rows(grid), _MOVES, row=row, column=column)


def _read_map(tiles: str | Sequence[str]) -> np.ndarray:
    lines = tiles.splitlines() if isinstance(tiles, str) else tiles
    if not isinstance(lines, Sequence) or not all(isinstance(line, str) for line in lines):
        raise InputError("tiles must be a map: one string of several lines, or a list of strings.")
    rows = [row for line in lines if (row := "".join(line.upper().split()))]
    if not rows:
        raise InputError("The map is empty.")
    for position, row in enumerate(rows, 1):
        if unknown := set(row).difference(TILES):
            raise InputError(f"Row {position} of the map has {min(unknown)!r}. Use only {' '.join(TILES)}.")
        if len(row) != len(rows[0]):
            raise InputError(f"Row {position} of the map has {len(row)} cells, but row 1 has {len(rows[0])}.")
    return tile_array(rows)


def _arrivals(grid: np.ndarray, row: Ints, column: Ints, wind: Sequence[int] | None) -> tuple[Ints, Ints]:
    """(cells, moves): where each move from each cell ends. Walls and the edge block both moves and wind."""
    height, width = grid.shape
    gusts = np.zeros(width) if wind is None else floats("wind", wind)
    if gusts.shape != (width,) or not np.isfinite(gusts).all() or (gusts % 1).any():
        raise InputError(f"wind must be {width} whole numbers, one for each column of the map.")
    blocked = np.pad(grid == WALL, 1, constant_values=True)[1:, 1:]  # index -1 is the padding too
    lift = np.clip(gusts, -height, height).astype(int)[column]
    rise, shift = _MOVES.T
    # Against the wind, the move and the gust cancel first: stepping down on the bottom row is not a bump.
    vertical = rise - lift
    column = column + shift * ~blocked[row, column + shift]
    for cell in range(np.abs(vertical).max(initial=1)):
        step = np.sign(vertical) * (np.abs(vertical) > cell)
        row = row + step * ~blocked[row + step, column]
    return row, column
