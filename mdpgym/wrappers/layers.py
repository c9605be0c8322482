"""The layers of anyone's environment, and what other libraries' wrappers are known to do."""

from typing import Any

import gymnasium

from mdpgym.errors import InputError

# Wrappers are known by their exact class, as a subclass may do anything, and by name, so as not to import torch.
# Those that only rescale rewards are here too: values are always in the environment's own units.
_HARMLESS = {
    "gymnasium": {
        *("OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics", "Autoreset", "TimeLimit"),
        *("RecordVideo", "RenderCollection", "HumanRendering", "DictInfoToList", "NormalizeReward"),
    },
    "stable_baselines3": {"Monitor", "VecMonitor", "VecCheckNan", "VecVideoRecorder"},
    "mdpgym": {"OwnStream", "Metered"},
}
_RECODING = {
    "gymnasium": {"FlattenObservation", "DtypeObservation", "ReshapeObservation", "RescaleObservation"},
    "stable_baselines3": {"VecNormalize"},
}
_IN_PROCESS = {"gymnasium": {"SyncVectorEnv"}, "stable_baselines3": {"DummyVecEnv"}}
_IN_WORKERS = {"gymnasium": {"AsyncVectorEnv"}, "stable_baselines3": {"SubprocVecEnv"}}


def layers_of(env: Any) -> list[Any]:
    """The wrappers, outermost first, and last the environment or the container of several."""
    layers = [env]
    while True:
        if isinstance(env, gymnasium.Wrapper | gymnasium.vector.VectorWrapper):
            env = env.env
        elif "venv" in getattr(env, "__dict__", ()):
            env = env.venv
        else:
            return layers
        layers.append(env)


def copies_in(container: Any) -> list[Any]:
    """The single environments of a general-purpose vector environment; none for anything else."""
    if _is_one_of(container, _IN_PROCESS):
        return list(container.envs)
    if _is_one_of(container, _IN_WORKERS):
        if hasattr(container, "env_fns"):
            return [make() for make in container.env_fns]
        # Asking for a bound method brings each worker's whole environment with it.
        return [method.__self__ for method in container.get_attr("get_wrapper_attr")]
    return []


def recodes(wrapper: Any) -> bool:
    """Whether the wrapper shows a fixed function of each observation, and changes nothing else that counts."""
    if isinstance(wrapper, gymnasium.ObservationWrapper) and getattr(wrapper, "is_fixed_encoding", False):
        return True
    return _is_one_of(wrapper, _RECODING) and getattr(wrapper, "norm_obs", True)


def require_harmless(wrappers: list[Any]) -> None:
    """Refuse any wrapper that may change what an agent sees, does or earns."""
    for wrapper in wrappers:
        is_switched_off = _is_one_of(wrapper, _RECODING) and not recodes(wrapper)
        if not (is_switched_off or _is_one_of(wrapper, _HARMLESS)):
            remedy = "Remove it, or build its effect into the model."
            if isinstance(wrapper, gymnasium.ObservationWrapper):
                remedy = "If its result depends only on the observation given, set is_fixed_encoding = True on it."
            raise InputError(
                f"The wrapper {type(wrapper).__name__} changes the environment in a way that mdpgym does not know, "
                f"so no exact value can be given. {remedy}"
            )


def _is_one_of(layer: Any, known: dict[str, set[str]]) -> bool:
    return type(layer).__name__ in known.get(type(layer).__module__.partition(".")[0], ())
