"""Makes the catalogue known to Gymnasium."""

import gymnasium

from mdpgym.problems.catalogue import CATALOGUE, WITHOUT_MODEL


def register_catalogue() -> None:
    # The environments check their own order and actions, and each wrapper costs time on every step.
    for entry in CATALOGUE:
        gymnasium.register(
            entry.id,
            entry_point="mdpgym.envs.making:problem_env",
            vector_entry_point="mdpgym.envs.making:problem_vector_env",
            kwargs={"problem": entry.function},
            max_episode_steps=entry.time_limit,
            order_enforce=False,
            disable_env_checker=True,
        )
    for name, entry_point in WITHOUT_MODEL.items():
        gymnasium.register(name, entry_point, order_enforce=False, disable_env_checker=True)
