# Tabular and deep agents on the economy, whose actions are close in value and whose returns are noisy.
steps: 50_000
seeds: 5
checkpoints: 20
envs:
  - mdpgym/Economy-v0
agents:
  - q-learning
  # A rate that never falls leaves noise in Q, which is enough to confuse the actions.
  - {algo: q-learning, name: constant-rate, sweep: {learning_rate: [0.01, 0.3]}}
  - sarsa
  - psrl
  - a2c
  - ppo
  - dqn
