"""Differential equations from measured runs."""
