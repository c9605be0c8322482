"""One run, as a worker does it: train an agent, and score it at each checkpoint."""

import importlib.metadata
import pickle
import random
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from mdpgym.agents.registry import Trainee, start_training
from mdpgym.errors import InputError, MissingExtraError
from mdpgym.experiments.files import pack
from mdpgym.experiments.plan import Arena, Contender
from mdpgym.experiments.report_data import run_extras
from mdpgym.scoring.model_scorer import ModelScorer
from mdpgym.scoring.scorer import Scorer
from mdpgym.scoring.tables import is_tabulable
from solvers.arrays import Ints

# Networks draw from generators that are global to the process, and a cluster's worker may have several threads.
_ONE_AT_A_TIME = threading.Lock()


class Order(NamedTuple):
    contender: bytes  # pickled, so that a class which the worker cannot load fails like any other run
    seed: int
    versions: Mapping[str, str]  # what the worker must have


class Mishap(NamedTuple):
    message: str  # one line
    details: str = ""


Job = Callable[[Arena, Contender, int], Any]


def attempt(job: Job, parcel: bytes, order: Order) -> Any:
    """What `job` returns, or a `Mishap`. `parcel` is a pickled `Arena`."""
    with _ONE_AT_A_TIME:
        try:
            for package, wanted in order.versions.items():
                if (found := version_of(package)) != wanted:
                    raise InputError(f"A worker has {package} {found}, not {wanted}. Install the same versions there.")
            return job(_unpickled(parcel), pickle.loads(order.contender), order.seed)
        except (Exception, SystemExit) as error:
            kind = "" if isinstance(error, InputError | MissingExtraError) else f"{type(error).__name__}: "
            return Mishap(kind + " ".join(str(error).split())[:400], traceback.format_exc())


_unpickled = lru_cache(maxsize=2)(pickle.loads)


@cache
def version_of(package: str) -> str:
    """Without a build's suffix, such as +cpu."""
    try:
        return importlib.metadata.version(package).partition("+")[0]
    except importlib.metadata.PackageNotFoundError:
        return "absent"


def rehearse(arena: Arena, contender: Contender, seed: int) -> None:
    """Build the agent, which raises if it cannot play this environment with these parameters."""
    _start(arena, contender, seed, None)


def train(arena: Arena, contender: Contender, seed: int) -> bytes:
    """The run's file. It depends on nothing but the arguments, apart from the time taken."""
    began, scorer = time.perf_counter(), arena.scorer
    tally = scorer.new_tally()
    trainee = _start(arena, contender, seed, tally)
    agent, counter = trainee.agent, trainee.counter
    goals = [-(-number * arena.steps // arena.checkpoints) for number in range(arena.checkpoints + 1)]
    rows, checkpoint = [_row(scorer, trainee, tally, 0)], 0
    while checkpoint < arena.checkpoints:
        checkpoint += 1
        agent.learn(max(0, goals[checkpoint] - counter.steps))
        # One long rollout may pass several checkpoints, which then have one row between them.
        while checkpoint < arena.checkpoints and goals[checkpoint + 1] <= counter.steps:
            checkpoint += 1
        rows.append(_row(scorer, trainee, tally, checkpoint))
    if isinstance(scorer, ModelScorer) and is_tabulable(scorer.blueprint, agent):
        policy = {"table": scorer.table(agent)}
    else:
        policy = agent.weights() if isinstance(contender.algorithm, str) else {}
    extras = run_extras(scorer, agent, trainee.discount)
    facts = {"columns": {name: [row[name] for row in rows] for name in rows[0]}, "discount": trainee.discount}
    return pack(
        facts | {"params": trainee.params, "seconds": time.perf_counter() - began}, policy=policy, extras=extras
    )


def _start(arena: Arena, contender: Contender, seed: int, tally: Ints | None) -> Trainee:
    # A user's agent may draw from the global generators. Threads would change the order of torch's sums.
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if contender.needs_torch:
        import torch  # noqa: F401
    if loaded := sys.modules.get("torch"):
        loaded.set_num_threads(1)
        loaded.manual_seed(seed)
    settings: dict[str, Any] = {"seed": seed, "discount": arena.discount, "total_steps": arena.steps, "tally": tally}
    return start_training(contender.algorithm, contender.params, arena.env, **settings)


def _row(scorer: Scorer, trainee: Trainee, tally: Ints | None, checkpoint: int) -> dict[str, Any]:
    progress = {"step": trainee.counter.steps, "checkpoint": checkpoint, "regret": scorer.regret(tally)}
    return progress | scorer.checkpoint(trainee.agent)
