"""PyPARC on each problem in an .npz file. Runs in its own environment."""

import json
import sys
import time
import warnings

import numpy as np
from pyparc.parc import PARC


def main(path, modes):
    warnings.simplefilter("ignore")
    data = np.load(path)
    seconds, predictions = [], []
    for X, y, X_test in zip(data["X"], data["y"], data["X_test"], strict=True):
        np.random.seed(0)  # noqa: NPY002 (PyPARC draws from the global generator)
        model = PARC(K=int(modes), verbose=0)
        start = time.perf_counter()
        model.fit(X, y)
        seconds.append(time.perf_counter() - start)
        predictions.append(np.ravel(model.predict(X_test)[0]).tolist())
    print(json.dumps({"seconds": seconds, "predictions": predictions}))


if __name__ == "__main__":
    main(*sys.argv[1:])
