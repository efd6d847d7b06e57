"""Numbers as people read them."""

import pytest

from fewfit.text import span


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (1.04912, 8.97641, "1.049 to 8.976"),
        (1970, 2016, "1970 to 2016"),
        (2019, 2020, "2019 to 2020"),
        (12, 250_000.4, "12 to 250,000"),
        (9999.6123, 10_000.3871, "9999.612 to 10000.39"),
        (-656.3312, -656.2978, "-656.331 to -656.298"),
        (1.7e9, 1.7e9 + 86_400, "1700000000 to 1700086400"),
        (3, 3, "3 to 3"),
    ],
)
def test_a_range_shows_its_width(low, high, text):
    assert span(low, high) == text
