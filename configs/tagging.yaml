# Part-of-speech tagging on sentences sampled from the built-in model of English. Nothing is downloaded.
# Values are per word, on 1,000 held-out sentences.
steps: 50_000
seeds: 3
checkpoints: 10
envs:
  - {id: mdpgym/Tagging-v0, name: accuracy}
  - {id: mdpgym/Tagging-v0, name: log-probability, kwargs: {reward: log_probability}}
# A tag matters for a word or two. Further rewards only add noise, so a low discount learns far sooner than 1.
agents:
  - {algo: q-learning, params: {discount: 0.3}}
  - {algo: maskable-ppo, params: {discount: 0.3}}
