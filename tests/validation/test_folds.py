import numpy as np
import pandas as pd
import pytest

from fewfit import GMDHRegressor, HammingClassifier
from fewfit.table.schema import Schema
from fewfit.validation.folds import copy_groups, split_rows

RANDOM = np.random.default_rng(0)


def groups_in(inputs, target):
    schema = Schema.infer(inputs)
    return copy_groups(schema, schema.encode(inputs), np.asarray(target, float))


@pytest.mark.parametrize("cv", [5, 0.2])
def test_groups_stay_whole_and_a_rare_class_is_spread(cv):
    groups = np.arange(300) // 3
    rare = groups < 5
    splits = list(split_rows(cv, 300, 0, strata=rare, groups=groups))
    assert len(splits) == (5 if cv == 5 else 1)
    for train, test in splits:
        assert not set(groups[train]) & set(groups[test])
        assert (len(train), len(test), rare[test].sum()) == (240, 60, 3)


@pytest.mark.parametrize(
    "rows", [RANDOM.normal(size=(40, 2)), RANDOM.integers(2, size=(40, 20))], ids=["real", "bits"]
)
def test_copies_are_grouped(rows):
    table = np.tile(rows, (5, 1))
    np.testing.assert_array_equal(groups_in(table[:, 1:], table[:, 0]), np.arange(200) % 40)


def test_natural_repeats_are_not():
    digits = RANDOM.integers(10, size=2000)
    lamps = RANDOM.integers(2, size=(10, 7))[digits] ^ (RANDOM.random((2000, 7)) < 0.1)
    assert groups_in(lamps, digits) is None
    stores = RANDOM.integers(50, size=500)
    look_up = pd.DataFrame({"store": pd.Categorical(stores), "town": pd.Categorical(stores // 2)})
    assert groups_in(look_up, RANDOM.normal(size=50)[stores]) is None
    replicates = np.tile(RANDOM.normal(size=(40, 3)), (5, 1))
    assert groups_in(replicates, RANDOM.normal(size=200).round(1)) is None


def test_a_network_does_not_learn_copied_noise():
    table = np.tile(RANDOM.normal(size=(40, 7)), (5, 1))
    assert GMDHRegressor().fit(table[:, 1:], table[:, 0]).path_["score"].min() > 0.7


def test_rules_do_not_learn_copied_noise():
    table = np.tile(np.random.default_rng(1).normal(size=(60, 5)), (5, 1))
    assert HammingClassifier().fit(table[:, 1:], table[:, 0] > 0).path_["score"].max() < 0.7
