# PPO learns to tag a treebank, and is scored on sentences that it never played.
# Get UD English EWT from github.com/UniversalDependencies/UD_English-EWT, or any other treebank, and give
# its files below. A relative path starts from this file's folder.
steps: 500_000
seeds: 2
checkpoints: 10
envs:
  - id: mdpgym/Tagging-v0
    name: treebank
    kwargs:
      corpus: ud/en_ewt-ud-train.conllu
      held_out: ud/en_ewt-ud-dev.conllu
      tags: upos
      encoding: features
agents:
  - algo: ppo
    params: {n_envs: 16, n_steps: 128, learning_rate: 1e-3}
