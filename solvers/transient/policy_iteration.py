"""Howard's policy iteration."""

import math

import numpy as np

from ..answer import Answer, Progress, largest
from ..arrays import Floats, Ints
from ..backup import row_values
from ..dynamics import Dynamics
from ..graphs import Graph
from ..improvement import SMALL_MODEL, History, improve_plainly, improve_precisely
from ..residuals import residuals
from .certificate import certify
from .evaluation import Factorizer, PolicyValues


def policy_iteration(
    model: Dynamics,
    discount: float,
    progress: Progress,
    start: Floats | None,
    doubt: float = 0.0,
) -> Answer:
    """Begins with a policy that is greedy for `start`. Runs in ordinary precision until that sees no gain.

    A large model is left as soon as its tolerance is met, or its ties turn out too slow for a proof.
    """
    graph, factorizer, history = Graph(model), Factorizer(model), History()
    nowhere, can_stop = np.zeros(model.n_states, dtype=bool), model.leak > 0
    has_choice = model.n_rows > model.n_states

    def stopping(policy: Ints) -> Ints:
        return graph.reroute(policy, nowhere, can_stop) if discount == 1 and has_choice else policy

    previous = np.zeros(model.n_states) if start is None else start
    if not has_choice:
        policy = model.first_row[:-1]
    elif start is None and discount == 1:
        policy = graph.attract(nowhere, np.ones(model.n_rows, dtype=bool), can_stop)[1]
    else:
        policy = stopping(model.greedy(row_values(model, discount, previous)))
    history.is_new(policy)
    while True:
        evaluated = PolicyValues(factorizer, discount, policy)
        # Iteration is accurate only beside the largest value, which a tolerance of 0 cannot make do with.
        refines = not progress.request.share and math.isinf(evaluated.system.relative_error)
        values = evaluated.precise_values.high if refines else evaluated.values
        must_stop = progress.record(values, float(np.abs(values - previous).max()))
        previous = values
        history.note(values)
        tolerance = progress.request.tolerance(largest(values))
        may_settle = model.n_states > SMALL_MODEL
        if has_choice and not must_stop and history.trusts_plain_precision:
            better, lead = improve_plainly(model, discount, policy, values)
            is_settled = np.array_equal(better, policy) or (may_settle and lead <= tolerance * (1 - discount))
            if not is_settled and history.is_new(better := stopping(better)):
                policy = better
                continue
        precise = evaluated.precise_values
        found = residuals(model, discount, precise)
        steps = 1 / (1 - discount) if discount < 1 else float(evaluated.steps.max())
        better = improve_precisely(model, policy, values, found, steps) if has_choice else policy
        is_last = must_stop or np.array_equal(better, policy) or not history.is_new(better := stopping(better))
        if is_last or (may_settle and found.advantage.max() * steps <= tolerance):
            wanted = np.inf if must_stop else tolerance or np.inf
            errors, steps = certify(factorizer, discount, precise, policy, found, doubt, evaluated, wanted)
            answer = Answer(precise.high, policy, errors, steps, progress)
            if not has_choice and not answer.bound <= 1e-3 * tolerance:
                answer = _tightened(answer, evaluated, doubt)
            if is_last or not tolerance < answer.bound < np.inf:
                return answer
        policy = better


def _tightened(answer: Answer, evaluated: PolicyValues, doubt: float) -> Answer:
    """Where there is nothing to choose, elimination has a bound of its own."""
    errors = evaluated.errors_of_elimination() + 2 * doubt * evaluated.steps
    tighter = errors < answer.errors
    values = np.where(tighter, evaluated.values, answer.values)
    return Answer(values, answer.policy, np.fmin(errors, answer.errors), evaluated.steps.max(), answer.progress)
