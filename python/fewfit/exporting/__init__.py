"""Formulas and source code from fitted models."""
