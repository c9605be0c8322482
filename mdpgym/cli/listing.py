"""`mdpgym list`: what there is to solve and to train."""

import inspect
import pkgutil
import shutil
import textwrap
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

from mdpgym.problems.catalogue import CATALOGUE, SECTIONS, WITHOUT_MODEL
from mdpgym.wording import aligned

_TARGETS = {entry.id: entry.function for entry in CATALOGUE} | WITHOUT_MODEL


def list_catalogue(
    name: Annotated[str | None, typer.Argument(metavar="[ID]", help="Describe this environment in full.")] = None,
) -> None:
    """List the environments and the agents."""
    if name is not None:
        print(_described(next((one for one in _TARGETS if one.lower() == f"mdpgym/{name.lower()}-v0"), name)))
        return
    from mdpgym.agents.registry import BUILT_IN

    sections = {title: [entry.id for entry in entries] for title, entries in SECTIONS.items()}
    column = max(map(len, _TARGETS))
    room = max(40, shutil.get_terminal_size((120, 24)).columns - column - 4)
    for title, ids in (sections | {"Language": list(WITHOUT_MODEL)}).items():
        print(title)
        for one in ids:
            summary = " ".join(description_of(one).split()).partition(". ")[0].removesuffix(".")
            print(f"  {one:{column}}  {textwrap.shorten(summary, room, placeholder=' ...')}")
    print("Gymnasium's own\n  FrozenLake-v1, FrozenLake8x8-v1, CliffWalking-v1, CliffWalkingSlippery-v1, Taxi-v4")
    print(f"Agents\n{textwrap.indent(textwrap.fill(', '.join(BUILT_IN), room + column, break_on_hyphens=False), '  ')}")
    print("\n`mdpgym list ID` shows an environment's objective, size, masks, hidden state and parameters.")
    print("A model file works wherever an id does.")


def _described(name: str) -> str:
    """Any id or file that can be scored."""
    from mdpgym.envs.sources import as_env, is_file

    env = as_env(name)
    facts = _facts_of_data(env) if name in WITHOUT_MODEL else _facts_of_model(env)
    facts["observations"] = str(env.observation_space)
    if not is_file(name):
        parameters = parameters_of(name) if name in _TARGETS else _parameters(type(env.unwrapped), env.spec.kwargs)
        facts["parameters"] = ", ".join(parameters) or "none"
    description = [description_of(name)] if name in _TARGETS else []
    return "\n\n".join([name, *description, "\n".join(aligned(facts.items()))])


def _facts_of_model(env: Any) -> dict[str, str]:
    from mdpgym.wrappers.stack import blueprint_of

    blueprint = blueprint_of(env)
    mdp, view = blueprint.mdp, blueprint.view
    return {
        "objective": str(mdp.objective),
        "size": f"{mdp.n_states:,} states, {mdp.n_actions:,} actions",
        "time limit": f"{blueprint.time_limit:,} steps" if blueprint.time_limit else "none",
        "action masks": "yes" if blueprint.has_mask else "no",
        "hidden state": "yes" if view.hides_state else "no",
    }


def _facts_of_data(env: Any) -> dict[str, str]:
    from mdpgym.scoring.evaluation import scorer_for

    return {
        "objective": scorer_for(env).objective,
        "size": f"{env.action_space.n:,} actions; it plays data, so it has no table of states",
        "action masks": "yes" if env.has_wrapper_attr("action_masks") else "no",
        "hidden state": "yes, the true tags",
    }


def description_of(name: str) -> str:
    return inspect.getdoc(pkgutil.resolve_name(_TARGETS[name])) or ""


def parameters_of(name: str) -> list[str]:
    return _parameters(pkgutil.resolve_name(_TARGETS[name]), {})


def _parameters(maker: Callable[..., Any], registered: Mapping[str, Any]) -> list[str]:
    """As `name=default`, with a long default left out."""
    parameters = inspect.signature(maker).parameters.values()
    named = {one.name: repr(registered.get(one.name, one.default)) for one in parameters if one.kind < one.VAR_KEYWORD}
    return [f"{key}={default if len(default) < 30 else '...'}" for key, default in named.items()]
