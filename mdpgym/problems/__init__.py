"""The catalogue: parameters in, a model out."""
