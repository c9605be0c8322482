"""A chain from a matrix whose rows each have a place in a file."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from mdpgym.errors import InputError
from mdpgym.formats.names import Names
from mdpgym.formats.settings import FOR_CHAINS, check_chain_options
from mdpgym.models.chain import MarkovChain
from mdpgym.models.inputs import SUM_TOLERANCE


def chain_of_rows(matrix: Any, states: Names, settings: Mapping[str, Any], where: Callable[[Any], str]) -> MarkovChain:
    check_chain_options(settings, FOR_CHAINS)
    matrix = sp.csr_array(matrix)
    for state in np.flatnonzero((matrix < 0).sum(axis=1)):
        raise InputError(f"{where(state)}: the row of {states.texts[state]!r} has a negative probability.")
    with np.errstate(over="ignore"):
        sums, column_sums = matrix.sum(axis=1), matrix.sum(axis=0)
    is_short = (sums > 0) & (sums < 1 - SUM_TOLERANCE) & (not settings.get("may_stop"))
    for state in np.flatnonzero((is_short | (sums > 1 + SUM_TOLERANCE)) & (not settings.get("normalize"))):
        remedy = "In place of rounded numbers write fractions, such as 1/3; to rescale counts, set normalize."
        if np.abs(column_sums - 1).max() <= SUM_TOLERANCE:
            remedy = "The columns do: transpose the matrix, so that a row holds the moves from one state."
        raise InputError(
            f"{where(state)}: the row of {states.texts[state]!r} sums to {sums[state]:.10g}, not 1. {remedy}"
        )
    return MarkovChain(matrix, **{**settings, "initial": states.start(settings.get("initial"))}, states=states.labels)
