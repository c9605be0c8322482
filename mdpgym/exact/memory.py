"""What each length of memory is worth."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mdpgym.errors import InputError
from mdpgym.exact.evaluation import evaluate_weights
from mdpgym.exact.memoryless import CLOSE, best_memoryless, meeting_distance
from mdpgym.exact.pomdp import Kind, best_return
from mdpgym.models.policy import uniform_weights
from mdpgym.models.product import compose, grown_from, memory_length
from mdpgym.models.view import Model, View
from solvers.arrays import Bools, Floats, frozen
from solvers.machines import Window
from solvers.product import with_forbidden_played


@dataclass(frozen=True, eq=False, repr=False)
class MemoryCurve:
    """For each of `orders`, `lower <= the best return of a policy with that window <= upper`.

    They have met where `exact`. `optimum` is the best return with any memory, or an upper bound on it, as
    `optimum_kind` says. `uniform` is the return of the uniform policy.
    """

    orders: tuple[int, ...]
    lower: Floats
    upper: Floats
    exact: Bools
    optimum: float
    optimum_kind: Kind
    uniform: float
    objective: str

    def scores(self) -> Floats:
        """(orders, 2): both bounds, with 0 for the uniform policy and 1 for `optimum`. NaN where those are alike."""
        span = self.optimum - self.uniform
        if not CLOSE * abs(self.optimum) < span < math.inf:
            return np.full((len(self.orders), 2), math.nan)
        return (np.column_stack([self.lower, self.upper]) - self.uniform) / span

    def __repr__(self) -> str:
        lines = [f"Best {self.objective}"]
        for order, lower, upper, exact in zip(self.orders, self.lower, self.upper, self.exact, strict=True):
            value = f"{(lower + upper) / 2:.6g}" if exact else f"from {lower:.6g} to {upper:.6g}"
            lines.append(f"  window {order}: {value}")
        lines.append(f"  any memory: {'' if self.optimum_kind == 'exact' else 'at most '}{self.optimum:.6g}")
        return "\n".join([*lines, f"  uniform policy: {self.uniform:.6g}"])


def memory_curve(model: Model, orders: Iterable[int] = (1, 2, 3), *, actions: bool = False) -> MemoryCurve:
    """The best return of a policy, random or not, that sees what `HistoryWrapper(env, order, actions=...)` shows.

    Order 0 sees nothing, and with a horizon every order sees the time. A value is exact once the window fixes
    the hidden state, and wherever else its bounds meet.
    """
    if not isinstance(model, Model):
        raise InputError(
            f"memory_curve needs a model, not a {type(model).__name__}. For an environment, use model_of(env)."
        )
    if not np.iterable(orders) or not (lengths := sorted({memory_length("An order", k, 0) for k in orders})):
        raise InputError(f"orders is {orders!r}. Give a list of window lengths, such as [1, 2, 3].")
    view = model.view()
    windows = [_windowed(view, order, bool(actions)) for order in reversed(lengths)][::-1]  # too large fails first
    optimum, error, kind = best_return(view)
    bounds, exact = np.empty((len(lengths), 2)), np.zeros(len(lengths), dtype=bool)
    for place, (window, suffices) in enumerate(windows):
        if kind == "exact" and suffices:
            bounds[place], exact[place:] = (optimum - error, optimum + error), True
        else:
            best = best_memoryless(window, ceiling=optimum + error)
            bounds[place] = best.lower, best.upper
    # A longer window can ignore its oldest part.
    lower, upper = np.maximum.accumulate(bounds[:, 0]), np.minimum.accumulate(bounds[::-1, 1])[::-1]
    mdp = view.mdp
    exact |= lower + [2 * meeting_distance(mdp, value) for value in upper] >= upper
    uniform = evaluate_weights(mdp, uniform_weights(mdp)).start_value
    arrays = frozen(lower), frozen(upper), frozen(exact)
    return MemoryCurve(tuple(lengths), *arrays, optimum, kind, uniform, str(mdp.objective))


def _windowed(view: View, order: int, actions: bool) -> tuple[View, bool]:
    """The view through a window, and whether it is as good as the whole history."""
    mdp = view.mdp
    if not order:
        blind = with_forbidden_played(mdp.rows)[0]
        blind = blind._replace(**{name: getattr(blind, name).copy() for name in blind._fields[2:]})
        return View(grown_from(mdp, blind, mdp.initial, blind.mask), np.zeros_like(view.shown), 1), False
    window = Window(view.n_observations, order, mdp.n_actions if actions else 0)
    product, _, memory = compose(mdp, view.shown, window, f"A window of {order}", "Use smaller orders.")
    windows, shown = np.unique(memory, return_inverse=True)
    deciding = ~product.terminal | (np.ptp(product.rewards, axis=1) > 0)  # a terminal state may pay by the action
    ambiguous = windows[np.bincount(shown[deciding], minlength=len(windows)) > 1]
    # A window that still has padding holds the whole episode, so it loses nothing even if it leaves the state open.
    return View(product, shown, len(windows)), bool((ambiguous % window.base == window.base - 1).all())
