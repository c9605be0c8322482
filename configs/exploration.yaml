# Dithering needs about 2**size episodes to reach deep sea's treasure. Agents that plan to explore need far fewer.
steps: 50_000
seeds: 5
checkpoints: 20
envs:
  - {id: mdpgym/DeepSea-v0, sweep: {size: [4, 8, 12, 16, 20]}}
  - {id: mdpgym/RiverSwim-v0, sweep: {size: [6, 12]}}
agents:
  - q-learning
  - {algo: q-learning, name: optimistic-q-learning, params: {initial_value: 1, epsilon: 0, exploration_fraction: 0}}
  - psrl
  - ucrl2
