"""`mdpgym run` and `mdpgym compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

Out = Annotated[Path | None, typer.Option(help="The run folder. By default one under results/.", show_default=False)]
Jobs = Annotated[int | None, typer.Option(help="Runs at once. By default one for each core.", show_default=False)]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask scheduler's workers.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change the config: steps=1e5, agents.ppo.params.n_epochs=8."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change the environment or the config: size=20, checkpoints=50."),
]


def run(
    config: Annotated[Path, typer.Argument(help="A YAML file that lists environments and agents.")],
    out: Out = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    overrides: Overrides = None,
) -> None:
    """Train agents, score them exactly against the optimum, and write a report. Run it again to resume."""
    _run(config, out, jobs, cluster, overrides)


def compare(
    env: Annotated[str, typer.Argument(help="An id such as mdpgym/Economy-v0 or FrozenLake-v1, or a model's file.")],
    agents: Annotated[str, typer.Option(help="Separated by commas: ppo,q-learning,my_module:MyAgent.")] = "q-learning",
    steps: Annotated[float, typer.Option(metavar="N", help="Steps of training in each run.")] = 50_000,
    seeds: Annotated[int, typer.Option(help="Runs of each agent.")] = 5,
    discount: Annotated[float | None, typer.Option(help="Replaces the model's own.", show_default=False)] = None,
    out: Out = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    settings: Settings = None,
) -> None:
    """Like `run` on one environment, with no config file."""
    from mdpgym.experiments.config import spelt_out_env

    names = [name.strip() for name in agents.split(",") if name.strip()]
    config = {"steps": steps, "seeds": seeds, "envs": [spelt_out_env(env) | {"discount": discount}], "agents": names}
    _run(config, out, jobs, cluster, [_as_override(setting) for setting in settings or ()])


def _as_override(setting: str) -> str:
    """A key that the config lacks is meant for the one environment."""
    from mdpgym.experiments.config import Config
    from mdpgym.experiments.config_reading import for_first_env

    key, equals, value = (part.strip() for part in setting.partition("="))
    return setting if key.partition(".")[0] in Config.model_fields or not equals else f"{for_first_env(key)}={value}"


def _run(config: Any, out: Path | None, jobs: int | None, cluster: str | None, overrides: list[str] | None) -> None:
    from mdpgym.experiments.runner import run_experiment

    if run_experiment(config, out, jobs=jobs, cluster=cluster, overrides=overrides or ()).failures:
        raise typer.Exit(1)
