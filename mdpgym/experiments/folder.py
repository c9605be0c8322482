"""Writing to a run folder. It has one writer at a time, and every finished run in it belongs to its manifest."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mdpgym.agents.registry import TABULAR
from mdpgym.agents.sb3_presets import PRESETS
from mdpgym.errors import InputError
from mdpgym.experiments.extras import env_extras
from mdpgym.experiments.files import pack
from mdpgym.experiments.plan import Problem
from mdpgym.experiments.saved import COLUMNS, MANIFEST, Listing, Manifest, Run, Saved, env_path, read_manifest, read_run
from mdpgym.formats.sheet import sheet_text
from mdpgym.formats.text import UNFINISHED, write_atomically

# Another version of one of these may give other numbers from the same seed.
DECISIVE = ("mdpgym", "gymnasium", "numpy")
DECISIVE_FOR_NETWORKS = ("torch", "stable-baselines3", "sb3-contrib")
_WRITTEN = ("config.yaml", "results.csv", "summary.csv", "report.html", "runs", "envs", "figures", "tensorboard")


@contextmanager
def claim(folder: Path, manifest: Manifest, *, or_next: bool) -> Iterator[tuple[Path, dict[Path, str]]]:
    """Lock a folder whose results, if any, belong to `manifest`. With `or_next`, go on to NAME-2, NAME-3, ...

    Yields it, and the folders passed over, each with the reason.
    """
    passed: dict[Path, str] = {}
    for number in itertools.count(1):
        candidate = folder if number == 1 else folder.with_name(f"{folder.name}-{number}")
        # Looking first leaves no lock file in a folder that is not ours. Looking again closes the race.
        if (conflict := _conflict(candidate, manifest)) is None:
            with _lock(candidate):
                if (conflict := _conflict(candidate, manifest)) is None:
                    yield candidate, passed
                    return
        if not or_next:
            raise _refusal(candidate, conflict)
        passed[candidate] = conflict


def refuse_conflict(folder: Path, manifest: Manifest) -> None:
    """What `claim` would refuse, without touching the folder."""
    if conflict := _conflict(folder, manifest):
        raise _refusal(folder, conflict)


def _refusal(folder: Path, conflict: str) -> InputError:
    return InputError(f"{folder} {conflict}. Nothing was changed. Give another folder with --out.")


@contextmanager
def _lock(folder: Path) -> Iterator[None]:
    """The system lets go of it when the process ends, however it ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another command is writing to {folder}. Wait for it, or give another --out.") from None
    try:
        yield
    finally:
        lock.release()


def _conflict(folder: Path, new: Manifest) -> str | None:
    """Why writing `new` here would mix with, drop or overwrite what is there."""
    if folder.is_file():
        return "is a file"
    if not (folder / MANIFEST).exists():
        theirs = [name for name in _WRITTEN if (folder / name).exists()]
        return f"is not a run folder, and its {theirs[0]} would be overwritten" if theirs else None
    old = read_manifest(folder)
    finished = [run for run in old.runs() if run.path(folder).exists()]
    for kind, before, after in (("env", old.envs, new.envs), ("agent", old.agents, new.agents)):
        for name in dict.fromkeys(getattr(run, kind) for run in finished):
            if name not in after:
                return f"holds results for the {kind} {name!r}, which this config leaves out"
            if change := _change(before[name].identity, after[name].identity):
                return f"holds results for the {kind} {name!r} from a different config: {change}"
    if dropped := {run.seed for run in finished} - set(new.seeds):
        return f"holds results for seed {min(dropped)}, which this config leaves out"
    used_torch = any(old.agents[run.agent].identity["algo"] in PRESETS for run in finished)
    for package in (*DECISIVE, *DECISIVE_FOR_NETWORKS * used_torch) if finished else ():
        if (was := old.versions.get(package)) != (now := new.versions.get(package)):
            return f"holds results from {package} {was}, and this is {now}"
    return None


def _change(before: Mapping[str, Any], after: Mapping[str, Any]) -> str | None:
    for key in {**after, **before}:
        was, now = (json.dumps(side.get(key), sort_keys=True) for side in (before, after))
        if was != now and before.get(key) != after.get(key):  # NaN equals only its text, and 1e5 only its number
            return (
                f"its {key} has changed" if key in ("model", "code") else f"{key} was {was:.80}, and is now {now:.80}"
            )
    return None


def prepare(
    folder: Path, manifest: Manifest, config_text: str, problems: Mapping[str, Problem]
) -> tuple[list[Run], list[Run]]:
    """Write all but the results. Returns the finished runs and the rest, which include failed and damaged ones."""
    if (folder / MANIFEST).exists():
        for run in read_manifest(folder).runs():
            run.failure_path(folder).unlink(missing_ok=True)
    for draft in folder.glob(f"runs/*/*/.*{UNFINISHED}"):
        draft.unlink()
    write_atomically(folder / MANIFEST, json.dumps(manifest.model_dump(), indent=2).encode())
    write_atomically(folder / "config.yaml", config_text.encode())
    for name, problem in problems.items():
        scorer = problem.arena.scorer
        facts = ("objective", "optimum", "optimum_kind", "optimum_error", "uniform", "baselines")
        content = pack({fact: getattr(scorer, fact) for fact in facts}, extras=env_extras(scorer))
        write_atomically(env_path(folder, name), content)
    finished = {run: _is_finished(folder, run) for run in manifest.runs()}
    return [run for run, done in finished.items() if done], [run for run, done in finished.items() if not done]


def copy_valid_runs(donor: Path, folder: Path, manifest: Manifest, wanted: Sequence[Run]) -> set[Run]:
    """Copy those of the `wanted` runs that `donor` holds and that training would only repeat. `donor` is only read."""
    # Files first: a finished run keeps its identity in every later manifest, even if a command is writing there.
    held = [run for run in wanted if run.path(donor).exists()]
    if not (held and (donor / MANIFEST).exists()):
        return set()
    old = read_manifest(donor)
    changed = {package for package, now in manifest.versions.items() if old.versions.get(package, now) != now}
    if not changed.isdisjoint(DECISIVE):
        return set()
    envs, agents = _unchanged(old.envs, manifest.envs), _unchanged(old.agents, manifest.agents)
    if not changed.isdisjoint(DECISIVE_FOR_NETWORKS):  # a user's agent may use torch too
        agents = {name for name in agents if manifest.agents[name].identity["algo"] in TABULAR}
    copied = {run for run in held if run.env in envs and run.agent in agents and _is_readable(donor, run)}
    for run in copied:
        write_atomically(run.path(folder), run.path(donor).read_bytes())
    return copied


def _unchanged(before: Mapping[str, Listing], after: Mapping[str, Listing]) -> set[str]:
    return {name for name in before.keys() & after.keys() if not _change(before[name].identity, after[name].identity)}


def _is_finished(folder: Path, run: Run) -> bool:
    if not run.path(folder).exists():
        return False
    if not (readable := _is_readable(folder, run)):
        run.path(folder).replace(run.path(folder, ".damaged"))
    return readable


def _is_readable(folder: Path, run: Run) -> bool:
    try:
        read_run(folder, run)
    except InputError:
        return False
    return True


def write_results_csv(saved: Saved) -> None:
    """Floats keep every digit, and what is undefined is blank."""
    rows = (["" if isinstance(cell, float) and math.isnan(cell) else cell for cell in row] for row in saved.rows())
    write_atomically(saved.path / "results.csv", sheet_text({}, itertools.chain([COLUMNS], rows)).encode())
