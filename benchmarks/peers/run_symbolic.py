"""Runs a symbolic regressor on each pickled (X, y, seconds, length), and prints its formulas."""

import json
import pickle
import sys
import time
from pathlib import Path


def operon(X, y, seconds, length):
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,constant,variable,square,sqrt,exp,log,sin,cos,tanh",
        objectives=["r2", "length"],
        optimizer_iterations=5,
        population_size=500,
        generations=10**6,
        max_evaluations=10**10,
        max_length=length,
        max_time=seconds,
        uncertainty=[0.01 * float((y**2).mean() ** 0.5)],
        random_state=0,
    ).fit(X, y)
    names = [f"x{j}" for j in range(X.shape[1])]
    trees = [model.model_, *(entry["tree"] for entry in model.pareto_front_)]
    return [model.get_model_string(tree, 30, names) for tree in trees]


def rils_rols(X, y, seconds, length):
    from rils_rols.rils_rols import RILSROLSRegressor

    model = RILSROLSRegressor(
        max_fit_calls=10**9, max_time=seconds, max_complexity=length, random_state=1
    )
    model.fit(X, y)
    return [str(model.model_string())]


results = []
for task in pickle.loads(Path(sys.argv[2]).read_bytes()):
    start = time.perf_counter()
    formulas = {"operon": operon, "rils-rols": rils_rols}[sys.argv[1]](*task)
    results.append({"formulas": formulas, "seconds": time.perf_counter() - start})
print("\n" + json.dumps(results))
