"""The run folder's layout, and reading it. Nothing here unpickles, trains or solves."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel, ValidationError

from mdpgym.errors import InputError
from mdpgym.experiments.files import file_name, unpack
from mdpgym.formats.text import read_text
from mdpgym.formats.yaml_text import parse_yaml
from solvers.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
COLUMNS = (
    *("env", "agent", "seed", "step", "checkpoint", "optimum", "optimum_kind", "uniform", "value", "behaviour_value"),
    *("value_kind", "value_error", "gap", "score", "solved", "regret", "note"),
)
_MOST_BYTES = 200_000_000


class Listing(BaseModel):
    """One environment or agent. Results stay valid as long as `identity` stays the same."""

    group: str
    swept: dict[str, Any]
    identity: dict[str, Any]


class Manifest(BaseModel):
    format_version: int
    versions: dict[str, str]
    seeds: list[int]
    envs: dict[str, Listing]
    agents: dict[str, Listing]

    def runs(self) -> Iterator["Run"]:
        return (Run(env, agent, seed) for env in self.envs for agent in self.agents for seed in self.seeds)


class Run(NamedTuple):
    env: str
    agent: str
    seed: int

    def path(self, folder: Path, suffix: str = ".npz", under: str = "runs") -> Path:
        return folder / under / file_name(self.env) / file_name(self.agent) / f"seed-{self.seed}{suffix}"

    def failure_path(self, folder: Path) -> Path:
        return self.path(folder, ".failed.txt")


def env_path(folder: Path, name: str) -> Path:
    return folder / "envs" / f"{file_name(name)}.npz"


class Failure(NamedTuple):
    env: str
    agent: str
    seed: int
    error: str


@dataclass(frozen=True)
class SavedEnv:
    path: Path = field(repr=False)
    group: str  # the name before sweeping
    swept: Mapping[str, Any]
    fingerprint: str
    objective: str
    optimum: float
    optimum_kind: str
    optimum_error: float
    uniform: float
    baselines: Mapping[str, float]

    @cached_property
    def extras(self) -> dict[str, Any]:
        """What the report draws from."""
        return unpack(self.path, "extras")


@dataclass(frozen=True)
class SavedAgent:
    group: str
    swept: Mapping[str, Any]
    algo: str
    params: Mapping[str, Any]  # as the config gave them


@dataclass(frozen=True)
class SavedRun:
    path: Path = field(repr=False)
    env: str
    agent: str
    seed: int
    discount: float  # the agent's
    params: Mapping[str, Any]  # with the defaults filled in
    seconds: float
    columns: Mapping[str, list] = field(repr=False)

    @cached_property
    def extras(self) -> dict[str, Any]:
        """The final diagnostics."""
        return unpack(self.path, "extras")

    @property
    def policy(self) -> Floats | None:
        """The final greedy policy as (1 or H, observations, A) probabilities, or None if it has no table."""
        return unpack(self.path, "policy").get("table")

    @property
    def weights(self) -> dict[str, Any]:
        """Where a built-in agent's policy has no table: its network's `state_dict`, or its action values."""
        return {name: array for name, array in unpack(self.path, "policy").items() if name != "table"}


@dataclass(frozen=True, repr=False)
class Saved:
    """A run folder. `runs` are the finished ones, and `missing` counts those neither finished nor failed."""

    path: Path
    config_text: str
    versions: Mapping[str, str]
    envs: Mapping[str, SavedEnv]
    agents: Mapping[str, SavedAgent]
    runs: list[SavedRun]
    failures: list[Failure]
    missing: int

    @cached_property
    def config(self) -> dict[str, Any]:
        return parse_yaml(self.config_text, str(self.path / "config.yaml")).data

    def rows(self) -> Iterator[tuple]:
        """The values of `COLUMNS` at each checkpoint, in the config's order."""
        for run in self.runs:
            for cells in zip(*(run.columns[name] for name in COLUMNS[3:]), strict=True):
                yield run.env, run.agent, run.seed, *cells

    @cached_property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(list(self.rows()), columns=list(COLUMNS))

    def __repr__(self) -> str:
        return (
            f"<Results in {self.path}: {len(self.runs):,} runs, {len(self.failures):,} failed, {self.missing:,} to do>"
        )


def load_results(folder: str | PathLike[str]) -> "pd.DataFrame":
    """One row for each checkpoint of each finished run, as in results.csv. It also reads an unfinished experiment."""
    return open_results(folder).table


def open_results(folder: str | PathLike[str]) -> Saved:
    """Everything in a run folder: its table, config, final policies and failures."""
    folder = Path(folder)
    manifest = read_manifest(folder)
    runs, failures, missing = [], [], 0
    for run in manifest.runs():
        if run.path(folder).exists():
            runs.append(read_run(folder, run))
        elif (path := run.failure_path(folder)).exists():
            failures.append(Failure(*run, read_text(path, _MOST_BYTES).partition("\n")[0]))
        else:
            missing += 1
    envs, agents = {}, {}
    for name, one in manifest.envs.items():
        path = env_path(folder, name)
        envs[name] = SavedEnv(path, one.group, one.swept, one.identity.get("model", ""), *_facts(path, SavedEnv, 4))
    for name, one in manifest.agents.items():
        agents[name] = SavedAgent(one.group, one.swept, one.identity.get("algo", ""), one.identity.get("params", {}))
    config_text = read_text(folder / "config.yaml", _MOST_BYTES)
    return Saved(folder, config_text, manifest.versions, envs, agents, runs, failures, missing)


def read_run(folder: Path, run: Run) -> SavedRun:
    return SavedRun(run.path(folder), *run, *_facts(run.path(folder), SavedRun, 4))


def _facts(path: Path, kind: type, known: int) -> list[Any]:
    """The file's values for the fields of `kind` that follow the first `known`."""
    facts, names = unpack(path), list(kind.__annotations__)[known:]
    if absent := [name for name in names if name not in facts]:
        raise InputError(f"{path} has no {absent[0]!r}, so mdpgym did not write it. Move it away.")
    return [facts[name] for name in names]


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not a run folder: it has no {MANIFEST}. Give the folder that a run printed.")
    text = read_text(path, _MOST_BYTES)
    try:
        data = json.loads(text)
        if (version := data["format_version"]) == FORMAT_VERSION:
            return Manifest.model_validate(data)
    except (ValidationError, ValueError, LookupError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged, or is not mdpgym's.") from None
    raise InputError(
        f"{folder} has format version {version!r:.20}, and this mdpgym reads {FORMAT_VERSION}. Upgrade it."
    )
