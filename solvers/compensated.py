"""Sums and products that keep what rounding takes from them."""

from typing import Any

from numba import types
from numba.extending import intrinsic, register_jitable

from .arrays import Floats, Ints
from .jit import kernel


def _fused_multiply_add(context: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), generate


_fma: Any = intrinsic(_fused_multiply_add)


@register_jitable
def two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """The rounded sum, and exactly what it lost (Knuth)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@register_jitable
def add_product(
    sums: tuple[float, float, float], weight: float, high: float, low: float, low_size: float
) -> tuple[float, float, float]:
    """Add weight * (high + low) to (total, what the total lost, the size of the terms of that loss)."""
    total, lost, lost_size = sums
    product = weight * high
    product_error = _fma(weight, high, -product)
    total, sum_error = two_sum(total, product)
    lost += product_error + sum_error + weight * low
    return total, lost, lost_size + abs(product_error) + abs(sum_error) + abs(weight) * low_size


@kernel
def dot_rows(indptr: Ints, weights: Floats, values: Floats, rows: Ints, sums: Floats) -> None:
    """Set the chosen rows of `sums` to the sums of weights * values, right to the last bit or so."""
    for row in rows:
        running = (0.0, 0.0, 0.0)
        for entry in range(indptr[row], indptr[row + 1]):
            running = add_product(running, weights[entry], values[entry], 0.0, 0.0)
        sums[row] = running[0] + running[1]
