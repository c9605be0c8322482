# Textbook problems, covering discounted, total and average reward, action masks and Gymnasium's time limits.
steps: 200_000
seeds: 5
checkpoints: 20
envs:
  - mdpgym/Forest-v0
  - mdpgym/Inventory-v0
  - mdpgym/AccessControl-v0
  - mdpgym/Grid4x3-v0
  - CliffWalking-v1
  - FrozenLake8x8-v1
  - Taxi-v4
agents:
  - q-learning
  - sarsa
  - expected-sarsa
  - double-q-learning
  - ucrl2
