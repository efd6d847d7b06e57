import numpy as np
import pandas as pd
import pytest

from fewfit.table.schema import Schema


@pytest.mark.parametrize("dtype", [object, "string"])
def test_a_few_numbers_and_a_common_word_are_labels(dtype):
    table = pd.DataFrame({"doors": ["5more", "4", "10", "2", None] * 10}, dtype=dtype)
    schema = Schema.infer(table)
    assert schema.columns[0].categories == ("2", "4", "10", "5more")
    np.testing.assert_array_equal(schema.encode(table)[:5, 0], [3, 1, 2, 0, np.nan])


@pytest.mark.parametrize(
    "values", [["1", "2"] * 30 + ["oops"], [*map(str, range(40)), *["oops"] * 20]]
)
def test_stray_words_among_numbers_are_named(values):
    table = pd.DataFrame({"flow": values})
    with pytest.raises(ValueError, match=r"'flow' holds numbers, but row \d+ is 'oops'"):
        Schema.infer(table).encode(table)


def test_unused_categories_are_left_out():
    table = pd.DataFrame({"a": pd.Categorical([127, 3, None], categories=range(128))})
    schema = Schema.infer(table)
    assert schema.columns[0].categories == ("3", "127")
    np.testing.assert_array_equal(schema.encode(table)[:, 0], [1, 0, np.nan])
