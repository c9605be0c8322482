"""Learners: tabular, Stable-Baselines3 and the user's own."""
