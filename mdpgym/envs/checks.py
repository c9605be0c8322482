"""What every environment and wrapper says when it is stepped wrongly."""

import operator
from typing import Any

from gymnasium.error import ResetNeeded

from mdpgym.errors import InputError


def checked_action(action: Any, n_actions: int) -> int:
    try:
        if 0 <= (number := operator.index(action)) < n_actions:
            return number
    except TypeError:
        pass
    raise bad_action(action, n_actions)


def bad_action(action: Any, n_actions: int) -> InputError:
    return InputError(f"The action is {action!r}. Give an integer from 0 to {n_actions - 1}.")


def no_episode() -> ResetNeeded:
    return ResetNeeded("No episode is running. Call reset() first.")
