"""Beliefs, and bounds on the best return where the state is hidden."""
