"""Packages that only some features need."""

from importlib.util import find_spec


def require(package: str, purpose: str, install: str = "") -> None:
    if find_spec(package) is None:
        raise ModuleNotFoundError(f"{purpose} needs {package}: pip install {install or package}")
