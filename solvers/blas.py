"""BLAS threads wait for each other after every call, which is ten times slower if anything else is running."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, for the controller to find)

_TOO_SMALL_FOR_THREADS = 64


def one_blas_thread(size: int) -> AbstractContextManager[Any]:
    """A context for a long run of short BLAS calls on matrices with that many rows."""
    return nullcontext() if size < _TOO_SMALL_FOR_THREADS else _controller().limit(limits=1, user_api="blas")


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
