"""`solve(tol=1e-6)` with its defaults, beside the quickest method of any peer that gives the same answer."""

import math
import multiprocessing
import sys

import numpy as np
import workloads
from harness import Comparison, best_time
from peer_solvers import PEERS, TOL

import mdpgym

_LONGEST = 30.0  # seconds for one call of a peer


def time_within(work, seconds):
    """`best_time` in a child process, which is killed if one call takes longer than `seconds`."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def child():
        sender.send(work())
        sender.send(best_time(work, 0.5, warm=True)[0])

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    sender.close()
    try:
        values = receiver.recv() if receiver.poll(seconds) else None
        return (math.inf, None) if values is None else (receiver.recv(), values)
    finally:
        process.kill()
        process.join()


def compare(name, build, objective, peers=PEERS):
    transitions, rewards = build()
    transitions = transitions.tocsr()
    mdp = mdpgym.MDP(transitions, rewards, may_stop=True, **objective)
    ours, solution = best_time(lambda: mdpgym.solve(mdp, tol=TOL))
    finite = np.isfinite(solution.values)
    theirs, peer = _LONGEST, f"none within {_LONGEST:.0f} s"
    for methods in peers:
        for label, work in methods(transitions, rewards, **objective):
            seconds, values = time_within(work, 1.5 * theirs + 0.5)
            if values is None:
                continue
            difference = np.abs(values[finite] - solution.values[finite]).max()
            if not (difference <= 2 * TOL and np.array_equal(values[~finite], solution.values[~finite])):
                print(f"{name}: {label} is left out, as it differs by {difference:.2g}", file=sys.stderr)
            elif seconds < theirs:
                theirs, peer = seconds, label
    return Comparison(f"solve {name}", ours, peer, theirs, target=2)


def measure(quick):
    standard = [compare(name, *workload) for name, workload in workloads.STANDARD.items()]
    yield from standard
    ours, theirs = (np.exp(np.mean([np.log(getattr(row, side)) for row in standard])) for side in ("ours", "theirs"))
    yield Comparison("geometric mean of those six", ours, "", theirs, target=3)
    for name, workload in (workloads.UNDISCOUNTED | ({} if quick else workloads.SHUFFLED)).items():
        yield compare(name, *workload)
