"""A file of version 2 records in its program what its estimator computed when it was saved."""

import json

import numpy as np
import pytest

import fewfit
from fewfit.formula.evaluation import Evaluator
from fewfit.storage import document
from fewfit.storage.portable import program_in
from helpers import FIXTURES

FILES = {path: json.loads(path.read_bytes()) for path in sorted(FIXTURES.rglob("*.json"))}
WITH_PROGRAM = [path for path, fields in FILES.items() if fields.get("program")]


def run(program, codes):
    """Each output on each row in turn."""
    updates = dict(program.updates)
    bodies = [output.body for output in program.outputs]
    bodies += [updates.get(state, state) for state in program.states]
    evaluator = Evaluator(bodies, codes.shape[1], program.states)
    states, results = [state.initial for state in program.states], []
    for row in codes:
        outputs, states = np.split(
            evaluator.values(np.r_[row, states][None])[0], [len(program.keys)]
        )
        results.append(outputs)
    return results


@pytest.mark.parametrize("path", WITH_PROGRAM, ids=lambda path: path.stem)
def test_the_estimator_still_computes_that(path):
    then, now = program_in(document.read(path)), fewfit.load(path).to_program()
    random = np.random.default_rng(0)
    codes = random.uniform(0.5, 2, (30, 1 + max((i.position for i in then.inputs), default=0)))
    for source in then.inputs:
        if source.column.categories:
            codes[:, source.position] = random.integers(len(source.column.categories), size=30)
    expected = run(then, codes)
    assert np.isfinite(expected).all() and list(then.keys.values()) == list(now.keys.values())
    np.testing.assert_allclose(run(now, codes), expected, rtol=1e-9, atol=1e-12)


def test_every_kind_of_model_has_a_file():
    public = (getattr(fewfit, name) for name in fewfit.__all__)
    kinds = {kind.__name__ for kind in public if hasattr(kind, "_model_type")}
    assert kinds == {fields["kind"] for fields in FILES.values()}
