"""Linear systems of transient chains, solved without subtraction wherever the factors fit."""

from .factorize import factorize
from .plan import plan_elimination
from .symbolic import Plan
from .system import TransientSystem

__all__ = ["Plan", "TransientSystem", "factorize", "plan_elimination"]
