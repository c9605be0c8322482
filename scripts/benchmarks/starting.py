"""How long it takes before anything happens."""

import os
import subprocess
import sys
import tempfile

from harness import Comparison, best_time


def python(*arguments, **variables):
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=os.environ | variables)


def measure(quick):
    theirs = best_time(lambda: python("-c", "import gymnasium"), 2)[0]
    ours = best_time(lambda: python("-c", "import mdpgym"), 2)[0]
    yield Comparison("import mdpgym", ours, "import gymnasium", theirs, 1 / 1.5)
    yield Comparison("mdpgym --help", best_time(lambda: python("-m", "mdpgym", "--help"))[0], "limit", 0.5, 1)
    with tempfile.TemporaryDirectory() as cache:

        def solve():
            python("-m", "mdpgym", "solve", "mdpgym/Economy-v0", NUMBA_CACHE_DIR=cache)

        yield Comparison("first ever mdpgym solve, compiling", best_time(solve, 0, warm=True)[0], "limit", 10, 1)
        yield Comparison("later mdpgym solve", best_time(solve, 2)[0], "limit", 1.5, 1)
