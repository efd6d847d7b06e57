import numpy as np
import pandas as pd
import pytest

from fewfit.table.clock import read_stamps

INDEXES = {
    "month starts": (pd.date_range("2019-11", periods=40, freq="MS"), [12]),
    "month ends": (pd.date_range("2019-11", periods=40, freq="ME"), [12]),
    "mid-months": (pd.date_range("2019-11", periods=40, freq="MS") + pd.Timedelta(days=14), [12]),
    "quarters": (pd.date_range("2019", periods=40, freq="QE"), [4]),
    "years": (pd.date_range("1900", periods=40, freq="YS"), []),
    "weeks": (pd.date_range("2020", periods=40, freq="W"), [52]),
    "working days": (pd.date_range("2020", periods=40, freq="B"), [5]),
    "days over a clock change": (
        pd.date_range("2021-02-25", periods=40, tz="Europe/Rome"),
        [7, 365],
    ),
    "hours over a clock change": (
        pd.date_range("2021-03-26 20:00", periods=40, freq="h", tz="Europe/Rome"),
        [24],
    ),
    "periods": (pd.period_range("2020Q2", periods=40, freq="Q"), [4]),
    "durations": (pd.timedelta_range(0, periods=40, freq="15min"), [96]),
    "whole numbers": (pd.Index(np.arange(1800, 2000, 5), name="year"), []),
}


@pytest.mark.parametrize("name", INDEXES)
def test_an_index_is_continued(name):
    index, seasons = INDEXES[name]
    clock, positions = read_stamps(pd.Index(list(index[:30]), name=index.name))
    assert positions.tolist() == list(range(30))
    assert clock.at(np.arange(-29, 11)).tolist() == index.tolist()
    assert clock.seasons() == seasons


def test_rounded_decimal_years_are_months():
    clock, _ = read_stamps(pd.Index(np.round(1949 + np.arange(36) / 12, 3)))
    np.testing.assert_allclose(clock.following(7)[[0, 6]], [1952, 1952.5], rtol=1e-15)
    assert clock.seasons() == [12]


def test_skipped_steps_and_jitter_are_reported():
    months = pd.date_range("2020", periods=8, freq="MS").delete([3, 4])
    with pytest.warns(UserWarning, match="1 gap, first after 2020-03-01"):
        assert read_stamps(months)[1].tolist() == [0, 1, 2, 5, 6, 7]
    with pytest.warns(UserWarning, match="vary by up to 5%"):
        read_stamps(pd.Index([0, 1, 2.05, 3, 4]))


@pytest.mark.parametrize(
    ("stamps", "message"),
    [
        ([0, 2, 1, 3], "1 in row 2 comes after 2"),
        ([0, 1, 1, 2], "1 in row 2 repeats"),
        ([0, 1, 2, 3.5, 4.5], r"uneven: from 2.0 to 3.5 \(row 3\)"),
        ([0, 4, 8, 9, 13], "uneven"),
        ([0, np.nan, 2], "row 1 is missing"),
    ],
)
def test_bad_stamps_are_refused(stamps, message):
    with pytest.raises(ValueError, match=message):
        read_stamps(pd.Index(stamps))
