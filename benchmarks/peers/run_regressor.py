"""Fits one peer with its defaults to a saved split, and prints its RMSE and time as JSON."""

import json
import sys
import time

import numpy as np
import pandas as pd

package, path, threads = sys.argv[1], sys.argv[2], int(sys.argv[3])
if package == "catboost":
    from catboost import CatBoostRegressor

    model = CatBoostRegressor(verbose=0, thread_count=threads, allow_writing_files=False)
elif package == "interpret-core":
    from interpret.glassbox import ExplainableBoostingRegressor

    model = ExplainableBoostingRegressor(n_jobs=threads)
else:
    from cubist import Cubist

    model = Cubist(random_state=0)

split = np.load(path)
X, X_test = (pd.DataFrame(split[name]).add_prefix("x") for name in ("X", "X_test"))
start = time.perf_counter()
model.fit(X, split["y"])
seconds = time.perf_counter() - start
rmse = float(np.sqrt(np.mean((model.predict(X_test) - split["y_test"]) ** 2)))
print(json.dumps({"rmse": rmse, "seconds": seconds}))
