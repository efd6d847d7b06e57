import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewfit.formula.columns import value
from fewfit.formula.evaluation import Evaluator
from fewfit.formula.parsing import constants_of, parse
from fewfit.formula.text import expression_text
from fewfit.table.schema import Schema

NUMBERS = {"x": 2.0, "S": 3.0, "flow (m³/h)": 5.0, "pressure": 7.0, "y[t-1]": 11.0, "z1": 1.0}
TABLE = pd.DataFrame(NUMBERS | {"valve": ["half open", "shut"]})
SCHEMA = Schema.infer(TABLE)
COLUMNS = {name: value(SCHEMA, j) for j, name in enumerate(SCHEMA.names)}


def evaluated(text):
    expr = parse(text, COLUMNS, "rate")
    names = constants_of([expr])
    evaluator = Evaluator([expr], len(COLUMNS), parameters=names)
    return evaluator.values(SCHEMA.encode(TABLE), [0.5] * len(names))[0, 0]


FORMS = {
    "a*S/(b + S)": 1.5 / 3.5,
    "y = -x^2 + 2**-1": -3.5,
    "rate = 2^S^x": 512,
    "x - S - 1": -2,
    "x / S / 4 * 2": 1 / 3,
    "exp[-b*x] + arctan(x)/pi": math.exp(-1) + math.atan(2) / math.pi,
    "ln(x) + log(S) + log10(1e3)": math.log(6) + 3,
    "6.5e−1·x² − S⁻¹ + √x·S": 2.6 - 1 / 3 + 3 * math.sqrt(2),
    "sin²(x) + cos(x)^2": 1,
    "a*e^(-x) + e": 0.5 * math.exp(-2) + 0.5,
    "`flow (m³/h)` + y[t-1] + max(0, x - S, .25)": 16.25,
    'a*[valve = half open] + [valve = "shut"]': 0.5,
    "pressure_max*x/(x0 + s*S + pressure)": 1 / 9,
}


@pytest.mark.parametrize(("text", "expected"), FORMS.items())
def test_a_form_has_its_usual_meaning_and_so_has_its_printout(text, expected):
    assert evaluated(text) == pytest.approx(expected)
    assert evaluated(expression_text(parse(text, COLUMNS))) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a*(x + 1", "character 3.*never closed"),
        ("a*x +", "its end"),
        ("2x", r"character 2.*write \*"),
        ("a*x)", "character 4"),
        ("sine(x)", "the functions are"),
        ("exp x", "brackets"),
        ("log(y) = a*x", "left side"),
        ("x = a*S", "is an input"),
        ("a*rate", "target"),
        ("a*`flow`", "the columns are"),
        ("a*valve", "holds categories"),
        ("[valve = ajar]", "the categories are"),
        ("1e999*x", "too large"),
        ("__import__('os').system('x')", "character 1"),
        ("(" * 500 + "x" + ")" * 500, "nested"),
        ("x" + "/x" * 500, "nested"),
        ("x+" * 2000, "characters"),
        ("+".join(f"c{k}" for k in range(60)), "60 constants"),
    ],
)
def test_a_slip_is_refused_with_its_place(text, message):
    with pytest.raises(ValueError, match=message):
        parse(text, COLUMNS, "rate")


@pytest.mark.parametrize("name", ["s", "presure", "Pressure", "press", "flow", "z2"])
def test_a_name_much_like_a_columns_is_no_constant_unless_declared(name):
    with pytest.raises(ValueError, match="much like"):
        parse(f"a*{name} + x", COLUMNS)
    assert constants_of([parse(f"a*{name} + x", COLUMNS, constants=[name])]) == ["a", name]


PIECES = ["x", "a", "0", "2", "1e308", "exp", "max", "valve", *'()[]+-*/^=,`²√e "']


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_any_text_is_read_or_refused(text):
    try:
        result = evaluated(text)
    except ValueError as error:
        assert "form" in str(error)
    else:
        assert isinstance(result, np.floating)
