"""Whatever users name an environment by: an id, a file, a model or the environment itself."""

from os import PathLike
from pathlib import Path
from typing import Any

import gymnasium

from mdpgym.envs.making import make_env
from mdpgym.errors import InputError, suggestion
from mdpgym.models.view import Model


def is_file(source: Any) -> bool:
    if isinstance(source, str):
        return source not in gymnasium.registry and bool(Path(source).suffix) and ":" not in Path(source).name
    return isinstance(source, PathLike)


def as_env(source: Any, **keywords: Any) -> Any:
    """`keywords` go to `gymnasium.make` for an id, to `load` for a file, and to `make_env` for a model."""
    if is_file(source):
        from mdpgym.formats.files import load

        return make_env(load(source, **keywords))
    if isinstance(source, Model):
        return make_env(source, **keywords)
    if not isinstance(source, str):
        return source
    try:
        return gymnasium.make(source, **keywords)
    except gymnasium.error.UnregisteredEnv:
        raise InputError(
            f"There is no environment {source!r}. {suggestion(source, gymnasium.registry)}"
        ) from None
    except (gymnasium.error.Error, TypeError, KeyError, ModuleNotFoundError) as error:
        raise InputError(f"Cannot make {source}: {str(error).partition(' was raised from')[0]}") from error
