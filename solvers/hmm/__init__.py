"""Inference in hidden Markov models, from log-likelihoods."""
