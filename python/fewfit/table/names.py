"""Finding a column by the name that a user typed or a model holds."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from fewfit.text import listed


class Names:
    """An exact name wins. Otherwise letter case, spaces and underscores do not matter."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)
        self._alike = defaultdict(list)
        for name in self._names:
            self._alike[_folded(name)].append(name)

    def get(self, wanted: str) -> str | None:
        if wanted in self._names:
            return wanted
        found = self._alike.get(_folded(wanted), [])
        if len(found) > 1:
            raise ValueError(f"{wanted!r} could be any of the columns {listed(map(repr, found))}.")
        return found[0] if found else None

    def find(self, wanted: str) -> str:
        found = self.get(wanted)
        if found is not None:
            return found
        close = difflib.get_close_matches(_folded(wanted), self._alike, n=1)
        hint = (
            f"Did you mean {self._alike[close[0]][0]!r}?"
            if close
            else f"The columns are {listed(map(repr, self._names), most=20)}."
        )
        raise ValueError(f"There is no column {wanted!r}. {hint}")

    def find_all(self, wanted: str | Iterable[str] | None) -> list[str]:
        """Each item is one name, or several with commas between them."""
        found = []
        for item in [wanted] if isinstance(wanted, str) else wanted or ():
            parts = [item] if self.get(item) is not None else str(item).split(",")
            found += [self.find(part) for part in parts]
        return list(dict.fromkeys(found))


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", str(name))).strip().casefold()
