"""Stable-Baselines3 is optional."""

import importlib.util

from mdpgym.errors import MissingExtraError


def require_sb3(package: str = "stable_baselines3") -> None:
    """Say what to install, without the seconds that importing torch takes."""
    if importlib.util.find_spec(package) is None:
        raise MissingExtraError(
            "This needs Stable-Baselines3 and PyTorch. Install them with: pip install stable-baselines3 sb3-contrib"
        )
