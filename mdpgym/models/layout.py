"""Where a model's states lie."""

from dataclasses import dataclass

import numpy as np

from mdpgym.errors import InputError
from mdpgym.models.inputs import floats
from solvers.arrays import Floats, frozen


@dataclass(frozen=True, eq=False)
class Layout:
    """The problem's own description of each state, for feature observations and for drawing."""

    features: Floats  # (S, d): coordinates, stock levels, ...
    names: tuple[str, ...]  # one for each feature

    def __post_init__(self) -> None:
        features = floats("The features", self.features).copy()
        if features.ndim != 2 or features.shape[1] != len(self.names) or not np.isfinite(features).all():
            raise InputError(f"The features must be finite, with one column for each of {self.names}.")
        object.__setattr__(self, "features", frozen(features))
