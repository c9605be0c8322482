import subprocess
import sys

import pytest

PROGRAM = """
import resource, gymnasium, numpy, mdpgym
envs = gymnasium.make_vec({name!r}, num_envs=1024, size={size})
mdp = mdpgym.model_of(envs)
solution = mdpgym.solve(mdp)
states, _ = envs.reset(seed=0)
for _ in range(200):
    states = envs.step(solution.policy[states])[0]
assert mdp.n_states >= 10**6 and len(set(states)) > 1
assert solution.error_bound <= 1e-9 * abs(solution.values).max()
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read in Linux's units")
@pytest.mark.parametrize(("name", "size"), [("mdpgym/Garnet-v0", 10**6), ("mdpgym/Maze-v0", 708)])
def test_built_solved_and_stepped_within_four_gigabytes(name, size):
    command = [sys.executable, "-c", PROGRAM.format(name=name, size=size)]
    kilobytes = int(subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=280).stdout)
    assert 1024 * kilobytes < 4e9
