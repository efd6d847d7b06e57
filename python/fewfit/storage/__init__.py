"""Model files."""

from fewfit.storage.model_file import load, save

__all__ = ["load", "save"]
