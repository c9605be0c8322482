"""Small textbook chains, to watch (one action) or to predict (the action guesses the next state).

`rewards`, one for each state, are for watching. `discount`, `horizon` and `average` replace the default
objective: the total reward of a chain that stops, and the long-run average of any other.
"""

from typing import Any, Literal

from mdpgym.errors import InputError, suggestion
from mdpgym.models.chain import MarkovChain
from mdpgym.models.mdp import MDP

Task = Literal["watch", "predict"]


def business_cycle(task: Task = "watch", rewards: Any = None, **objective: Any) -> MDP:
    """Long spells of inflation and short ones of deflation. Watching earns 1 for each step of inflation."""
    chain = MarkovChain([[0.95, 0.05], [0.8, 0.2]], states=["inflation", "deflation"])
    return _as_task(chain, task, rewards, [1, 0], objective)


def ergodic_chain(task: Task = "watch", rewards: Any = None, **objective: Any) -> MDP:
    """Three states in a row that all recur. Watching earns 1 for each step in the first."""
    chain = MarkovChain([[0.6, 0.4, 0], [0.3, 0.2, 0.5], [0, 0.6, 0.4]])
    return _as_task(chain, task, rewards, [1, 0, 0], objective)


def transient_chain(task: Task = "watch", rewards: Any = None, **objective: Any) -> MDP:
    """Three states, of which the first is left for good. Watching earns 1 for each step in the second."""
    chain = MarkovChain([[0.6, 0.4, 0], [0, 0.8, 0.2], [0, 0.4, 0.6]], initial=0)
    return _as_task(chain, task, rewards, [0, 1, 0], objective)


def leaky_chain(task: Task = "watch", rewards: Any = None, **objective: Any) -> MDP:
    """Two states that drain into a terminal one. Watching earns 1 for each step on the way."""
    chain = MarkovChain([[0.6, 0.4, 0], [0.2, 0.6, 0.2], [0, 0, 0]], initial=0)
    return _as_task(chain, task, rewards, [1, 1, 0], objective)


def entropy_chain(task: Task = "watch", rewards: Any = None, **objective: Any) -> MDP:
    """Two steps through forks to one of two ends. Watching earns 1 for passing the second fork, j."""
    rows = [[0, 0.5, 0.5, 0, 0], [0, 0, 0, 0.5, 0.5], [0, 0, 0, 0, 1], [0] * 5, [0] * 5]
    return _as_task(MarkovChain(rows, initial="i", states="ijklm"), task, rewards, [0, 1, 0, 0, 0], objective)


def _as_task(chain: MarkovChain, task: Task, rewards: Any, usual: list[int], objective: dict[str, Any]) -> MDP:
    if task == "watch":
        return chain.to_watch(usual if rewards is None else rewards, **objective)
    if task != "predict":
        raise InputError(f"There is no task {task!r}. {suggestion(task, ('watch', 'predict'))}")
    if rewards is not None:
        raise InputError('Predicting earns 1 for a right guess and takes no rewards. Leave them out, or use "watch".')
    return chain.to_predict(**objective)
