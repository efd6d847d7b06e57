"""Which text is a label, which stands for no value, and when a column of both holds labels."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from fewfit.arrays import Floats, Ints

# Missing in any column of a text file.
MISSING = frozenset(
    ["", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "NaT"]
) | {f"#{error}" for error in ["N/A", "DIV/0!", "VALUE!", "REF!", "NUM!", "NAME?", "NULL!"]}
_MISSING_VALUE = {mark.lower() for mark in MISSING} | {"-", "--", "–", "—", ".", "n.a.", "-nan"}

# Numbers beside a recurring word are levels (2, 4, more) if there are no more than this.
MOST_LEVELS = 12
# So many different words among numbers are no slips: the column holds serial numbers or the like.
_LEAST_CODES = 30
_PROBE = 10_000
_CODE = re.compile(r"[^\W\d]|\d+_")


def means_no_value(text: str) -> bool:
    """Among numbers or dates. Among words, such as - and None are labels."""
    return text == "None" or text.lower() in _MISSING_VALUE


def likeness(label: str) -> str:
    """The same for Open, OPEN and open., but not for short labels such as CO and Co."""
    word = unicodedata.normalize("NFKC", label).removesuffix(".")
    return word.casefold() if len(word) > 2 else label


def holds_labels(words: Sequence[str], word_rows: Ints, numbers: Floats, number_rows: int) -> bool:
    """The one rule, for files and frames, by a column's different words and different numbers.

    Otherwise it holds quantities, and a word is a slip for the user to correct.
    """
    if not len(words) or not len(numbers):
        return len(words) > 0
    share = word_rows.sum() / (word_rows.sum() + number_rows)
    if share > 0.5 and len(numbers) <= max(MOST_LEVELS, len(words) - 1):
        return True
    recurring = share >= 0.05 and word_rows.min() > 2
    common = share >= 0.2 and word_rows.sum() >= 5 and len(words) + len(numbers) <= 8
    whole = all(map(float.is_integer, numbers[: MOST_LEVELS + 1].tolist()))
    if common or (recurring and whole and len(numbers) <= MOST_LEVELS):
        return True
    return share >= 0.1 and sum(map(bool, map(_CODE.match, words))) >= _LEAST_CODES


def lose_by_numbers(texts: Iterable[Any], numbers: Floats) -> bool:
    """Whether different texts, stored as text, are codes that numbers would change: 007, 1.10."""
    texts = [t for t in compress(texts, ~np.isnan(numbers[:_PROBE])) if isinstance(t, str)]
    if any(re.fullmatch(r"0\d+", text) for text in texts):
        return True
    fractions = {text for text in texts if re.fullmatch(r"\d+\.\d*[1-9]", text)}
    return len(texts) <= _LEAST_CODES and any(
        text.endswith("0") and text[:-1] in fractions for text in texts
    )
