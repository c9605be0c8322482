"""The well-known grid worlds."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import minimum_spanning_tree

from mdpgym.models.inputs import chance, check_size, random_stream, whole_number
from mdpgym.models.layout import FLOOR, GOAL, START, WALL, tile_rows
from mdpgym.models.mdp import MDP
from mdpgym.problems.grid_world import grid_world


def four_by_three(slip: float = 0.2, step_reward: float = -0.04) -> MDP:
    """A slippery walk to an exit worth 1, past one worth -1. Probes weighing risk against delay.

    From Russell and Norvig, "Artificial Intelligence: A Modern Approach", third edition, section 17.1.
    """
    return grid_world(["...G", ".#.X", "S..."], slip, step_reward, discount=1)


def cliff(size: int = 12, slip: float = 0.0) -> MDP:
    """The short way runs along a cliff, and a fall costs 100. Probes the gap between greedy and exploring policies.

    From Sutton and Barto, "Reinforcement Learning: An Introduction", second edition, example 6.6.
    """
    size = whole_number("size", size, least=3)
    check_size(4 * size, 4)
    tiles = ["." * size] * 3 + ["S" + "C" * (size - 2) + "G"]
    return grid_world(tiles, slip, step_reward=-1, goal_reward=0, cliff_reward=-99, discount=1)


def windy(slip: float = 0.0) -> MDP:
    """A crosswind blows the walker past the goal. Probes learning from episodes that a poor policy never ends.

    From Sutton and Barto, "Reinforcement Learning: An Introduction", second edition, example 6.5.
    """
    tiles = ["." * 10] * 3 + ["S......G.."] + ["." * 10] * 3
    return grid_world(tiles, slip, step_reward=-1, goal_reward=0, wind=(0, 0, 0, 1, 1, 1, 2, 2, 1, 0), discount=1)


def four_rooms(size: int = 5, slip: float = 0.2) -> MDP:
    """Four rooms, about `size` cells wide, joined by narrow doors. Probes exploring through bottlenecks.

    The default map is from Sutton, Precup and Singh, "Between MDPs and semi-MDPs" (1999). The start and the goal
    are in opposite corners, and a move veers sideways with chance `slip`.
    """
    size = whole_number("size", size, least=2)
    check_size((2 * size + 1) ** 2, 4)
    tiles = np.full((2 * size + 1,) * 2, FLOOR)
    tiles[:, size] = tiles[size, :size] = tiles[size + 1, size:] = WALL
    near, far = size // 2, size + 1 + size // 2
    tiles[near, size] = tiles[far + 1, size] = tiles[size, max(near - 1, 0)] = tiles[size + 1, far] = FLOOR
    tiles[0, 0], tiles[-1, -1] = START, GOAL
    return grid_world(tile_rows(tiles), slip, discount=0.99)


def maze(size: int = 6, loops: float = 0.1, slip: float = 0.1, seed: int = 0) -> MDP:
    """A random maze of `size` by `size` junctions, at -1 a step. Probes planning over long paths, at any scale.

    Its passages are a random spanning tree, by Kruskal's method, so the goal can always be reached. A share `loops`
    of the remaining doors is open too. It has about `2 * size**2` states.
    """
    size, loops, stream = whole_number("size", size, least=2), chance("loops", loops), random_stream(seed)
    side = 2 * size - 1
    check_size(side**2, 4)
    row, column = np.indices((side, side), sparse=True)
    door_row, door_column = np.nonzero((row + column) % 2)
    ends = [(door_row + k) // 2 * size + (door_column + k) // 2 for k in (0, 1)]
    order = np.argsort(stream.random(len(door_row)), kind="stable")
    pairs = tuple(end[order].astype(np.int32) for end in ends)
    ranks = sp.csr_array((np.arange(1.0, len(order) + 1), pairs), shape=(size**2,) * 2)
    is_open = stream.random(len(door_row)) < loops
    is_open[order[minimum_spanning_tree(ranks).data.astype(int) - 1]] = True
    tiles = np.full((side, side), WALL)
    tiles[::2, ::2] = tiles[door_row[is_open], door_column[is_open]] = FLOOR
    tiles[0, 0], tiles[-1, -1] = START, GOAL
    return grid_world(tile_rows(tiles), slip, step_reward=-1, goal_reward=0, discount=1)
