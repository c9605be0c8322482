"""Environments that publish their dynamics as `P[state][action]`, as Gymnasium's toy_text ones do."""

import copy
from collections import Counter, deque
from collections.abc import Hashable, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from mdpgym.errors import InputError
from mdpgym.formats.toy_layouts import toy_text_description
from mdpgym.models.inputs import check_size
from mdpgym.models.mdp import MDP

_VERIFIED = "_mdpgym_verified_table"
_STANDARD_ERRORS = 7  # a true table fails about once in a billion comparisons


def import_table(env: gymnasium.Env, discount: float, horizon: int | None) -> MDP:
    """The model of an unwrapped environment, after stepping a copy of it against its table."""
    name = type(env).__name__
    sizes = (env.observation_space, env.action_space)
    if not hasattr(env, "P") or not all(isinstance(space, Discrete) and space.start == 0 for space in sizes):
        raise InputError(
            f"{name} has no transition table `P` over Discrete states and actions, so it has no exact model. "
            "Describe it with mdpgym.MDP or mdpgym.from_function."
        )
    if getattr(env, "fickle_passenger", False):
        raise InputError(
            f"The table of {name} is false with fickle_passenger=True: the destination can change in a way "
            "that `P` leaves out. Use fickle_passenger=False."
        )
    n_states, n_actions = (int(space.n) for space in sizes)  # type: ignore[attr-defined]
    check_size(n_states, n_actions)
    try:
        listed = [(s, a, *outcome) for s in range(n_states) for a in range(n_actions) for outcome in env.P[s][a]]
        state, action, probability, next_state, reward, terminated = zip(*listed, strict=True)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{name}.P[state][action] must list (probability, next state, reward, terminated): {error!r}."
        ) from None
    initial = getattr(env, "initial_state_distrib", None)
    mdp = MDP.from_transitions(
        *(state, action, next_state, probability, reward, terminated),
        n_states=n_states,
        n_actions=n_actions,
        initial=_stand_in(env).reset(seed=0)[0] if initial is None else initial,
        discount=discount,
        horizon=horizon,
    )
    table = hash((tuple(listed), mdp.initial.tobytes()))
    if getattr(env, _VERIFIED, None) != table:
        _verify(_stand_in(env), mdp)
        setattr(env, _VERIFIED, table)
    return mdp.replace(**toy_text_description(env))


def _stand_in(env: gymnasium.Env) -> Any:
    """A copy to step, which leaves the user's episode, random stream and window alone."""
    other = copy.copy(env)
    for name, value in vars(env).items():
        if isinstance(value, list | dict | set | deque | np.ndarray):
            setattr(other, name, copy.copy(value))
    other.render_mode = None
    return other


def _verify(env: Any, mdp: MDP) -> None:
    """Refuse an outcome that the table rules out, or frequencies far from its probabilities."""
    name = type(env).__name__
    seen: dict[tuple[int, int] | None, Counter] = {}
    for place, outcome in _play(env, mdp):
        seen.setdefault(place, Counter())[outcome] += 1
    # Rows are seen too rarely to judge alone, so the n-th outcomes of all rows are also pooled.
    pooled: dict[int, tuple[float, float]] = {}
    for place, counts in seen.items():
        listed: Counter = Counter()
        if place is None:
            where = "on reset"
            listed.update({int(state): mdp.initial[state] for state in np.flatnonzero(mdp.initial)})
        else:
            where = f"in state {place[0]} under action {place[1]}"
            for probability, next_state, reward, terminated in env.P[place[0]][place[1]]:
                listed[int(next_state), float(reward), bool(terminated)] += probability
        if impossible := [outcome for outcome in counts if not listed[outcome]]:
            raise _false_table(name, f"{where} it gave {impossible[0]}, which the table rules out")
        trials = counts.total()
        for position, (outcome, probability) in enumerate(listed.items()):
            excess, variance = (
                counts[outcome] - trials * probability,
                trials * probability * (1 - probability),
            )
            if _is_surprising(excess, variance):
                share = f"{counts[outcome]} of {trials} times, against probability {probability:.3g}"
                raise _false_table(name, f"{where} it gave {outcome} {share}")
            sums = pooled.get(position, (0.0, 0.0))
            pooled[position] = sums[0] + excess, sums[1] + variance
    if any(_is_surprising(*sums) for sums in pooled.values()):
        raise _false_table(name, "its outcomes do not come with the probabilities listed")


def _is_surprising(excess: float, variance: float) -> bool:
    return abs(excess) > _STANDARD_ERRORS * (abs(variance) ** 0.5 + 1)


def _false_table(name: str, evidence: str) -> InputError:
    return InputError(f"The table of {name} is false: {evidence}. Describe it with mdpgym.from_function instead.")


def _play(env: Any, mdp: MDP) -> Iterator[tuple[tuple[int, int] | None, Hashable]]:
    """Random episodes. Where the state is the attribute `s`, most are short and begin in a random state."""
    generator = np.random.default_rng(0)
    steps = int(np.clip(4 * mdp.mask.size, 1_000, 6_000))
    actions = generator.integers(mdp.n_actions, size=steps).tolist()
    jumps = generator.choice(np.flatnonzero(~mdp.terminal | mdp.terminal.all()), size=steps).tolist()
    episode = 0
    while actions:
        state = int(env.reset(seed=None if episode else 0)[0])
        yield None, state
        length = 250
        if episode % 64 and getattr(env, "s", None) == state:
            state = env.s = jumps[episode]
            length = 8
        episode += 1
        for _ in range(min(length, len(actions))):
            action = actions.pop()
            arrived, reward, terminated, truncated, _info = env.step(action)
            if truncated:
                raise _false_table(type(env).__name__, "it truncates episodes by a rule of its own")
            yield (state, action), (int(arrived), float(reward), bool(terminated))
            if terminated or not 0 <= (state := int(arrived)) < mdp.n_states:
                break
