"""Brings the document of an older model file up to the present version.

A field that is new since then needs nothing here, as long as its default means the old behaviour.
"""

from typing import Any

# What version 1 wrote as lists: by the key of their owner and their own, the fields in order.
_POSITIONS: dict[str, dict[str, tuple[str, ...]]] = {
    "network": {
        "inputs": ("regressor", "centre", "spread", "compressed", "low", "high", "weight", "trend"),
        "nodes": ("p", "q", "coefficients", "smooth", "low", "high", "weight"),
    },
    "structure": {"terms": ("signal", "lag", "change")},
}


def from_version_1(part: Any, key: str = "") -> Any:
    """The same entries with named fields. They gain no program, so only `load` can apply them."""
    if isinstance(part, list):
        return [from_version_1(item) for item in part]
    if not isinstance(part, dict):
        return part
    if key == "model" and "baseline" in part and "remainder" in part:
        part = _forecast_model(part)
    named = {
        name: [dict(zip(fields, row, strict=True)) for row in part[name]]
        for name, fields in _POSITIONS.get(key, {}).items()
    }
    return {name: from_version_1(item, name) for name, item in (part | named).items()}


def _forecast_model(model: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had one season, and always a regressor for the remainder."""
    baseline, errors = model["baseline"], model["remainder"]["errors"]
    rates = baseline["smoothing"]
    season = {"gamma": rates["gamma"], "values": baseline["season"]}
    smoothing = baseline | {
        "power": rates["power"],
        "alpha": rates["alpha"],
        "seasons": [season] if rates["period"] > 1 else [],
        "errors": errors,
    }
    return model | {"smoothing": smoothing}
