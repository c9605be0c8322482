"""Times mdpgym beside its peers, and prints a Markdown table. Needs `pip install ".[bench]"` and an idle machine.

python scripts/benchmarks/run.py [--quick] [GROUP ...]
"""

import argparse
import importlib
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

GROUPS = ("solving", "stepping", "training", "chains", "tagging", "starting", "scaling")


def duration(seconds):
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def print_group(group, quick):
    for row in importlib.import_module(group).measure(quick):
        target = "" if row.target is None else f"{row.target:.3g}x" + (" (missed)" if row.ratio < row.target else "")
        ratio = f"{row.ratio:.0f}x" if row.ratio >= 20 else f"{row.ratio:.1f}x"
        cells = (row.work, duration(row.ours), row.peer, duration(row.theirs), ratio, target)
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--quick", action="store_true", help="leave out the longest comparisons")
    options = parser.parse_args()
    print("| work | mdpgym | beside | time | ratio | target |\n| --- | --- | --- | --- | --- | --- |", flush=True)
    for group in options.groups or GROUPS:
        # A process for each group, so that no peer's threads or memory outlive it.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(print_group, group, options.quick).result()
