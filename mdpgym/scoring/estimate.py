"""A sampled value, for the policies that no table describes."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from mdpgym.envs.batch import Batch
from mdpgym.envs.blueprint import Blueprint
from mdpgym.envs.encodings import Index
from mdpgym.errors import InputError, UndefinedValueError
from mdpgym.exact.solving import solve
from mdpgym.models.mdp import MDP
from mdpgym.models.policy import policy_table
from mdpgym.models.product import grown_from
from mdpgym.scoring.policies import has_memory, policy_function, sb3_network
from mdpgym.scoring.scorer import Value
from mdpgym.scoring.tables import require_fit
from mdpgym.wrappers.belief import Beliefs
from mdpgym.wrappers.copies import draw_from, replace_forbidden
from solvers.arrays import Bools, Floats
from solvers.errors import ConvergenceError
from solvers.rows import Rows
from solvers.stepping import RESET_NEXT_STEP

_STEPS, _LONGEST, _AVERAGED = 300_000, 5_000, 1_000
_FEWEST_EPISODES, _MOST_EPISODES = 200, 20_000
_FADED = 1e-5  # the discount at which an episode is left
_NUMBERS_PER_BATCH = 4_000_000


def estimate(blueprint: Blueprint, policy: Any, *, greedy: bool = True, seed: int = 0) -> Value:
    """The mean return of sampled episodes, with half the width of a 95% interval.

    The interval also covers what unfinished episodes could still earn, and episodes too rare to have been seen.
    For the average reward it adds the drift between the halves of the episodes, which is no proof.
    """
    require_fit(policy, blueprint.encoding)
    mdp, rng = blueprint.mdp, np.random.default_rng(seed)
    length = _length(mdp)
    widest = _NUMBERS_PER_BATCH // max(math.prod(blueprint.encoding.space.shape or ()), mdp.n_actions)
    size = max(2, min(max(_STEPS // length, _FEWEST_EPISODES), 2_000, widest))
    batches: list[_Episodes] = []
    while (count := size * len(batches)) < _FEWEST_EPISODES or (
        count < _MOST_EPISODES and sum(batch.steps for batch in batches) < 0.9 * _STEPS
    ):
        batches.append(_Episodes(blueprint, policy, greedy, size, length, rng))
    early, late = np.concatenate([batch.halves for batch in batches], axis=1)
    limits = -_best_values(mdp, -1), _best_values(mdp, 1)
    if mdp.average:
        returns, low, high = late / (length / 2), 0.0, 0.0
        bias = abs((late - early).mean()) / (length / 2)
    else:
        low, high = _remainder(mdp, limits, length, sum(batch.unfinished for batch in batches) / count)
        returns, bias = early + late, (high - low) / 2 if math.isfinite(high - low) else math.inf
    sampling = stdtrit(count - 1, 0.975) * returns.std(ddof=1) / math.sqrt(count)
    # What happens in more than 3 of `count` episodes is seen with 95% probability.
    unseen = 3 / count * _farthest(mdp, limits, returns.mean(), max(batch.longest for batch in batches))
    middle = (low + high) / 2 if math.isfinite(bias) else 0.0
    note = "" if math.isfinite(bias) else f"Some episodes ran past {length:,} steps, and the rest has no bound."
    return Value(float(returns.mean() + middle), float(sampling + unseen + bias), "estimate", note)


def _length(mdp: MDP) -> int:
    discount = mdp.objective.discount
    faded = math.log(_FADED) / math.log(max(discount, _FADED)) if discount < 1 else math.inf
    return _AVERAGED if mdp.average else math.ceil(min(faded, mdp.horizon or _LONGEST))


def _best_values(mdp: MDP, sign: int) -> Floats:
    """(S,): upper bounds on what any policy earns, with the rewards multiplied by `sign`."""
    rows = mdp.rows
    outcomes = rows.target.copy(), rows.probability.copy(), sign * rows.reward, rows.stops.copy()
    signed = Rows(mdp.n_states, mdp.n_actions, rows.indptr, *outcomes)
    try:
        solution = solve(grown_from(mdp, signed, mdp.initial, mdp.mask))
    except (UndefinedValueError, ConvergenceError):
        return np.full(mdp.n_states, math.inf)
    return solution.values + solution.error_bound


def _farthest(mdp: MDP, limits: tuple[Floats, Floats], mean: float, longest: int) -> float:
    """How far from the mean an unseen episode may be. With no limit, it pays the extreme reward for `longest` steps."""
    distances = [0.0]
    for sign, values in zip((-1, 1), limits, strict=True):
        reward = max((sign * mdp.dynamics.reward).max(), 0.0)
        most = max((sign * values).max(), 0.0 if mdp.average else reward)
        distances.append((most if most < math.inf else reward * (1 if mdp.average else longest)) - sign * mean)
    return max(distances)


def _remainder(mdp: MDP, limits: tuple[Floats, Floats], length: int, unfinished: Any) -> tuple[float, float]:
    """The least and the most that any policy earns after `length` steps, from these (S,) shares of the episodes."""
    if not unfinished.any() or length == mdp.horizon:
        return 0.0, 0.0
    weight, model = mdp.objective.discount**length, mdp.dynamics
    if mdp.horizon:
        steps = weight * unfinished.sum() / (1 - mdp.objective.discount)
        return steps * min(model.reward.min(), 0.0), steps * max(model.reward.max(), 0.0)
    least, most = (values[unfinished > 0] for values in limits)
    if not (np.isfinite(least) & np.isfinite(most)).all():
        return -math.inf, math.inf
    shares = weight * unfinished[unfinished > 0]
    return shares @ least, shares @ most


class _Episodes:
    """`size` episodes, played for `length` steps with no time limit.

    `halves` is (2, size): the discounted rewards of the first half of the steps, and of the second. Each step
    counts its expected reward, which has the same mean as the drawn one and less noise.
    """

    def __init__(
        self, blueprint: Blueprint, policy: Any, greedy: bool, size: int, length: int, rng: np.random.Generator
    ) -> None:
        mdp, shown, encoding = blueprint.mdp, blueprint.view.shown, blueprint.encoding
        act = _Actor(policy, greedy)
        batch = Batch(replace(blueprint, encoding=Index(mdp.n_states), time_limit=None), size, RESET_NEXT_STEP)
        batch.seed(rng)
        batch.reset()
        self.halves, self.steps, self.longest = np.zeros((2, size)), 0, 0
        alive, actions, states = np.arange(size), np.zeros(size, dtype=np.int64), batch.states
        beliefs: Any = encoding.pomdp.start_beliefs(shown[states]) if isinstance(encoding, Beliefs) else None
        for time in range(length):
            clock, masks = np.full(len(alive), time), mdp.mask[states]
            seen = encoding.show(beliefs, clock) if isinstance(encoding, Beliefs) else encoding(shown[states], clock)
            chosen = draw_from(act(seen, masks).cumsum(axis=1), rng)
            actions[alive] = played = replace_forbidden(chosen, masks, rng)[0]
            self.halves[int(2 * time >= length), alive] += mdp.objective.discount**time * mdp.rewards[states, played]
            self.steps, self.longest = self.steps + len(alive), time + 1
            going = ~batch.step(actions)[1][alive]
            alive, states = alive[going], batch.states[alive[going]]
            if not len(alive):
                break
            act.keep(going)
            if isinstance(encoding, Beliefs):
                beliefs = encoding.pomdp.updates(beliefs[going], actions[alive], shown[states], ~going[going])
        self.unfinished = np.bincount(states, minlength=mdp.n_states)


class _Actor:
    """A policy, with the memory of each running episode if it is a recurrent network."""

    def __init__(self, policy: Any, greedy: bool) -> None:
        self._network = sb3_network(policy) if has_memory(policy) else None
        self._function, self._greedy = policy_function(policy, greedy=greedy), greedy
        self._memory: Any = None

    def __call__(self, observations: np.ndarray, masks: Bools) -> Floats:
        if self._network is not None:
            from mdpgym.agents.sb3_policy import recurrent_step

            table, self._memory = recurrent_step(self._network, observations, self._memory, self._greedy)
            return policy_table(table, len(masks), masks.shape[1], None, "observation")[0]
        if self._function is None:
            raise InputError("A table cannot be indexed by a belief. Give a function of the belief, or an agent.")
        return self._function(observations, masks)

    def keep(self, going: Bools) -> None:
        if self._memory is not None and not going.all():
            self._memory = tuple(part[:, going] for part in self._memory)
