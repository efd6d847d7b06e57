"""Scores on rows that a model did not see, beside those of standard models."""
