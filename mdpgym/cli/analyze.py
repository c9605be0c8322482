"""`mdpgym analyze`: the structure of a chain, or the hardness of an MDP."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from mdpgym.cli.model_source import Average, Discount, Horizon, Settings, Source, open_model

_HIDDEN = "The state is hidden. These figures are for the MDP with the state in full view."


def analyze(
    source: Source,
    discount: Discount = None,
    horizon: Horizon = None,
    average: Average = False,
    settings: Settings = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Print a chain's classes, period and long-run behaviour, or how hard an MDP is to learn."""
    from mdpgym.cli.json_text import json_text
    from mdpgym.exact.hardness import hardness
    from mdpgym.models.chain import MarkovChain

    model = open_model(source, settings, discount, horizon, average)
    findings: Any
    if isinstance(model, MarkovChain):
        findings, is_hidden = model.summary(), False
    else:
        view = model.view()
        mdp, is_hidden = view.mdp, view.hides_state
        findings = mdp.chain([0] * mdp.n_states).summary() if mdp.n_actions == 1 else hardness(mdp)
    if as_json:
        print(json_text(asdict(findings) | {"hidden_state": is_hidden}))
    else:
        print(f"{_HIDDEN}\n{findings}" if is_hidden else findings)
