"""Why this prediction? Shapley's shares of the way from a typical row to the given one."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from fewfit.arrays import Flags, Floats
from fewfit.prediction.profile import Profile
from fewfit.table.schema import Schema
from fewfit.text import listed

# From encoded rows to rows × outputs: a prediction for each target, or each class's log-odds.
Evaluate = Callable[[Floats], Floats]

# The evaluations for each row. With more variables than this covers, orders are sampled.
_MOST_MIXTURES = 256
_CELLS_AT_ONCE = 2**21
# Beyond these log-odds, probabilities are 0 or 1 and no longer tell them apart.
_SUREST = 30.0


def log_odds(probabilities: Floats) -> Floats:
    """Of each class against the rest, which are summed so that a small share keeps its digits."""
    rest = probabilities @ (1 - np.eye(probabilities.shape[1]))
    return np.log(probabilities.clip(1e-300)) - np.log(rest.clip(1e-300))


def contributions(
    evaluate: Evaluate,
    schema: Schema,
    profile: Profile,
    codes: Floats,
    outputs: Sequence[Any],
    *,
    classes: bool = False,
    output: Any = None,
) -> pd.DataFrame:
    """A `base` column and one for each variable used, whose rows sum to the `output` named.

    By default that is the second of two classes, or each row's likeliest of more. Several targets
    get a level of columns each.
    """
    names = list(outputs)
    if output is not None and output not in names:
        raise ValueError(f"output must be one of {listed(map(repr, names))}; got {output!r}.")
    if output is None and not classes and len(names) > 1:
        parts = [contributions(evaluate, schema, profile, codes, names, output=n) for n in names]
        return pd.concat(parts, axis=1, keys=names)
    if output is None and len(names) > 2:
        explained = evaluate(codes).argmax(axis=1)
    else:
        explained = np.full(len(codes), names.index(names[-1] if output is None else output))

    typical = profile.typical_row()
    columns = list(typical)
    mixtures, shares = _mixtures(len(columns))
    replaced = np.zeros((len(mixtures), codes.shape[1]), dtype=bool)
    replaced[:, columns] = ~mixtures
    usual = np.zeros(codes.shape[1])
    usual[columns] = list(typical.values())
    result = np.empty((len(codes), 1 + len(columns)))
    step = max(1, _CELLS_AT_ONCE // replaced.size)
    for start in range(0, len(codes), step):
        rows = slice(start, start + step)
        mixed = np.where(replaced, usual, codes[rows, None])
        values = evaluate(mixed.reshape(-1, codes.shape[1])).reshape(*mixed.shape[:2], -1)
        own = values[np.arange(len(values)), :, explained[rows]]
        own = own.clip(-_SUREST, _SUREST) if classes else own
        result[rows, 0], result[rows, 1:] = own[:, 0], (own - own[:, :1]) @ shares
    variables = [schema.columns[j].name for j in columns]
    base = next(name for n in itertools.count() if (name := "base" + "_" * n) not in variables)
    return pd.DataFrame(result, columns=[base, *variables])


@lru_cache(maxsize=8)
def _mixtures(count: int) -> tuple[Flags, Floats]:
    """Sets of variables that take the row's own value, the empty one first, and their weights.

    Sampled orders come with their reverses, which is exact where variables interact only in pairs.
    """
    shares: defaultdict[frozenset[int], Floats] = defaultdict(lambda: np.zeros(count))
    shares[frozenset()] = np.zeros(count)

    def join(others: Sequence[int], variable: int, weight: float) -> None:
        shares[frozenset(others)][variable] -= weight
        shares[frozenset([*others, variable])][variable] += weight

    if 2**count <= _MOST_MIXTURES:
        for size in range(count):
            for others in itertools.combinations(range(count), size):
                for variable in set(range(count)).difference(others):
                    join(others, variable, 1 / (count * math.comb(count - 1, size)))
    else:
        random, pairs = np.random.default_rng(0), max(1, _MOST_MIXTURES // count // 2)
        for _ in range(pairs):
            drawn = random.permutation(count).tolist()
            for order, place in itertools.product((drawn, drawn[::-1]), range(count)):
                join(order[:place], order[place], 1 / (2 * pairs))
    members = np.array([np.isin(range(count), list(members)) for members in shares], dtype=bool)
    return members, np.array(list(shares.values()))
