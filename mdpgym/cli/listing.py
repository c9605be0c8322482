"""`mdpgym list`: what there is to solve and to train."""

import inspect
import pkgutil
import shutil
import textwrap
from collections.abc import Sequence
from typing import Annotated

import typer

from mdpgym.errors import InputError, suggestion
from mdpgym.problems.catalogue import CATALOGUE, SECTIONS, WITHOUT_MODEL

_TARGETS = {entry.id: entry.function for entry in CATALOGUE} | WITHOUT_MODEL


def list_catalogue(
    name: Annotated[str | None, typer.Argument(metavar="[ID]", help="Describe this environment in full.")] = None,
) -> None:
    """List the environments and the agents."""
    if name is not None:
        name = next((one for one in _TARGETS if one.lower() == f"mdpgym/{name.lower()}-v0"), name)
        if name not in _TARGETS:
            raise InputError(f"{name!r} is not in the catalogue. {suggestion(name, _TARGETS)}")
        print(f"{name}\n\n{description_of(name)}\n\nParameters: {', '.join(parameters_of(name)) or 'none'}")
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
    print("\n`mdpgym list ID` shows an environment's source and parameters. A model file works wherever an id does.")


def description_of(name: str) -> str:
    return inspect.getdoc(pkgutil.resolve_name(_TARGETS[name])) or ""


def parameters_of(name: str) -> list[str]:
    """As `name=default`, with a long default left out."""
    parameters = inspect.signature(pkgutil.resolve_name(_TARGETS[name])).parameters.values()
    named = {
        parameter.name: repr(parameter.default) for parameter in parameters if parameter.kind < parameter.VAR_KEYWORD
    }
    return [f"{key}={default if len(default) < 30 else '...'}" for key, default in named.items()]


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
