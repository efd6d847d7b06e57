"""sysidentpy's polynomial NARX on the records in an .npz file. Runs in its own environment."""

import itertools
import json
import sys
import time
import warnings

import numpy as np
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS
from sysidentpy.parameter_estimation import LeastSquares

LAGS, DEGREES, TERMS = (2, 3, 5, 8), (2, 3), (8, 15, 30)
# The choice among these is made on this many rows, which keeps it to a minute.
CHOICE_ROWS = 15_000


def fit(u, y, lags, degree, terms):
    model = FROLS(
        ylag=lags,
        xlag=lags + 1,
        order_selection=False,
        n_terms=terms,
        estimator=LeastSquares(),
        basis_function=Polynomial(degree=degree),
    )
    return model.fit(X=advanced(u), y=y[:, None])


def advanced(u):
    """sysidentpy's input lags start at 1. Shifting the input lets it see the present one too."""
    return np.append(u[1:], u[-1])[:, None]


def free_run_error(model, u, y, given):
    start = given - model.max_lag
    run = model.predict(X=advanced(u)[start:], y=y[start:given, None])
    error = np.sqrt(np.mean((run[model.max_lag :, 0] - y[given:]) ** 2))
    return float(error) if np.isfinite(error) else np.inf


def choose(u, y):
    u, y = u[-CHOICE_ROWS:], y[-CHOICE_ROWS:]
    cut = 3 * len(y) // 4
    errors = {
        choice: free_run_error(fit(u[:cut], y[:cut], *choice), u[cut:], y[cut:], 20)
        for choice in itertools.product(LAGS, DEGREES, TERMS)
        if choice[2] < 20 or choice[:2] != (2, 2)
    }
    return min(errors, key=errors.get)


def main(path):
    warnings.simplefilter("ignore")
    data = dict(np.load(path))
    start = time.perf_counter()
    model = fit(data["u"], data["y"], *choose(data["u"], data["y"]))
    fitting, runs = time.perf_counter() - start, []
    for _ in range(3):
        start = time.perf_counter()
        error = free_run_error(model, data["u_test"], data["y_test"], int(data["given"]))
        runs.append(time.perf_counter() - start)
    print(json.dumps({"rmse": error, "fit": fitting, "simulate": min(runs)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
