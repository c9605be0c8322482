"""Compiled tabular learners. They meet a model only through the sampler."""
