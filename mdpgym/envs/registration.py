"""Makes the catalogue known to Gymnasium."""

import gymnasium

from mdpgym.problems.catalogue import CATALOGUE


def register_catalogue() -> None:
    for entry in CATALOGUE:
        gymnasium.register(
            entry.id,
            entry_point="mdpgym.envs.making:problem_env",
            vector_entry_point="mdpgym.envs.making:problem_vector_env",
            kwargs={"problem": f"mdpgym.problems.{entry.problem}", **entry.parameters},
            max_episode_steps=entry.time_limit,
            # The environment checks its own order and actions, and each wrapper costs time on every step.
            order_enforce=False,
            disable_env_checker=True,
        )
