"""Files saved by release 0.1.0 open, and predict as they did then."""

import json
from pathlib import Path

import numpy as np
import pytest

import fewfit
from helpers import FIXTURES
from version_1 import answers

RECORDED = json.loads(Path(__file__).with_name("version_1_answers.json").read_bytes())


def assert_as_recorded(model, path, recorded):
    found = answers(model, path)
    assert found.keys() == recorded.keys()
    for name, expected in recorded.items():
        if np.asarray(expected).dtype.kind == "f":
            np.testing.assert_allclose(found[name], expected, 1e-9, 1e-12, err_msg=name)
        else:
            assert found[name] == expected, name


@pytest.mark.parametrize("name", RECORDED)
def test_it_predicts_as_it_did_and_again_once_saved_anew(name, tmp_path):
    model = fewfit.load(FIXTURES / name)
    assert_as_recorded(model, FIXTURES / name, RECORDED[name])
    fewfit.save(model, tmp_path / name)
    assert_as_recorded(fewfit.load(tmp_path / name), FIXTURES / name, RECORDED[name])
