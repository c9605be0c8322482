"""Models in, results with guarantees out."""
