"""Agents that keep a table of action values, and the four that learn it by temporal differences."""

from typing import Any, ClassVar

import numpy as np

from mdpgym.agents.arguments import default_discount, playable, positive
from mdpgym.agents.worlds import world_of
from mdpgym.errors import InputError
from mdpgym.models.inputs import chance, number, whole_number
from solvers.arrays import Floats
from solvers.learning import rules
from solvers.learning.loop import Diary

_NO_DIARY = Diary(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64), False)


class TabularAgent:
    """`env` is a model, an id, a file or an environment. `steps` counts the steps taken."""

    _learner: rules.Learner

    def __init__(self, env: Any, seed: int, discount: float | None) -> None:
        played = playable(env)
        self.discount = default_discount(played.blueprint) if discount is None else chance("discount", discount)
        self.steps = 0
        self._world = world_of(played, whole_number("seed", seed, least=0))

    def learn(self, steps: int) -> None:
        """Go on for exactly this many more steps. How the steps are split into calls changes nothing."""
        self._advance(whole_number("steps", steps, least=0))
        if not np.isfinite(self._learner.q).all():
            raise InputError("The action values are not finite: training has diverged. Check the rewards.")

    def action_values(self, observations: Any) -> Floats:
        """(n, A): the agent's estimate of Q, at its own discount."""
        return self._estimates()[self._world.cells(observations)]

    def policy(self, observations: Any, *, greedy: bool) -> Floats:
        """(n, A) probabilities. Exact ties are split evenly."""
        learner, cells = self._learner, self._world.cells(observations)
        allowed = self._world.ever_allowed[cells]
        values = np.where(allowed, self._estimates()[cells] if greedy else learner.q[:, cells].sum(axis=0), -np.inf)
        best = values == values.max(axis=1, keepdims=True)
        epsilon = 0.0 if greedy else rules.exploration_rate(learner.epsilon, learner.falling_steps, self.steps)
        return best * ((1 - epsilon) / best.sum(1, keepdims=True)) + allowed * (epsilon / allowed.sum(1, keepdims=True))

    def weights(self) -> dict[str, np.ndarray]:
        """All that the greedy policy depends on."""
        return {"action_values": self._estimates(), "mask": self._world.ever_allowed}

    def _advance(self, steps: int) -> None:
        self.steps += self._world.play(self._learner, _NO_DIARY, self.steps, steps)[0]

    def _estimates(self) -> Floats:
        q = self._learner.q
        return q[0] if len(q) == 1 else q.mean(axis=0)


class TemporalDifference(TabularAgent):
    """Epsilon-greedy play, with Q(s, a) += rate * (r + discount * value ahead - Q(s, a)) after each step.

    Args:
        total_steps: the whole budget. Without it, epsilon is constant.
        learning_rate: a constant. By default k / (k + earlier visits), where k grows with the effective horizon.
        epsilon: the chance of a uniformly random allowed action, once it has fallen from 1.
        exploration_fraction: the share of the budget over which it falls. 0 makes it constant.
        initial_value: every Q before learning. A high one makes the agent try everything.
    """

    rule: ClassVar[int]
    on_policy: ClassVar[bool] = False  # whether the table estimates the exploring policy's Q, not the optimal one

    def __init__(
        self,
        env: Any,
        *,
        seed: int = 0,
        discount: float | None = None,
        total_steps: int = 0,
        learning_rate: float | None = None,
        epsilon: float = 0.1,
        exploration_fraction: float = 0.5,
        initial_value: float = 0.0,
    ) -> None:
        super().__init__(env, seed, discount)
        mask, times = self._world.mask, self._world.times
        shape = (2 if self.rule == rules.DOUBLE_Q_LEARNING else 1, *mask.shape)
        self._learner = rules.Learner(
            self.rule,
            self.discount,
            0.0 if learning_rate is None else positive("learning_rate", learning_rate, most=1),
            _patience(self.discount, times),
            chance("epsilon", epsilon),
            chance("exploration_fraction", exploration_fraction) * whole_number("total_steps", total_steps, least=0),
            np.full(shape, number("initial_value", initial_value)),
            np.zeros(shape, np.int64),
            mask,
        )


def _patience(discount: float, times: int) -> float:
    """Early targets are wrong for longer where values must travel further, so the rate falls later."""
    horizon = min(1 / max(1 - discount, 1e-3), times - 1 or np.inf)
    return 1 + horizon * 2 / 3


class QLearning(TemporalDifference):
    """The value ahead is that of the best action."""

    rule = rules.Q_LEARNING


class Sarsa(TemporalDifference):
    """The value ahead is that of the action played next."""

    rule = rules.SARSA
    on_policy = True


class ExpectedSarsa(TemporalDifference):
    """The value ahead is the mean over the actions that epsilon-greedy play may take."""

    rule = rules.EXPECTED_SARSA
    on_policy = True


class DoubleQLearning(TemporalDifference):
    """One of two tables, chosen by a coin, picks the best action ahead, and the other values it."""

    rule = rules.DOUBLE_Q_LEARNING
