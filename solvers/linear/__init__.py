"""Linear systems of transient chains, solved without subtraction wherever the factors fit."""

from .factorize import factorize
from .plan import Plan, plan_elimination
from .system import TransientSystem

__all__ = ["Plan", "TransientSystem", "factorize", "plan_elimination"]
