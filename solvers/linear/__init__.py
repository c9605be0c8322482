"""Linear systems of transient chains, solved without subtraction."""

from dataclasses import dataclass

from scipy.sparse import csr_array

from ..arrays import Floats
from .dense import DenseElimination
from .system import TransientSystem

__all__ = ["Plan", "TransientSystem", "factorize", "plan_elimination"]


@dataclass(frozen=True)
class Plan:
    work: float


def plan_elimination(pattern: csr_array) -> Plan:
    return Plan(pattern.shape[0] ** 3 / 3)


def factorize(moves: csr_array, leak: Floats, plan: Plan | None = None) -> TransientSystem:
    return DenseElimination(moves, leak)
