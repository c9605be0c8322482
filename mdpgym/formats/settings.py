"""What a model file says besides its transitions, and how `load`'s keywords replace that."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from mdpgym.errors import InputError, suggestion
from mdpgym.formats.typed_values import Numbers, flag, tidy_name
from mdpgym.models.chain import MarkovChain
from mdpgym.models.inputs import start_distribution, whole_number
from mdpgym.models.mdp import MDP
from mdpgym.models.objective import OBJECTIVE, Objective

FOR_CHAINS = ("initial", "may_stop", "normalize")
SETTINGS = (*OBJECTIVE, *FOR_CHAINS, "terminal", "missing_actions")
SPELLINGS = {name.replace("_", ""): name for name in SETTINGS} | {
    **dict.fromkeys(("gamma", "discountfactor"), "discount"),
    **dict.fromkeys(("start", "startstate", "initialstate"), "initial"),
    **dict.fromkeys(("terminalstate", "terminalstates"), "terminal"),
    "normalise": "normalize",
}
FORBIDDEN = "forbidden"


def read_setting(name: str, texts: Sequence[str], numbers: Numbers) -> Any:
    """A setting from its cells. `initial` is a state, or states and probabilities in turn."""
    if name == "terminal":
        return list(texts)
    if name == "initial" and len(texts) > 1:
        if len(texts) % 2 or len(set(texts[::2])) < len(texts) // 2:
            raise InputError("initial must be one state, or each state once, followed by its probability.")
        return {state: numbers(text, "the probability") for state, text in zip(texts[::2], texts[1::2], strict=True)}
    if len(texts) != 1:
        raise InputError(f"{name} has {len(texts)} values. Give it one.")
    if name == "discount":
        return Objective.of(numbers(texts[0], "the discount"), None, False).discount
    if name == "horizon":
        return whole_number("the horizon", numbers(texts[0], "the horizon"))
    return texts[0] if name in ("initial", "missing_actions") else flag(texts[0], name)


def overridden(settings: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """As in `MDP.replace`: `average` clears the discount and the horizon, and either of those clears `average`."""
    cleared = OBJECTIVE if options.get("average") else ("average",) if options.keys() & set(OBJECTIVE) else ()
    return {name: value for name, value in settings.items() if name not in cleared} | dict(options)


def check_options(options: Mapping[str, Any], known: Sequence[str], what: str = "This kind of file") -> None:
    for name in options:
        if name not in known:
            raise InputError(f"{what} takes no {name!r}. {suggestion(name, known)}")


def check_chain_options(options: Mapping[str, Any], known: Sequence[str]) -> None:
    for name in options.keys() & set(OBJECTIVE):
        raise InputError(f'A chain has no rewards for a {name} to apply to. Pass task="predict" or rewards= with it.')
    check_options(options, known, "This chain")


def settings_of(model: MDP | MarkovChain, names: Sequence[str]) -> dict[str, Any]:
    """What a text file must say so that `model`, with these names for its states, is read back."""
    settings: dict[str, Any] = dict(model.objective.keywords()) if isinstance(model, MDP) else {}
    if not np.array_equal(model.initial, start_distribution(None, model.state_labels, model.terminal)):
        starts = {names[state]: float(model.initial[state]) for state in np.flatnonzero(model.initial).tolist()}
        settings["initial"] = starts if len(starts) > 1 else next(iter(starts))
    if isinstance(model, MarkovChain) and model.leak[~model.terminal].any():
        settings["may_stop"] = True
    return settings


def names_as_text(names: Sequence[Hashable]) -> list[str]:
    texts = [tidy_name(str(name)) for name in names]
    if len(set(texts) - {""}) < len(texts):
        raise InputError("Some names are empty or alike once written as text. Rename them, or save as .npz.")
    return texts
