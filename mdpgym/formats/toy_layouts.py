"""The maps and action names of Gymnasium's own environments."""

from typing import Any

import numpy as np

from mdpgym.models.layout import CLIFF, COMPASS, FLOOR, GOAL, PIT, START, Layout, tile_rows


def toy_text_description(env: Any) -> dict[str, Any]:
    """The `layout` and `actions` of an unwrapped FrozenLake, CliffWalking or Taxi, for `MDP.replace`; else nothing."""
    kind = type(env)
    name = kind.__name__ if kind.__module__.startswith("gymnasium.") else None
    if name == "FrozenLakeEnv":
        letters = env.desc.astype("U1")
        tiles = np.select([letters == "S", letters == "G", letters == "H"], [START, GOAL, PIT], FLOOR)
        return _on_map(tiles, ("left", "down", "right", "up"))
    if name == "CliffWalkingEnv":
        tiles = np.full(env.shape, FLOOR)
        tiles[-1] = [START, *[CLIFF] * (env.shape[1] - 2), GOAL]
        return _on_map(tiles, ("up", "right", "down", "left"))
    if name == "TaxiEnv":
        features = np.array([tuple(env.decode(state)) for state in range(env.observation_space.n)])
        layout = Layout(features, ("row", "column", "passenger", "destination"))
        return {"layout": layout, "actions": ("south", "north", "east", "west", "pick up", "drop off")}
    return {}


def _on_map(tiles: np.ndarray, actions: tuple[str, ...]) -> dict[str, Any]:
    cells, moves = np.argwhere(np.ones(tiles.shape)), np.array([COMPASS[action] for action in actions])
    return {"layout": Layout(cells.astype(float), ("row", "column"), tile_rows(tiles), moves), "actions": actions}
