"""The errors that users see."""

import difflib
from collections.abc import Iterable

from solvers.errors import ConvergenceError as ConvergenceError


class InputError(ValueError):
    """Something given to mdpgym is wrong. The message names the place, the value and the remedy."""


class UndefinedValueError(InputError):
    """The expected partial sums of the rewards oscillate, so the total reward has no limit."""


def suggestion(given: object, valid: Iterable[object]) -> str:
    """A sentence that names the nearest valid choice, or the first few choices."""
    names = [str(name) for name in valid]
    by_lower_case = {name.lower(): name for name in names}
    nearest = difflib.get_close_matches(str(given).lower(), by_lower_case, n=1)
    if nearest:
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."


class MissingExtraError(ImportError):
    """An optional package is needed. The message says what to install."""
