# What memory is worth: the same agents, with windows of one, two and three observations.
# Every window is scored against the best return with any memory, so a short one shows a gap that no learner closes.
steps: 50_000
seeds: 3
checkpoints: 10
envs:
  - {id: mdpgym/DelayedParity-v0, name: parity, sweep: {history: [1, 2, 3]}}
  - {id: mdpgym/TMaze-v0, name: t-maze, kwargs: {size: 2}, sweep: {history: [1, 2, 3]}}
agents:
  - q-learning
  - ppo
