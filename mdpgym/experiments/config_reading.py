"""From a file or a dict, and `--set` overrides, to a checked `Config`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mdpgym.errors import InputError, suggestion
from mdpgym.experiments.config import (
    ENV_SETTINGS,
    AgentEntry,
    Config,
    Entry,
    EnvEntry,
    History,
    spelt_out_agent,
    spelt_out_env,
)
from mdpgym.formats.yaml_text import Document, parse_yaml, read_yaml

_SPELLERS = {"envs": spelt_out_env, "agents": spelt_out_agent}
_HOMES: dict[str, tuple[type[Entry], str]] = {"envs": (EnvEntry, "kwargs"), "agents": (AgentEntry, "params")}


@dataclass(frozen=True)
class Source:
    """Where a config came from, for messages and for the files that it names."""

    document: Document | None
    folder: Path
    overridden: Mapping[tuple, str]

    def place(self, *keys: Any) -> str:
        for path, override in reversed(list(self.overridden.items())):
            if keys[: len(path)] == path:
                return f"--set {override}: "
        return f"{self.document.place(*keys)}: " if self.document else ""

    @contextmanager
    def blame(self, subject: str, *keys: Any, alias: str | None = None) -> Iterator[None]:
        """Put the place before any input error, and the subject too unless the error names its `alias`."""
        try:
            yield
        except InputError as error:
            about = "" if alias and alias in str(error) else f"{subject}: "
            raise InputError(f"{self.place(*keys)}{about}{error}") from error


def read_config(given: str | PathLike[str] | Mapping[str, Any], overrides: Sequence[str] = ()) -> tuple[Config, Source]:
    """An override is "key=value", with a YAML value and a dotted key: "agents.ppo.params.n_epochs=8"."""
    document = None if isinstance(given, Mapping) else read_yaml(given)
    data = document.data if document else given
    if not isinstance(data, Mapping):
        raise InputError(f"{given} is not a config. It needs `envs:` and `agents:`, each with a list under it.")
    overridden: dict[tuple, str] = {}
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise InputError(f"--set {override}: give KEY=VALUE, such as steps=1e5.")
        path: list[Any] = []
        data = _with_value(data, key.strip().split("."), parse_yaml(text, f"--set {key}").data, path, override)
        overridden[tuple(path)] = override
    source = Source(document, Path(document.source).parent if document else Path(), overridden)
    try:
        return Config.model_validate(dict(data)), source
    except ValidationError as errors:
        raise InputError(explain(errors, source)) from None


def for_first_env(key: str) -> str:
    """The override's key for a setting or a parameter of the first environment."""
    return f"envs.0.{key}" if key.partition(".")[0] in ENV_SETTINGS else f"envs.0.kwargs.{key.replace('-', '_')}"


def _with_value(data: Any, keys: list[str], value: Any, path: list[Any], override: str) -> Any:
    """A copy of `data` with the value at `keys`. `path` receives those keys, with entries by number."""
    if not keys:
        return value
    key, *rest = keys
    if len(path) == 1 and path[0] in _SPELLERS:
        entries = [_SPELLERS[path[0]](entry) for entry in (data if isinstance(data, list) else [data])]
        names = [_short_name(entry) for entry in entries]
        if names.count(key) != 1 and key not in map(str, range(len(names))):
            raise InputError(
                f"--set {override}: {key!r} does not pick one of the {path[0]}. "
                f"{suggestion(key, [name for name in names if names.count(name) == 1])} Or give a number, from 0."
            )
        path.append(number := names.index(key) if names.count(key) == 1 else int(key))
        entries[number] = _with_value(entries[number], rest, value, path, override)
        return entries
    if not isinstance(data, Mapping | None):
        raise InputError(f"--set {override}: {path[-1]} is {data!r:.60}, which has no key {key!r}.")
    path.append(key)
    return {**(data or {}), key: _with_value((data or {}).get(key), rest, value, path, override)}


def _short_name(entry: Any) -> str:
    return next((str(entry[key]) for key in ("name", "id", "file", "algo") if key in (entry or ())), "")


def explain(errors: ValidationError, source: Source, within: tuple = ()) -> str:
    """The first of pydantic's complaints, in one line. An unknown key comes first, as it often causes the rest."""
    error = min(errors.errors(), key=lambda one: one["type"] != "extra_forbidden")
    keys = (*within, *error["loc"])
    place, key = source.place(*keys), next((part for part in reversed(keys) if isinstance(part, str)), "")
    if error["type"] == "extra_forbidden":
        remedy = _remedy(key, keys)
        if len(keys) == 1 and keys in source.overridden:
            remedy += f" For the first environment, write --set {for_first_env(key)}=VALUE."
        return f"{place}there is no key {key!r} here. {remedy}"
    if error["type"] == "missing":
        return f"{place}the key {key!r} is missing."
    advice = error["msg"].removeprefix("Value error, ").replace("Input should be", "Give").split(" or instance of")[0]
    advice = advice.replace("valid dictionary", "mapping of keys to values").replace("Give less", "Give a number less")
    advice = advice.replace("Give greater", "Give a number greater").replace("valid integer", "whole number")
    if not keys:
        return f"{place}{advice}."
    subject = f"entry {keys[-1] + 1} of {key}" if isinstance(keys[-1], int) else key
    return f"{place}{subject} is {error['input']!r:.80}. {advice}."


def _remedy(key: str, keys: tuple) -> str:
    if len(keys) == 1:
        if key == "sweep":
            return "Put it inside the entry of the environment or agent that it varies."
        return suggestion(key, Config.model_fields)
    if keys[-2] == "history":
        return suggestion(key, History.model_fields)
    entry, home = _HOMES[keys[0]]
    return f"{suggestion(key, [name for name in entry.model_fields if name != 'model'])} Parameters go under `{home}`."
