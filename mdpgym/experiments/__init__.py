"""Configured comparisons of agents with the optimum."""
