"""The model that a command line names."""

from typing import Annotated, Any

import typer

from mdpgym.errors import InputError

Source = Annotated[
    str, typer.Argument(metavar="ENV_OR_FILE", help="An id, or a .csv, .yaml, .json, .npz or .pomdp file.")
]
Discount = Annotated[float | None, typer.Option(help="Replace the model's discount. 1 is the total reward.")]
Horizon = Annotated[int | None, typer.Option(help="Add up the rewards of this many steps.")]
Average = Annotated[bool, typer.Option("--average", help="Take the long-run average reward.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A parameter of the id, or an option of the file."),
]


def open_model(
    source: str, settings: list[str] | None, discount: float | None, horizon: int | None, average: bool
) -> Any:
    """An MDP, a chain or a model with hidden state."""
    from mdpgym.envs.making import build_problem, is_file
    from mdpgym.problems.catalogue import CATALOGUE, WITHOUT_MODEL

    objective = {"discount": discount, "horizon": horizon, "average": average or None}
    keywords = _keywords(settings or []) | {name: value for name, value in objective.items() if value is not None}
    if is_file(source):
        from mdpgym.formats.files import load

        return load(source, **keywords)
    if source in WITHOUT_MODEL:
        raise InputError(f"{source} plays data and has no model. Score agents on it with `mdpgym compare`.")
    for entry in CATALOGUE:
        if entry.id == source:
            return build_problem(entry.function, **keywords)
    from mdpgym.envs.sources import as_env
    from mdpgym.wrappers.stack import model_of

    changes = {name: keywords.pop(name) for name in objective if name in keywords}
    model = model_of(as_env(source, **keywords), changes.get("discount"))
    return model.replace(**changes) if changes else model


def _keywords(settings: list[str]) -> dict[str, Any]:
    keywords = {}
    for setting in settings:
        from mdpgym.formats.yaml_text import parse_yaml

        name, is_pair, value = setting.partition("=")
        if not is_pair or name in ("path", "problem", "source"):
            raise InputError(f"--set {setting!r} is not a parameter and its value. Write, say, --set size=20.")
        keywords[name.strip().replace("-", "_")] = parse_yaml(value, f"--set {name}").data
    return keywords
