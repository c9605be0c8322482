"""What an experiment is, as users write it in YAML or as a dict."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from mdpgym.envs.sources import is_file
from mdpgym.experiments.files import plain
from mdpgym.formats.yaml_text import dump_yaml

MAX_RUNS = 1_000_000
MAX_SEEDS = 100_000
ENV_SETTINGS = ("discount", "history", "steps")  # any other key that varies an environment is one of its kwargs


def _whole(value: Any) -> Any:
    """YAML reads 1e5 as a float."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _seeds(value: Any) -> list[int]:
    value = _whole(value)
    if type(value) is int and 1 <= value <= MAX_SEEDS:
        return list(range(value))
    seeds = plain(list(value) if isinstance(value, range) and len(value) <= MAX_SEEDS else value)
    if not (isinstance(seeds, list) and seeds and all(type(seed) is int and 0 <= seed < 2**32 for seed in seeds)):
        raise ValueError(f"Give a count from 1 to {MAX_SEEDS:,}, or a list of whole numbers from 0 to 2**32 - 1")
    if len(set(seeds)) < len(seeds):
        raise ValueError("A seed that is repeated would repeat its runs exactly. Give each once")
    return seeds


def _name(value: str) -> str:
    if not (value.strip() and value.isprintable() and len(value) <= 200):
        raise ValueError("Give one line of at most 200 characters")
    return value


def _text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value


def _listed(value: Any) -> Any:
    """One entry alone stands for a list of it."""
    return list(value) if isinstance(value, list | tuple) else value if value is None else [value]


Steps = Annotated[int, BeforeValidator(_whole), Field(ge=1, le=10**12)]
Name = Annotated[str, BeforeValidator(_text), AfterValidator(_name)]
Keywords = Annotated[dict[str, Any], BeforeValidator(lambda value: {} if value is None else value)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Entry(Section):
    """`sweep` makes one entry for each combination of its values."""

    name: Name | None = None
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}

    @property
    def size(self) -> int:
        return math.prod(len(values) for values in self.sweep.values())


class History(Section):
    order: Annotated[int, Field(ge=1)]
    encoding: str = "index"
    actions: bool = False
    padding: str = "blank"

    @model_validator(mode="before")
    @classmethod
    def _from_order(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping | History) else {"order": value}


def spelt_out_env(value: Any) -> Any:
    if isinstance(value, Mapping) or value is None:
        return value
    if is_file(value):
        return {"file": str(value)}
    return {"id": value} if isinstance(value, str | int | float | list) else {"model": value}


def spelt_out_agent(value: Any) -> Any:
    return value if isinstance(value, Mapping) or value is None else {"algo": value}


class EnvEntry(Entry):
    id: str | None = None
    file: Annotated[str | None, BeforeValidator(plain)] = None
    model: Any = None  # from Python: a model or an environment
    kwargs: Keywords = {}
    discount: Annotated[float, Field(ge=0, le=1)] | None = None
    history: History | None = None
    steps: Steps | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.id, self.file, self.model)) != 1:
            raise ValueError("Give either an id or a file")
        if isinstance(self.model, str | int | float | list | dict):
            raise ValueError("`model` takes a Python object. Name a model's file with `file`")
        return self


def _algo(value: Any) -> Any:
    if not isinstance(value, str | type):
        raise ValueError('Give a name such as q-learning, or "module:Class"')
    return value


class AgentEntry(Entry):
    algo: Annotated[Any, AfterValidator(_algo)]
    params: Keywords = {}


class Config(Section):
    steps: Steps = 50_000
    seeds: Annotated[list[int], BeforeValidator(_seeds)] = [0, 1, 2, 3, 4]
    checkpoints: Annotated[Steps, Field(le=10_000)] = 20
    tensorboard: bool = False
    envs: Annotated[list[Annotated[EnvEntry, BeforeValidator(spelt_out_env)]], BeforeValidator(_listed)]
    agents: Annotated[list[Annotated[AgentEntry, BeforeValidator(spelt_out_agent)]], BeforeValidator(_listed)]

    @property
    def n_runs(self) -> int:
        return sum(env.size for env in self.envs) * sum(agent.size for agent in self.agents) * len(self.seeds)

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if not self.n_runs:
            raise ValueError("List at least one environment under `envs` and one agent under `agents`")
        if self.n_runs > MAX_RUNS:
            raise ValueError(f"This makes {self.n_runs:,} runs; the limit is {MAX_RUNS:,}")
        return self

    def text(self) -> str:
        """As YAML, with the top-level defaults written out."""
        data = {name: getattr(self, name) for name in type(self).model_fields}
        if self.seeds == list(range(len(self.seeds))):
            data["seeds"] = len(self.seeds)
        for section in ("envs", "agents"):
            data[section] = [_given(entry) for entry in data[section]]
        return dump_yaml(plain(data))


def _given(section: Section) -> dict[str, Any]:
    fields = type(section).model_fields
    last = sorted(fields, key=lambda name: name in Entry.model_fields)
    values = {name: getattr(section, name) for name in last if getattr(section, name) != fields[name].default}
    return {name: _given(value) if isinstance(value, Section) else value for name, value in values.items()}
