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
    if keywords.get("horizon") and source.startswith("mdpgym/"):
        keywords.setdefault("max_episode_steps", -1)  # the id's own limit might cut the horizon short
    try:
        return gymnasium.make(source, **keywords)
    except gymnasium.error.UnregisteredEnv:
        named = (one for one, spec in gymnasium.registry.items() if spec.name.lower() == source.lower())
        nearest = suggestion(next(named, source), gymnasium.registry)
        raise InputError(f"There is no environment {source!r}. {nearest}") from None
    except InputError:
        raise
    except Exception as error:  # another library's constructor may raise anything
        given = "".join(f", {name}={value!r}" for name, value in keywords.items())
        cause = f"{type(error).__name__}: {str(error).partition(' was raised from')[0]}"
        raise InputError(f"Cannot make {source}{given}: {cause}") from error
