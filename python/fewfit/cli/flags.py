"""The library's messages name arguments, as `decimal=","`. A command shows its own options."""

import re
from collections.abc import Iterable

_ARGUMENT = re.compile(r"`(\w+)=([^`\n]*)`")
# Arguments whose option has another name.
_OPTIONS = {
    "coverage": "interval",
    "groups": "group",
    "max_features": "max_variables",
    "n_clusters": "clusters",
    "n_jobs": "jobs",
    "n_modes": "modes",
    "random_state": "seed",
    "required_columns": "require",
    "sample_weight": "weights",
}
_offered: set[str] = set()


def offer(flags: Iterable[str]) -> None:
    """Names the options of the command that is running."""
    _offered.clear()
    _offered.update(flags)


def with_flags(text: str) -> str:
    """An argument for which the command has no option stays as it is."""
    return _ARGUMENT.sub(_flag, text)


def _flag(argument: re.Match[str]) -> str:
    name, value = argument.groups()
    for option in (name, _OPTIONS.get(name, name)):
        flag = f"--{'no-' if value == 'False' else ''}{option.replace('_', '-')}"
        if flag in _offered:
            return flag if value in ("", "True", "False") else f"{flag} " + value.strip("'\"")
    return argument[0]
