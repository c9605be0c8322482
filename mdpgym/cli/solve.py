"""`mdpgym solve`: the optimum of a model, and a policy that earns it."""

from pathlib import Path
from typing import Annotated

import typer

from mdpgym.cli.model_source import Average, Discount, Horizon, Settings, Source, open_model
from mdpgym.cli.overwriting import check_output


def solve(
    source: Source,
    discount: Discount = None,
    horizon: Horizon = None,
    average: Average = False,
    settings: Settings = None,
    method: Annotated[str, typer.Option(help="auto, value_iteration, policy_iteration, ...")] = "auto",
    tol: Annotated[float | None, typer.Option(help="The absolute error allowed.")] = None,
    time_limit: Annotated[float | None, typer.Option(help="Seconds to spend on a model with hidden state.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    csv: Annotated[Path | None, typer.Option("--csv", help="Write the whole table to this CSV file.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the CSV file if it exists.")] = False,
) -> None:
    """Print a model's optimum with its error bound, and the best action in each state."""
    from mdpgym.cli.solve_answers import answer_for

    if csv:
        check_output(csv, "--csv", force, Path(source), "model")
    answer = answer_for(open_model(source, settings, discount, horizon, average), method, tol, time_limit)
    if csv:
        answer.write_csv(csv)
    print(answer.json() if as_json else answer.text() + (f"\nWrote {csv}" if csv else ""))
