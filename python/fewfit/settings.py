"""Checks of settings: each takes effect or is refused by name."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

_LARGEST_COUNT = 2**31 - 1


def check_choice(name: str, value: Any, choices: Collection[Any]) -> Any:
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_count(name: str, value: Any, minimum: int = 1, maximum: int = _LARGEST_COUNT) -> int:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or not minimum <= value <= maximum:
        too_large = whole and value > maximum
        bound = f"at most {maximum}" if too_large else f"at least {minimum}"
        raise ValueError(f"{name} must be a whole number of {bound}; got {value!r}.")
    return int(value)


def is_auto(name: str, value: Any) -> bool:
    """Whether a setting that otherwise holds no text is "auto"."""
    if isinstance(value, str) and value != "auto":
        raise ValueError(f'The only text that {name} takes is "auto"; got {value!r}.')
    return isinstance(value, str)


def count_or_auto(name: str, value: Any, maximum: int = _LARGEST_COUNT) -> int:
    """0 stands for "auto", as it does in the core."""
    return 0 if is_auto(name, value) else check_count(name, value, maximum=maximum)


def check_number(name: str, value: Any, minimum: float = 0, maximum: float = math.inf) -> float:
    real = isinstance(value, Real) and not isinstance(value, bool)
    if not real or not math.isfinite(value) or not minimum <= value <= maximum:
        raise ValueError(f"{name} must be a number from {minimum} to {maximum}; got {value!r}.")
    return float(value)


def seed_from(random_state: Any) -> int:
    """The core's seed. An integer is passed as it is, so that C++ callers get the same model."""
    if isinstance(random_state, Integral):
        return check_count("random_state", random_state, 0, 2**32 - 1)
    from sklearn.utils import check_random_state

    return int(check_random_state(random_state).randint(2**31))
