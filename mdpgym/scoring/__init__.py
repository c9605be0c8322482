"""Any environment and any agent in, an exact value out."""
