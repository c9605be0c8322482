"""The one way that kernels are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function, **options: Any) -> _Function:
    """Compile on first use and cache on disk. Division by zero gives inf or NaN, as in NumPy."""
    compiler: Any = partial(numba.njit, nogil=True, error_model="numpy", **options)
    try:
        return compiler(cache=True)(function)
    except RuntimeError:  # no cache folder is writable
        return compiler()(function)


def reordering_kernel(function: _Function) -> _Function:
    """A kernel whose sums may be reordered and fused, so that they vectorise. Infinities stay safe."""
    return kernel(function, fastmath={"reassoc", "contract"})
