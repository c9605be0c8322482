"""Files, corpora and foreign environments, read into models."""
