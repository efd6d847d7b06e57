"""The core's evaluator, against NumPy applied to the expression itself."""

import operator
import pickle
from fractions import Fraction
from functools import reduce
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from scipy.special import erf

from fewfit._core import formula as core
from fewfit.formula import columns
from fewfit.formula import expression as ex
from fewfit.formula.evaluation import Evaluator, evaluate, expressions
from fewfit.formula.program import Output, Program
from fewfit.table.schema import Column, Schema
from helpers import INSTRUCTION_SETS, run_python

SCHEMA = Schema((Column("x"), Column("y")), named=True)
X, Y = columns.value(SCHEMA, 0), columns.value(SCHEMA, 1)
A, B = ex.Parameter("a"), ex.Parameter("b")
FUNCTIONS = get_args(ex.Function)
NUMPY = {
    "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "asinh": np.arcsinh, "erf": erf,
    "log": lambda x: np.log(np.where(x == 0, np.nan, x)),
    "log10": lambda x: np.log10(np.where(x == 0, np.nan, x)),
    "+": np.add, "*": np.multiply, "min": np.minimum, "max": np.maximum,
    "/": lambda a, b: np.where(b == 0, np.nan, a / b),
    "^": lambda a, b: np.where(np.isnan(a) | np.isnan(b) | (a == 0) & (b < 0), np.nan, a**b),
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
    "soft": lambda t: t / np.sqrt(1 + t * t / 4), "clamp": np.clip,
}  # fmt: skip
SPECIAL = [0.0, 1.0, -1.0, 2.0, 0.5, np.nan, 5e-324, 1e308, -1e308, 709.7, -745.0, np.pi]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def oracle(expr, x, values):
    match expr:
        case ex.Number(value):
            return np.full(len(x), value)
        case ex.Parameter(name):
            return np.full(len(x), values[name])
        case ex.Value(source):
            return x[:, source.position]
        case ex.Cases([(condition, result)], default):
            return np.where(*(oracle(part, x, values) for part in (condition, result, default)))
    parts = [oracle(part, x, values) for part in expr.parts]
    function = NUMPY.get(expr.op) or getattr(np, expr.op)
    return reduce(function, parts) if expr.op in ("+", "*") else function(*parts)


def random_expression(rng, depth):
    if depth == 0:
        return [X, Y, A, B, ex.Number(rng.normal())][rng.integers(5)]
    a, b, c = (random_expression(rng, rng.integers(depth)) for _ in range(3))
    makers = [
        lambda: a + b + c,
        lambda: a * b,
        lambda: a / b,
        lambda: a ** [2, 3, -1, -2, 0.5, -0.5, 1.8, 11, A, Y][rng.integers(10)],
        lambda: ex.apply(rng.choice(FUNCTIONS), a),
        lambda: ex.apply(rng.choice(FUNCTIONS), a),
        lambda: [ex.minimum, ex.maximum][rng.integers(2)]([a, b]),
        lambda: [ex.soft(a), ex.clamp(a, -0.5, 0.7)][rng.integers(2)],
        lambda: ex.cases([([operator.lt, operator.ge][rng.integers(2)](X, 0.1), b)], c),
    ]
    return makers[rng.integers(len(makers))]()


def random_cases(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        expr = random_expression(rng, 3)
        yield (
            expr,
            Evaluator([expr], 2, parameters="ab"),
            rng.normal(size=(37, 2)),
            rng.normal(size=2),
        )


@pytest.mark.parametrize("function", FUNCTIONS)
def test_functions_are_right_to_the_last_digits_over_the_whole_range(function):
    rng = np.random.default_rng(0)
    spread = rng.choice([-1, 1], 3000) * np.exp(rng.uniform(-700, 700, 3000))
    x = np.concatenate([SPECIAL, spread, rng.uniform(-750, 750, 3000), rng.normal(size=3000)])
    expr = ex.apply(function, X)
    found = Evaluator([expr], 1).values(x[:, None])[:, 0]
    np.testing.assert_allclose(found, oracle(expr, x[:, None], {}), rtol=2e-15, atol=1e-323)


def test_powers_and_quotients_are_right_and_nan_where_undefined():
    rng = np.random.default_rng(0)
    ordinary = np.column_stack([np.exp(rng.uniform(-30, 30, 5000)), rng.uniform(-20, 20, 5000)])
    x = np.vstack([ordinary, [(a, b) for a in SPECIAL for b in SPECIAL]])
    found = Evaluator([X**Y, X / Y], 2).values(x)
    for column, expr in zip(found.T, [X**Y, X / Y], strict=True):
        np.testing.assert_allclose(column, oracle(expr, x, {}), rtol=2e-15, atol=1e-323)


def test_random_expressions_match_numpy():
    for expr, evaluator, x, values in random_cases(300):
        expected = oracle(expr, x, dict(zip("ab", values, strict=True)))
        np.testing.assert_allclose(evaluator.values(x, values)[:, 0], expected, rtol=1e-7)


def test_derivatives_match_central_differences():
    compared = 0
    for _, evaluator, x, values in random_cases(300):
        found, by_inputs = evaluator.by_inputs(x, values)
        slopes = np.concatenate([by_inputs, evaluator.by_parameters(x, values)[1]], axis=2)
        assert np.isnan(slopes[np.isnan(found)]).all()
        for k, direction in enumerate(np.eye(4)):

            def difference(size, evaluator=evaluator, x=x, values=values, direction=direction):
                up, down = (
                    evaluator.values(x + step[:2], values + step[2:])
                    for step in (size * direction, -size * direction)
                )
                return (up - down) / (2 * size)

            expected = difference(1e-6)
            smooth = np.isclose(expected, difference(1e-5), rtol=1e-5) & (np.abs(found) < 1e3)
            compared += smooth.sum()
            np.testing.assert_allclose(slopes[..., k][smooth], expected[smooth], 1e-4, 1e-5)
    assert compared > 30_000


def test_a_zero_input_and_an_undefined_branch_leave_derivatives_finite():
    outputs = [B * X**A, ex.apply("sqrt", A * X), ex.cases([(X > 0, A * ex.apply("log", X))], B)]
    _, slopes = Evaluator(outputs, 1, parameters="ab").by_parameters(np.zeros((1, 1)), [0.5, 2])
    assert slopes[0].tolist() == [[0, 0], [0, 0], [0, 1]]


def test_bounds_hold_every_value_in_the_box():
    proved = 0
    for _, evaluator, x, values in random_cases(300):
        x = x[0] + x / 5
        ((low, high),) = evaluator.bounds(x.min(axis=0), x.max(axis=0), values)
        if not np.isnan(low):
            found, slack = evaluator.values(x, values), 1e-12 * max(abs(low), abs(high))
            assert low - slack <= found.min() and found.max() <= high + slack
            proved += 1
    assert proved > 150


def test_bounds_see_poles_crests_and_squares():
    outputs = [1 / X, ex.apply("log", X + 1), ex.apply("tan", X), ex.apply("sin", X), X**2, X**3]
    expected = [[np.nan] * 2] * 3 + [[np.sin(-1), 1], [0, 4], [-1, 8]]
    np.testing.assert_allclose(Evaluator(outputs, 1).bounds([-1], [2]), expected)


def test_a_row_depends_on_neither_other_rows_nor_threads():
    x = np.random.default_rng(0).normal(size=(200_000, 2))
    evaluator = Evaluator([ex.apply("sin", X * 1e6) + Y**X], 2)
    whole = evaluator.values(x, n_jobs=1)
    np.testing.assert_array_equal(evaluator.values(np.asfortranarray(x), n_jobs=3), whole)
    alone = [evaluator.values(row[None])[0] for row in x[:100]]
    np.testing.assert_array_equal(alone, whole[:100])


def test_categories_gaps_and_labels():
    names = [f"c{k}" for k in range(200)]
    schema = Schema((Column("kind", "category", tuple(names)), Column("size")), named=True)
    table = pd.DataFrame({"kind": [*names, None, "new"], "size": [np.nan, *range(201)]})
    small = columns.within(schema, 1, 0, 2)
    outputs = [
        columns.value(schema, 0, fill=7),
        columns.one_of(schema, 0, range(5, 50)),
        columns.one_of(schema, 0, [0, 1, 199]) & ~columns.missing(schema, 1),
        columns.value(schema, 1, fill=-3),
        ex.cases([(small, ex.Label("small"))], ex.Label("other")),
    ]
    program = Program([Output(str(k), body) for k, body in enumerate(outputs)])
    code, many, few, filled, label = evaluate(program, schema.encode(table))
    assert code.tolist() == [*range(200), 7, -1]
    assert np.flatnonzero(many).tolist() == list(range(5, 50))
    assert np.flatnonzero(few).tolist() == [1, 199]
    assert filled.tolist() == [-3, *range(201)]
    assert np.flatnonzero(label == "small").tolist() == [2, 3]


def test_states_follow_the_columns_and_chains_of_steps_may_be_long():
    state = ex.State("level")
    step = reduce(lambda last, _: ex.let("step", last + state), range(5000), X)
    assert Evaluator([step], 1, [state]).values(np.array([[1.0, 2.0]])).item() == 10_001
    with pytest.raises(ValueError, match=r"level.*has no value"):
        Evaluator([step], 1)


def test_nodes_turn_back_into_the_same_expression():
    for _, evaluator, x, values in random_cases(50):
        again = Evaluator(expressions(evaluator.formula, [X, Y], [A, B]), 2, parameters="ab")
        copy = pickle.loads(pickle.dumps(again))
        np.testing.assert_allclose(copy.values(x, values), evaluator.values(x, values), rtol=1e-9)
    (power,) = expressions(Evaluator([X ** Fraction(3, 2)], 1).formula, [X])
    assert power.parts[1].exact


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (("exp", [1]), "does not come before"),
        (("/", [0]), "cannot take 1"),
        (("input", []), "input 3 of 1"),
        (("system", [0]), "unknown operation"),
    ],
)
def test_a_damaged_formula_is_refused(node, cause):
    with pytest.raises(ValueError, match=cause):
        core.Formula(1, 0, [("input", [], 0, 0, [], False), (*node, 0, 3, [], False)], [1])


@pytest.mark.parametrize("isa", INSTRUCTION_SETS[:-1])
def test_narrower_instruction_sets(isa):
    run_python("-m", "pytest", "-q", __file__, "-k", "right or match", FEWFIT_ISA=isa)
