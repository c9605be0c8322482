# Part-of-speech tagging on sentences sampled from the built-in model of English. Nothing is downloaded.
# Values are per word, on 1,000 held-out sentences.
steps: 50_000
seeds: 3
checkpoints: 10
envs:
  - {id: mdpgym/Tagging-v0, name: accuracy}
  - {id: mdpgym/Tagging-v0, name: log-probability, kwargs: {reward: log_probability}}
agents:
  - q-learning
  - maskable-ppo
