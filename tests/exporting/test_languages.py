import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.linear_model import Ridge

import fewfit
from export_checks import RUNNABLE, SERVERS, check_program
from fewfit.exporting.languages.excel import write_workbook
from fewfit.formula import columns
from fewfit.formula import expression as e
from fewfit.formula.choices import at_smallest, choose, softmax_outputs
from fewfit.formula.program import Output, Program
from fewfit.formula.text import expression_text, to_text
from fewfit.table.design import Design
from fewfit.table.schema import Schema
from helpers import FIXTURES

HOSTILE = [
    "flow (m³/h)", "class", "a*/b", "=1+1", "<b>&amp;", 'say "hi"', "it's", "back\\", "two\nlines",
    "tab\there", "NAN", "exp", "row", "1st", "温度", "??/", "$x_{1}$ 50%", "z1", '"""', "t",
    "long" * 80,
]  # fmt: skip

each_language = pytest.mark.parametrize("language", [*RUNNABLE, *SERVERS])


def encoded(frame):
    schema = Schema.infer(frame)
    return schema, schema.encode(frame)


def mixed_table(rows=24):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "flow": rng.normal(size=rows),
            "stamp": 1e9 + rng.normal(size=rows),
            "count": rng.integers(1, 9, rows),
            "on": rng.random(rows) < 0.5,
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 9000, rows), "h"),
            "valve": rng.choice(["open", "Open", "shut"], rows),
            "grade": pd.Categorical(rng.choice([1, 2, 30], rows), ordered=True),
            "took": pd.to_timedelta(rng.integers(0, 86_000, rows) + 0.25, "s"),
            "code": pd.Categorical(rng.choice(["007", "1.10", "x"], rows)),
            "passed": pd.Categorical(rng.random(rows) < 0.5),
        }
    )
    for row, name in enumerate(["flow", "when", "valve", "grade", "passed"]):
        frame.loc[[row, 4 * row + 4], name] = None
    return frame


@each_language
def test_regressors_are_the_design_matrix(language):
    frame = mixed_table()
    schema, codes = encoded(frame)
    design = Design.infer(schema, codes)
    frame.loc[8, "valve"] = "never seen"
    matrix = design.matrix(schema.encode(frame))
    outputs = [Output(f"r{i}", r) for i, r in enumerate(columns.regressors(design))]
    expected = {f"prediction_r{i}": values for i, values in enumerate(matrix.T)}
    check_program(Program(outputs), frame, expected, [language])


@each_language
def test_arithmetic_keeps_its_meaning_and_its_digits(language):
    X = np.random.default_rng(1).normal(size=(12, 3)) + np.array([0, 0, 1e9])
    schema, _ = encoded(X)

    def formulas(a, b, c, f, clamp, soft):
        return [
            -(a**2) - (b - a) * -3 + 1 / (2 + b * b) / (a - 7),
            a - (b - (a + 2)) - a / (b / 3) - (-b) ** 3,
            0.37 * (c - 1e9) + 1e-7 * a,
            clamp(a * b, -0.5, 0.25) + clamp(a, -np.inf, 0) + clamp(b, 0, np.inf),
            f("asinh", a) + f("sinh", b) + f("tanh", a) + f("sqrt", 1 + a * a) + f("floor", 3 * a),
            f("log", f("abs", a)) + f("exp", -b) + f("sin", a) * f("cos", b),
            -soft(a - b) / soft(3 + a * a),
            (a > b) * 2 + (~(a <= 0) | ((b >= 0) & (a < b))) * b,
        ]

    got = formulas(*(columns.value(schema, j) for j in range(3)), e.apply, e.clamp, e.soft)
    wanted = formulas(
        *X.T,
        lambda f, x: getattr(np, f.replace("asinh", "arcsinh"))(x),
        np.clip,
        lambda t: 2 * t / np.hypot(2, t),
    )
    program = Program([Output(str(i), body) for i, body in enumerate(got)])
    check_program(program, X, {f"prediction_{i}": w for i, w in enumerate(wanted)}, [language])


def hostile_classifier():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.normal(size=(42, len(HOSTILE))), columns=HOSTILE)
    frame["kind"] = HOSTILE * 2
    schema, codes = encoded(frame)
    design = Design.infer(schema, codes)
    weights = rng.normal(size=(len(design.regressors), 3))
    inputs = [e.let(n, r) for n, r in zip(design.names, columns.regressors(design), strict=True)]
    scores = [e.affine(0, w, inputs) for w in weights.T]
    labels = ["'); DROP TABLE data; --", '=HYPERLINK("x")\\', "*/ é\n"]
    shares = softmax(design.matrix(codes) @ weights, axis=1)
    expected = {f"probability_{label}": p for label, p in zip(labels, shares.T, strict=True)}
    expected["prediction"] = np.array(labels, object)[shares.argmax(axis=1)]
    return Program(softmax_outputs("class\\", labels, scores)), frame, expected


@each_language
def test_hostile_names_stay_text(language):
    check_program(*hostile_classifier(), [language])


@each_language
@pytest.mark.parametrize("labels", [("a", "b", "c", "d", "e"), (3, -1, 7, 8, 0)])
def test_first_matching_rule_decides(language, labels):
    frame = mixed_table()
    schema, codes = encoded(frame)
    flow, count, when, valve, grade = codes[:, [0, 2, 4, 5, 6]].T
    rules = [
        (columns.within(schema, 2, 2, 4) & ~columns.one_of(schema, 5, [0, 2])),
        columns.missing(schema, 0) | columns.within(schema, 4, 20000, closed="left"),
        ~columns.within(schema, 0, high=0.2) & columns.within(schema, 6, 0.5),
        columns.within(schema, 2, 3, 7, "left") & columns.within(schema, 0),
    ]
    matches = [
        (count > 2) & (count <= 4) & ~np.isin(valve, [0, 2]),
        np.isnan(flow) | (when >= 20000),
        ~(flow <= 0.2) & (grade > 0.5),
        (count >= 3) & (count < 7) & ~np.isnan(flow),
    ]
    rule = e.let("rule", e.cases(zip(rules, range(4), strict=True), 4))
    program = Program([Output("y", choose(rule, [e.Label(label) for label in labels]))])
    chosen = np.select(matches, range(4), 4)
    assert len(set(chosen)) == 5
    check_program(program, frame, {"prediction": np.array(labels)[chosen]}, [language])


@pytest.mark.parametrize("language", ["python", "c", "excel", "sql", *SERVERS])
def test_large_programs_stay_within_each_languages_limits(language):
    rng = np.random.default_rng(3)
    X, weights, centres = rng.normal(size=(4, 2)), rng.normal(size=1500), rng.normal(size=150)
    schema, _ = encoded(X)
    a, b = columns.value(schema, 0), columns.value(schema, 1)
    distances = [e.let("d", (a - centre) ** 2) for centre in centres]
    cuts = np.linspace(-3, 3, 1200)
    deep, wanted_deep = b, X[:, 1]
    for _ in range(60):
        deep = e.let("z", e.clamp(deep * deep - deep * 0.1 - 0.2, -1, 1))
        wanted_deep = np.clip(wanted_deep**2 - wanted_deep * 0.1 - 0.2, -1, 1)
    outputs = {
        "sum": (e.affine(0, weights, [a * b] * 1500), weights.sum() * X.prod(axis=1)),
        "nearest": (at_smallest(distances, range(150)), np.abs(X[:, :1] - centres).argmin(1)),
        "bin": (
            e.cases([(b <= cut, i) for i, cut in enumerate(cuts)], 1200),
            np.searchsorted(cuts, X[:, 1]),
        ),
        "deep": (deep + a, wanted_deep + X[:, 0]),
    }
    program = Program([Output(name, body) for name, (body, _) in outputs.items()])
    expected = {f"prediction_{name}": values for name, (_, values) in outputs.items()}
    check_program(program, X, expected, [language])


def second_order_filter():
    u = np.random.default_rng(4).normal(size=(10, 1))
    now = columns.value(encoded(u)[0], 0)
    y1, y2, u1 = e.State("y[t-1]", 1.0), e.State("y[t-2]", -2.0), e.State("u[t-1]")
    y = e.let("y", 0.5 * y1 - 0.25 * y2 + now * u1)
    past = [-2.0, 1.0]
    for value, before in zip(u[:, 0], [0, *u[:-1, 0]], strict=True):
        past.append(0.5 * past[-1] - 0.25 * past[-2] + value * before)
    program = Program([Output("level", y)], [(y1, y), (y2, y1), (u1, now)])
    return program, u, {"prediction": past[2:]}


def test_state_is_carried_between_calls():
    program, u, expected = second_order_filter()
    check_program(program, u, expected)
    module = {}
    exec(fewfit.export(program, "python"), module)
    assert module["step"](module["initial_state"](), u[0]) == expected["prediction"][0]
    with pytest.raises(ValueError, match="state from row to row"):
        fewfit.export(program, "sql")


def test_a_constant_model_exports():
    check_program(
        Program([Output("y", e.total([-2.5]))]), np.ones((2, 1)), {"prediction": [-2.5] * 2}
    )


@each_language
def test_the_check_notices_a_small_error(language):
    X = np.arange(6.0)[:, None]
    program = Program([Output("y", columns.value(encoded(X)[0], 0) + 1e-8)])
    with pytest.raises(AssertionError, match=language):
        check_program(program, X, {"prediction": X[:, 0]}, [language])


def test_sympy_expressions_can_be_differentiated():
    module = {}
    exec(fewfit.export(second_order_filter()[0], "sympy"), module)
    level = module["written_out"](module["OUTPUTS"]["prediction"])
    slopes = {symbol.name: str(level.diff(symbol).doit()) for symbol in level.free_symbols}
    assert slopes["x0"] == "u[t-1]"
    assert float(slopes["y[t-2]"]) == -0.25


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_draws_names_as_they_are():
    source = fewfit.export(hostile_classifier()[0], "dot", name='a"b')
    svg = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True)
    texts = {node.text for node in ElementTree.fromstring(svg.stdout).findall(".//{*}text")}
    assert {name for name in HOSTILE if name.isprintable()} <= texts


def test_latex_and_text_use_the_users_names():
    schema, _ = encoded(pd.DataFrame({"x1": [0.0], "cost_$ %": [0.0], "valve": ["a&b"]}))
    x, cost = columns.value(schema, 0), columns.value(schema, 1, fill=0.1 + 0.2)
    program = Program([Output("y", 3 - x**2 / cost + 1e-9 * columns.one_of(schema, 2, [0]))])
    assert to_text(program).splitlines() == [
        'y = 3 − x1² / `cost_$ %` + 1e-9·[valve = "a&b"]',
        "",
        "Where missing: `cost_$ %` = 0.30000000000000004",
    ]
    assert fewfit.export(program, "latex").splitlines()[1] == (
        r"y &= 3 - \frac{x_{1}^{2}}{\text{cost\_\$ \%}} + 10^{-9} \, "
        r"[\text{valve} = \text{a\&b}] \\"
    )


def test_conditions_read_as_intervals_sets_and_dates():
    schema, _ = encoded(mixed_table())
    condition = (
        columns.within(schema, 0, -1, 2.5)
        & (~columns.one_of(schema, 5, [1, 2]) | columns.missing(schema, 6))
        & columns.within(schema, 4, 19000)
    )
    assert expression_text(condition) == (
        "−1 < flow ≤ 2.5 and (valve not in {open, shut} or grade is missing) and when > 2022-01-08"
    )


def test_a_workbook_holds_the_same_formulas(tmp_path):
    program = hostile_classifier()[0]
    write_workbook(program, tmp_path / "model.xlsx")
    rows = openpyxl.load_workbook(tmp_path / "model.xlsx").active.values
    text = "".join("\t".join(cell or "" for cell in row) + "\n" for row in rows)
    assert text == fewfit.export(program, "excel")


def test_refusals_name_the_cause():
    program = second_order_filter()[0]
    with pytest.raises(ValueError, match="language must be one of 'python'"):
        fewfit.export(program, "java")
    with pytest.raises(ValueError, match="C identifier"):
        fewfit.export(program, "c", name="a b")
    with pytest.raises(ValueError, match="name is for"):
        fewfit.export(program, "latex", name="a")
    with pytest.raises(TypeError, match="not a Ridge"):
        fewfit.export(Ridge(), "c")
    with pytest.raises(ValueError, match="NUL"):
        fewfit.export(Program([Output("y", e.Label("a\0b"))]), "c")


def test_latex_compiles_and_stays_on_the_page(tmp_path):
    if shutil.which("pdflatex") is None and not os.environ.get("CI"):
        pytest.skip("needs pdflatex")
    names = ["Δp (µbar)", "σ ≤ 3", "CO₂ 温度", "[c", r"50% & $x_1^2 \ ~#{"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 5)), columns=names)
    models = [fewfit.load(path) for path in sorted(FIXTURES.glob("*.json"))]
    models.append(fewfit.HammingClassifier(max_rules=3).fit(table, table.sum(axis=1) > 0))
    body = "\n\n".join(fewfit.export(model, "latex") for model in models)
    start = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    (tmp_path / "all.tex").write_text(f"{start}\n{body}\\end{{document}}\n", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="latin-1")
    assert done.returncode == 0, done.stdout
    # The right margin is over 100 points wide.
    assert max(map(int, re.findall(r"Overfull \\hbox \((\d+)", done.stdout)), default=0) < 100
