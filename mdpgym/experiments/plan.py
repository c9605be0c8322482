"""A config with its sweeps expanded, its agents found and its environments solved."""

import hashlib
import inspect
import itertools
import json
import sys
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import gymnasium
from gymnasium.envs.registration import load_env_creator
from pydantic import ValidationError

from mdpgym.agents.arguments import default_discount
from mdpgym.agents.registry import Algorithm, check_params, find_algorithm
from mdpgym.agents.sb3_presets import PRESETS
from mdpgym.envs.sources import as_env
from mdpgym.errors import InputError
from mdpgym.experiments.config import ENV_SETTINGS, Config, Entry, EnvEntry
from mdpgym.experiments.config_reading import Source, explain
from mdpgym.experiments.files import file_name, plain
from mdpgym.scoring.evaluation import scorer_for
from mdpgym.scoring.model_scorer import ModelScorer
from mdpgym.scoring.scorer import Scorer


class Arena(NamedTuple):
    """All that a worker needs of an environment."""

    env: Any  # a Blueprint, or else the Gymnasium environment
    scorer: Scorer
    discount: float  # for agents
    steps: int
    checkpoints: int


@dataclass(frozen=True)
class Problem:
    group: str  # the name before sweeping
    swept: Mapping[str, Any]
    arena: Arena

    @cached_property
    def parcel(self) -> bytes:
        return cloudpickle.dumps(self.arena)

    def identity(self) -> dict[str, Any]:
        """What results depend on."""
        arena = self.arena
        return {"model": arena.scorer.fingerprint(), "steps": arena.steps, "checkpoints": arena.checkpoints}


@dataclass(frozen=True)
class Contender:
    group: str
    swept: Mapping[str, Any]
    algorithm: Algorithm
    params: Mapping[str, Any]
    place: str  # in the config

    @property
    def needs_torch(self) -> bool:
        return self.algorithm in PRESETS

    def identity(self) -> dict[str, Any]:
        identity = {"algo": plain(self.algorithm), "params": plain(self.params)}
        hashes = [] if isinstance(self.algorithm, str) else [_code_hash(self.algorithm)]
        try:
            json.dumps(self.params)
        except TypeError:  # a function or an object, whose name alone does not say what it does
            hashes.append(hashlib.sha256(cloudpickle.dumps(self.params)).hexdigest())
        return identity | ({"code": " ".join(hashes)} if hashes else {})


def contenders_of(config: Config, source: Source) -> dict[str, Contender]:
    """A user's module is looked for beside the config and in the working folder, too."""
    contenders: dict[str, Contender] = {}
    for number, entry in enumerate(config.agents):
        if isinstance(entry.algo, str) and ":" in entry.algo:
            sys.path += [
                folder for folder in {str(source.folder.resolve()): 0, str(Path.cwd()): 0} if folder not in sys.path
            ]
        with source.blame(f"agent {number + 1}", "agents", number, "algo"):
            algorithm = find_algorithm(entry.algo)
        group = entry.name or (algorithm if isinstance(algorithm, str) else algorithm.__name__)
        if not entry.name and any(other.group == group for other in contenders.values()):
            group = _labelled(group, entry.params)
        for swept in _combinations(entry):
            name, params = _labelled(group, swept), entry.params | swept
            with source.blame(name, "agents", number, "params"):
                _check_unused(name, contenders)
                check_params(algorithm, params)
            contenders[name] = Contender(group, swept, algorithm, params, source.place("agents", number, "params"))
    return contenders


def problems_of(config: Config, source: Source) -> dict[str, Problem]:
    problems: dict[str, Problem] = {}
    for number, entry in enumerate(config.envs):
        group = entry.name or _labelled(
            _title(entry), {k: v for k, v in _settings(entry).items() if k not in entry.sweep}
        )
        for swept in _combinations(entry):
            name = _labelled(group, swept)
            changes = {key: value for key, value in swept.items() if key in ENV_SETTINGS}
            kwargs = entry.kwargs | {key: value for key, value in swept.items() if key not in changes}
            try:
                one = EnvEntry.model_validate(dict(entry) | changes | {"kwargs": kwargs})
            except ValidationError as errors:
                raise InputError(explain(errors, source, ("envs", number, "sweep"))) from None
            path = str(source.folder / entry.file) if entry.file and not swept else None
            with source.blame(name, "envs", number, alias=path):
                _check_unused(name, problems)
                problems[name] = Problem(group, swept, _arena(one, config, source.folder))
    return problems


def _arena(entry: EnvEntry, config: Config, folder: Path) -> Arena:
    kwargs, discount = dict(entry.kwargs), entry.discount
    if entry.id is not None:
        for key in kwargs.keys() & _file_arguments(entry.id):
            kwargs[key] = folder / kwargs[key] if isinstance(kwargs[key], str) else kwargs[key]
        env = as_env(entry.id, **kwargs)
    elif entry.file is not None:
        env = as_env(folder / entry.file, **kwargs | ({} if discount is None else {"discount": discount}))
        discount = None
    else:
        env = as_env(entry.model, **kwargs)
    if entry.history:
        from mdpgym.wrappers.history import HistoryWrapper

        env = HistoryWrapper(env, **dict(entry.history))
    scorer = scorer_for(env, discount)
    blueprint = scorer.blueprint if isinstance(scorer, ModelScorer) else None
    for_agents = default_discount(blueprint) if scorer.discount is None else scorer.discount
    return Arena(blueprint or env, scorer, for_agents, entry.steps or config.steps, config.checkpoints)


def _file_arguments(env_id: str) -> tuple[str, ...]:
    """The kwargs that name files, which are found relative to the config."""
    maker = getattr(gymnasium.registry.get(env_id), "entry_point", None)
    is_ours = isinstance(maker, str) and maker.startswith("mdpgym.")
    return getattr(load_env_creator(str(maker)), "file_arguments", ()) if is_ours else ()


def _title(entry: EnvEntry) -> str:
    spec = getattr(entry.model, "spec", None)
    return entry.id or (Path(entry.file).name if entry.file else spec.id if spec else type(entry.model).__name__)


def _settings(entry: EnvEntry) -> dict[str, Any]:
    """What sets this environment apart from the plain one of its name."""
    settings = entry.kwargs | ({} if entry.discount is None else {"discount": entry.discount})
    if entry.history:
        history = entry.history.model_dump(exclude_defaults=True)
        settings |= {"history": history.pop("order"), **history}
    return settings


def _combinations(entry: Entry) -> Iterator[dict[str, Any]]:
    for values in itertools.product(*entry.sweep.values()):
        yield dict(zip(entry.sweep, values, strict=True))


def _labelled(name: str, settings: Mapping[str, Any]) -> str:
    """Such as "FrozenLake-v1 map_name=8x8". A long value is cut short, but stays distinct."""
    for key, value in plain(settings).items():
        text = value if isinstance(value, str) and value.isprintable() else json.dumps(value, separators=(",", ":"))
        name += f" {key}={text if len(text) <= 32 else file_name(text)[-24:]}"
    return name


def _check_unused(name: str, taken: Mapping[str, Any]) -> None:
    if name in taken:
        raise InputError("two entries have this name. Give each its own `name`, and list each swept value once.")


def _code_hash(kind: type) -> str:
    """Of the files that define a class and its bases."""
    digest = hashlib.sha256()
    for base in kind.__mro__:
        try:
            digest.update(Path(inspect.getfile(base)).read_bytes())
        except (OSError, TypeError):
            if base is kind:
                return uuid.uuid4().hex  # code that cannot be read, as in a notebook, is never taken for unchanged
    return digest.hexdigest()
