steps: 10000
seeds: 2
checkpoints: 2
tensorboard: false
envs:
- {id: mdpgym/Economy-v0}
agents:
- {algo: q-learning}
