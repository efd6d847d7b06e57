"""A table's columns as numbers, and its rows in time."""
