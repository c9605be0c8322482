"""Agents as users write them, well and badly."""

import os
import signal
import time
from pathlib import Path

import numpy as np

import mdpgym


class Fixed:
    """Plays one action, in whole batches of steps."""

    def __init__(self, env, *, seed, discount, action=0, batch=1):
        self.env, self.action, self.batch = env, action, batch
        env.reset(seed=seed)

    def learn(self, steps):
        for _ in range(-(-steps // self.batch) * self.batch):
            if any(self.env.step(self.action)[2:4]):
                self.env.reset()

    def policy(self, observations, *, greedy):
        return np.eye(self.env.action_space.n)[np.full(len(observations), self.action)]


class Idle(Fixed):
    def learn(self, steps):
        pass


class Careless(Fixed):
    """Seeds nothing, and draws from every generator within reach."""

    def __init__(self, env, *, seed, discount):
        self.env, self.action = env, 0
        env.reset()

    def learn(self, steps):
        for _ in range(steps):
            self.action = self.env.action_space.sample() if np.random.rand() < 0.5 else 0  # noqa: NPY002
            if any(self.env.step(self.action)[2:4]):
                self.env.reset()


class Derived(mdpgym.QLearning):
    pass


class Troubled(Fixed):
    """With seed 1 it goes wrong in the way named, unless the file `cure` exists."""

    def __init__(self, env, *, seed, discount, trouble, cure=""):
        super().__init__(env, seed=seed, discount=discount)
        self.trouble = trouble if seed == 1 and not Path(cure).is_file() else None

    def learn(self, steps):
        if self.trouble == "raises":
            raise RuntimeError("no\nluck")
        if self.trouble == "exits":
            raise SystemExit(0)
        if self.trouble == "dies":
            os.kill(os.getpid(), signal.SIGKILL)
        super().learn(steps)

    def policy(self, observations, *, greedy):
        return super().policy(observations, greedy=greedy) * (np.nan if self.trouble == "diverges" else 1)


class Waiting(Careless):
    """With seed 2 it leaves its process id in the folder `gate`, and waits until that holds a file "open"."""

    def __init__(self, env, *, seed, discount, gate):
        super().__init__(env, seed=seed, discount=discount)
        if seed == 2 and not Path(gate, "open").exists():
            Path(gate, f"{os.getpid()}.pid").touch()
            deadline = time.monotonic() + 120
            while not Path(gate, "open").exists() and time.monotonic() < deadline:
                time.sleep(0.05)
