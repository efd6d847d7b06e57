"""Model files."""

from fewfit.storage.model_file import load, save
from fewfit.storage.saved import SavedModel

__all__ = ["SavedModel", "load", "save"]
