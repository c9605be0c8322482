"""Whatever users name an environment by: an id, a file, a model or the environment itself."""

from typing import Any

import gymnasium

from mdpgym.envs.making import is_file, make_env
from mdpgym.errors import InputError, suggestion
from mdpgym.models.view import Model


def as_env(source: Any, **keywords: Any) -> Any:
    """`keywords` go to `gymnasium.make` for an id and to `make_env` for a model; for a file, the others to `load`."""
    if is_file(source):
        from mdpgym.formats.files import load

        options = {name: keywords.pop(name) for name in make_env.__kwdefaults__ or () if name in keywords}
        return make_env(load(source, **keywords), **options)
    if isinstance(source, Model):
        return make_env(source, **keywords)
    if not isinstance(source, str):
        return source
    try:
        return gymnasium.make(source, **keywords)
    except gymnasium.error.UnregisteredEnv:
        raise InputError(f"There is no environment {source!r}. {suggestion(source, gymnasium.registry)}") from None
    except (gymnasium.error.Error, TypeError, KeyError, ModuleNotFoundError) as error:
        raise InputError(f"Cannot make {source}: {str(error).partition(' was raised from')[0]}") from error
