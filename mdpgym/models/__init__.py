"""Validated, immutable models."""
