# How far are three well-known agents from optimal? Run: mdpgym run configs/quickstart.yaml
steps: 50_000
seeds: 3
checkpoints: 20
envs:
  - mdpgym/Economy-v0
  - FrozenLake-v1
agents:
  - q-learning
  - ppo
  - dqn
