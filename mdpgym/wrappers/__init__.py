"""Wrappers that carry their own exact model."""
