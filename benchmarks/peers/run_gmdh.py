"""Fits PyPI's gmdh on a saved split, and prints its time and its error on the later rows."""

import json
import sys
import time

import numpy as np

import gmdh

path, method, beam, test_size, threads = sys.argv[1:]
data = np.load(path)
start = time.perf_counter()
model = getattr(gmdh, method)().fit(
    data["X"], data["y"], k_best=int(beam), test_size=float(test_size), n_jobs=int(threads)
)
seconds = time.perf_counter() - start
with np.errstate(all="ignore"):
    error = np.sqrt(np.mean((model.predict(data["X_test"]) - data["y_test"]) ** 2))
print(json.dumps({"seconds": seconds, "rmse": float(np.nan_to_num(error, nan=np.inf))}))
