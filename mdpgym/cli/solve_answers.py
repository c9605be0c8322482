"""What `mdpgym solve` says about each kind of model: as text, JSON or CSV."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, islice
from pathlib import Path
from typing import Any

import numpy as np

from mdpgym.cli.json_text import json_text, plain
from mdpgym.errors import InputError
from mdpgym.exact.results import Solution
from mdpgym.exact.solving import solve
from mdpgym.formats.sheet import csv_bytes, sheet_text
from mdpgym.formats.text import write_atomically
from mdpgym.models.chain import MarkovChain
from mdpgym.models.mdp import MDP
from mdpgym.wording import aligned, printable

_MOST_ROWS, _MOST_TIES = 120, 6
_MOST_CSV_ROWS = 20_000_000


@dataclass(frozen=True)
class Answer:
    facts: dict[str, str]
    data: Callable[[], dict[str, Any]]
    header: Sequence[str] = ()
    rows: Callable[[], Iterator[Sequence[Any]]] = lambda: iter(())
    n_rows: int = 0
    n_shown: int = _MOST_ROWS

    def json(self) -> str:
        return json_text(self.data())

    def text(self) -> str:
        lines = aligned(self.facts.items())
        if self.header:
            shown = list(islice(self.rows(), min(self.n_shown, _MOST_ROWS)))
            lines += ["", *aligned([self.header, *([_cell(cell) for cell in row] for row in shown)])]
            if len(shown) < self.n_rows:
                lines.append(f"... and {self.n_rows - len(shown):,} more rows, which --csv FILE writes.")
        return "\n".join(lines)

    def write_csv(self, path: Path) -> None:
        if not self.header:
            raise InputError("With hidden state, no action belongs to a state, so there is no table. Leave out --csv.")
        if self.n_rows > _MOST_CSV_ROWS:
            raise InputError(f"The table has {self.n_rows:,} rows; the limit for --csv is {_MOST_CSV_ROWS:,}.")
        rows = ([", ".join(cell) if isinstance(cell, list) else cell for cell in row] for row in self.rows())
        write_atomically(path, csv_bytes(sheet_text({}, chain([self.header], rows))))


def answer_for(model: Any, method: str, tol: float | None, time_limit: float | None) -> Answer:
    if isinstance(model, MarkovChain):
        return _of_chain(model)
    result = solve(model, method, tol, time_limit=time_limit)
    return _of_solution(result) if isinstance(result, Solution) else _of_bounds(model.view().mdp, result)


def _of_solution(solution: Solution) -> Answer:
    mdp = solution.mdp
    facts = {
        "model": f"{mdp.n_states:,} states, {mdp.n_actions:,} actions",
        "objective": str(mdp.objective),
        "start": _start(mdp),
        "optimum": f"{solution.start_value:.9g} from the start (error at most {solution.error_bound:.1e})",
    }
    header = ["time"] * bool(mdp.horizon) + ["state", "action"] + (["gain", "bias"] if mdp.average else ["value"])
    header += ["ties"] * (not mdp.horizon)
    n_rows = mdp.n_states * (mdp.horizon or 1)
    return Answer(facts, lambda: _solution_data(solution), header, lambda: _policy_rows(solution), n_rows, mdp.n_states)


def _start(mdp: MDP) -> str:
    starts = np.flatnonzero(mdp.initial)
    manner = "" if len(starts) == 1 else "at random among " if np.ptp(mdp.initial[starts]) else "uniformly among "
    return manner + mdp.state_labels.describe_all(starts, most=4)


def _policy_rows(solution: Solution) -> Iterator[Sequence[Any]]:
    mdp = solution.mdp
    actions, idle = [str(action) for action in mdp.actions], mdp.idle
    if solution.values_by_time is not None:
        for time, (policy, values) in enumerate(zip(solution.policy, solution.values_by_time, strict=False)):
            for state, action, value, is_idle in zip(mdp.states, policy, values.tolist(), idle, strict=True):
                yield time, str(state), "" if is_idle else actions[action], value + 0.0
        return
    amounts = np.column_stack([solution.values] + ([] if solution.bias is None else [solution.bias])) + 0.0
    ties = solution.optimal_actions & ~idle[:, None] & (np.arange(mdp.n_actions) != solution.policy[:, None])
    for number, state in enumerate(mdp.states):
        action = "" if idle[number] else actions[solution.policy[number]]
        yield str(state), action, *amounts[number].tolist(), list(compress(actions, ties[number]))


def _solution_data(solution: Solution) -> dict[str, Any]:
    mdp = solution.mdp
    names = np.fromiter(map(plain, mdp.actions), dtype=object)
    data = {"start_value": solution.start_value, "error_bound": solution.error_bound, **_objective(mdp)}
    data |= {"states": mdp.states, "actions": mdp.actions, "values": solution.values, "policy": solution.policy}
    data["named_policy"] = np.where(mdp.idle, None, names[solution.policy])  # type: ignore[call-overload]
    return data | ({"bias": solution.bias} if mdp.average else {})


def _objective(mdp: MDP) -> dict[str, Any]:
    return {"objective": mdp.objective.kind, "discount": mdp.discount, "horizon": mdp.horizon}


def _of_bounds(mdp: MDP, bounds: Any) -> Answer:
    """The best return lies between the bounds, so their middle is within half their distance of it."""
    lower, upper = float(bounds.lower), float(bounds.upper)
    middle, error = float(bounds.start_value), float(bounds.error_bound)
    if np.isinf(middle):
        ends, advice = f"{middle}", "; the sum grows for ever, so try --discount or --horizon"
    else:  # the printed ends are moved outwards by more than their rounding
        ends = f"between {lower - 1e-8 * abs(lower):.9g} and {upper + 1e-8 * abs(upper):.9g}"
        advice = "" if bounds.converged else "; a larger --time-limit may narrow this"
    facts = {"objective": str(mdp.objective), "optimum": f"{ends} from the start, with the state hidden{advice}"}
    data = {"start_value": middle, "error_bound": error, "lower": lower, "upper": upper, "converged": bounds.converged}
    return Answer(facts, lambda: data | _objective(mdp))


def _of_chain(model: MarkovChain) -> Answer:
    shares, visits = model.long_run_distribution(), model.expected_visits(start=model.initial)
    facts = {"model": f"a chain of {model.n_states:,} states, with nothing to decide. From its start:"}
    data = {"states": model.states, "long_run_distribution": shares, "expected_visits": visits}
    header = ("state", "long-run share", "expected visits")

    def rows() -> Iterator[Sequence[Any]]:
        return zip(map(str, model.states), shares.tolist(), visits.tolist(), strict=True)

    return Answer(facts, lambda: data, header, rows, model.n_states)


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return printable(", ".join(value[:_MOST_TIES]) + (", ..." if len(value) > _MOST_TIES else ""))
    return f"{value:.9g}" if isinstance(value, float) else printable(value) or "-"
