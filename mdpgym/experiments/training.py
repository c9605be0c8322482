"""One run, as a worker does it: train an agent, and score it at each checkpoint."""

import bisect
import importlib.metadata
import math
import pickle
import random
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from mdpgym.agents.metering import Meter, metered_env
from mdpgym.agents.registry import Trainee, start_training
from mdpgym.errors import InputError, MissingExtraError
from mdpgym.experiments.extras import run_extras
from mdpgym.experiments.files import pack
from mdpgym.experiments.plan import Arena, Contender
from mdpgym.scoring.model_scorer import ModelScorer
from mdpgym.scoring.tables import is_tabulable

# Networks draw from generators that are global to the process, and a cluster's worker may have several threads.
_ONE_AT_A_TIME = threading.Lock()
_UNCOUNTED = "The agent did not step the environment that it was given, so its steps are those that it was allowed."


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
    _start(arena, contender, seed, Meter())


def train(arena: Arena, contender: Contender, seed: int) -> bytes:
    """The run's file. It depends on nothing but the arguments, apart from the time taken."""
    began, scorer = time.perf_counter(), arena.scorer
    meter = Meter(scorer.new_tally())
    agent, discount, params = _start(arena, contender, seed, meter)
    rows = list(_learning_curve(arena, agent, meter))
    if isinstance(scorer, ModelScorer) and is_tabulable(scorer.blueprint, agent):
        policy = {"table": scorer.table(agent)}
    else:
        policy = agent.weights() if isinstance(contender.algorithm, str) else {}
    extras = run_extras(scorer, agent, discount)
    facts = {"columns": {name: [row[name] for row in rows] for name in rows[0]}, "discount": discount, "params": params}
    return pack(facts | {"seconds": time.perf_counter() - began}, policy=policy, extras=extras)


def _start(arena: Arena, contender: Contender, seed: int, meter: Meter) -> Trainee:
    # A user's agent may draw from the global generators. Threads would change the order of torch's sums.
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := importlib.import_module("torch") if contender.needs_torch else sys.modules.get("torch"):
        torch.set_num_threads(1)
        torch.manual_seed(seed)
    env = metered_env(arena.env, meter, seed)
    return start_training(
        contender.algorithm, contender.params, env, seed=seed, discount=arena.discount, total_steps=arena.steps
    )


def _learning_curve(arena: Arena, agent: Any, meter: Meter) -> Iterator[dict[str, Any]]:
    scorer, last = arena.scorer, min(arena.checkpoints, arena.steps)
    goals = [-(-number * arena.steps // last) for number in range(last + 1)]
    checkpoint = 0
    while True:
        step = meter.steps or goals[checkpoint]
        row = {"step": step, "checkpoint": checkpoint, "regret": scorer.regret(meter.tally), **scorer.checkpoint(agent)}
        yield row if step == meter.steps else row | {"regret": math.nan, "note": row["note"] or _UNCOUNTED}
        if checkpoint == last:
            return
        agent.learn(max(0, goals[checkpoint + 1] - step))
        # One long rollout may pass several checkpoints, which then have one row between them.
        checkpoint = max(checkpoint + 1, bisect.bisect_right(goals, meter.steps) - 1)
