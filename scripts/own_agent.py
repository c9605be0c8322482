"""Your own agent beside the built-in ones: Q-learning with a bonus for actions that it has seldom tried.

Run this file, or from its folder: mdpgym compare mdpgym/RiverSwim-v0 --agents own_agent:CuriousAgent,q-learning
"""

import gymnasium
import numpy as np

import mdpgym


class CuriousAgent:
    def __init__(self, env: gymnasium.Env, *, seed: int, discount: float, bonus: float = 20.0) -> None:
        self.env, self.discount, self.bonus = env, discount, bonus
        self.q = np.zeros((env.observation_space.n, env.action_space.n))
        self.visits = np.zeros_like(self.q)
        self.state, _ = env.reset(seed=seed)

    def learn(self, steps: int) -> None:
        """Go on for this many more steps."""
        for _ in range(steps):
            state = self.state
            action = int(self._hopeful(state).argmax())
            self.state, reward, terminated, truncated, _ = self.env.step(action)
            target = reward + (0.0 if terminated else self.discount * self.q[self.state].max())
            self.visits[state, action] += 1
            self.q[state, action] += (target - self.q[state, action]) / self.visits[state, action] ** 0.6
            if terminated or truncated:
                self.state, _ = self.env.reset()

    def policy(self, observations: np.ndarray, *, greedy: bool) -> np.ndarray:
        """One row of action probabilities for each observation: the best guess, or what training would play."""
        preference = self.q[observations] if greedy else self._hopeful(observations)
        return np.eye(self.q.shape[1])[preference.argmax(axis=1)]

    def _hopeful(self, states: np.ndarray | int) -> np.ndarray:
        return self.q[states] + self.bonus / np.sqrt(1 + self.visits[states])


if __name__ == "__main__":
    config = {
        "steps": 20_000,
        "seeds": 5,
        "envs": ["mdpgym/RiverSwim-v0"],
        "agents": [{"algo": CuriousAgent, "sweep": {"bonus": [0, 20]}}, "q-learning", "psrl"],
    }
    results = mdpgym.run_experiment(config).table
    print(results.groupby(["agent", "seed"]).last().groupby("agent")[["gap", "regret"]].median())
