"""Tables for the tests of equations."""

import numpy as np
import pandas as pd
import sympy as sp


def table(rows=300, seed=0, **ranges):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: rng.uniform(*ends, rows) for name, ends in ranges.items()})


def noisy(y, share=0.01, relative=False, seed=1):
    size = y if relative else np.sqrt(np.mean(y**2))
    return (y + share * size * np.random.default_rng(seed).normal(size=len(y))).rename("y")


def shape_of(expr):
    """The expression with every fitted number replaced by 2.5, or its negative."""
    return expr.xreplace({n: sp.sign(n) * sp.Float(2.5) for n in expr.atoms(sp.Float)})
