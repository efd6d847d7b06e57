"""Runs a model's exports, each in its own language's tools, and compares them with the model."""

import re
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import formualizer
import numpy as np
import pandas as pd
import pytest
from openpyxl.formula.translate import Translator

import databases
import fewfit
from fewfit.formula.expression import Number, leaves
from fewfit.table.schema import category_text

RUNNABLE = ("python", "c", "excel", "sympy", "sql")
# "sql" is SQLite. These take longer to start, so only the tests of exports run them.
SERVERS = ("postgresql", "duckdb")
# SymPy takes about a millisecond for each term and row.
SYMPY_ROWS = 6
_EPOCH = pd.Timestamp(0, tz="UTC")


def check_exports(model, X, languages=RUNNABLE):
    """Every export of a fitted model gives `predict`, and `predict_proba` where it exports that."""
    program = model.to_program()
    predicted = np.asarray(model.predict(X)).reshape(len(X), -1)
    keys = [program.keys[output] for output in program.predictions]
    expected = dict(zip(keys, predicted.T, strict=True))
    keys = [key for output, key in program.keys.items() if output.role == "probability"]
    if keys:
        expected |= dict(zip(keys, model.predict_proba(X).T, strict=True))
    check_program(program, X, expected, languages)


def check_program(program, X, expected, languages=RUNNABLE):
    """`expected` maps output keys to values. A dynamic program steps through the rows of X."""
    frame = pd.DataFrame(X)
    cells = {input: frame.iloc[:, input.position] for input in program.inputs}
    for language in languages:
        if language in ("sql", *SERVERS) and program.states:
            continue
        rows = np.arange(len(frame))
        if language == "sympy":
            step = 1 if program.states else max(1, len(rows) // SYMPY_ROWS)
            rows = rows[::step][:SYMPY_ROWS]
        columns = {input: values.iloc[rows].tolist() for input, values in cells.items()}
        table = [{input: columns[input][i] for input in columns} for i in range(len(rows))]
        in_sql = {"language": "sql", "dialect": language} if language in SERVERS else None
        source = fewfit.export(program, **in_sql or {"language": language})
        results = _RUNNERS[language](program, source, table)
        for key, values in expected.items():
            _compare(f"{language}: {key}", [r[key] for r in results], np.asarray(values), rows)
    _check_latex(program)
    _check_graph(program)


def _check_latex(program):
    """It says what the text says: the same lines of results, and every number to the last digit."""
    source = fewfit.export(program, "latex")
    program = program.without_details() if program.predictions else program
    rows = len(program.steps) + len(program.outputs) + len(program.updates)
    assert source.count(" &= ") == rows
    plain = re.sub(
        r"(?:([\d.]+) \\times )?10\^\{(-?\d+)\}", lambda m: f"{m[1] or 1}e{m[2]}", source
    )
    printed = {float(number) for number in re.findall(r"\d+(?:\.\d+)?(?:e-?\d+)?", plain)}
    fitted = {abs(number.value) for number in program.leaves(Number) if not number.exact}
    assert fitted - {0, 1} <= printed


def _check_graph(program):
    """It has a box for everything, and an arrow wherever one thing reads another."""
    source = fewfit.export(program, "dot")
    boxes = re.findall(r"^  (n\d+) \[label", source, re.MULTILINE)
    things = [*program.inputs, *program.states, *program.steps, *program.outputs]
    box = dict(zip(things, boxes, strict=True))
    bodies = [(each, each.body) for each in (*program.steps, *program.outputs)] + [*program.updates]
    reads = {(getattr(x, "input", x), reader) for reader, body in bodies for x in leaves(body)}
    arrows = {(box[read], box[reader]) for read, reader in reads if read in box}
    assert set(re.findall(r"^  (n\d+) -> (n\d+)", source, re.MULTILINE)) == arrows


def _compare(what, got, values, rows):
    if values.dtype.kind in "fiub":
        values = values.astype(float)
        known = np.append(values[np.isfinite(values)], [0.0] * (not np.isfinite(values).any()))
        spread = 1.0 if "probability" in what else np.std(known) or abs(known[0]) or 1.0
        # No export can do better than the rounding of the values themselves.
        tolerance = 1e-9 * spread + 4 * np.spacing(np.abs(known).max())
        np.testing.assert_allclose(
            np.array(got, float), values[rows], rtol=0, atol=tolerance, err_msg=what
        )
    else:
        assert got == values[rows].tolist(), what


def _days(value):
    return (pd.to_datetime(value, utc=True) - _EPOCH) / pd.Timedelta(days=1)


def _as_python(row):
    return {input.name if input.named else input.position: value for input, value in row.items()}


def _run_python(program, source, table):
    module = {}
    exec(source, module)
    if not program.states:
        return [module["evaluate"](_as_python(row)) for row in table]
    state = module["initial_state"]()
    return [module["evaluate"](state, _as_python(row)) for row in table]


def _run_sympy(program, source, table):
    module = {}
    exec(source, module)
    state = dict(module["INITIAL_STATE"])
    return [module["evaluate"](_as_python(row), state) for row in table]


def _c_cell(input, value):
    if input.column.kind == "category":
        if pd.isna(value):
            return "NULL"
        return '"' + "".join(f"\\{byte:03o}" for byte in category_text(value).encode()) + '"'
    if pd.isna(value):
        return "NAN"
    if input.column.is_duration:
        return repr(value.total_seconds())
    return repr(float(_days(value) if input.column.kind == "date" else value))


_C_MAIN = """
#include <stdio.h>
#include "model.h"
#include "model.h"
static const model_inputs rows[] = {%s};
int main(void) {
  %s
  for (size_t i = 0; i < sizeof rows / sizeof *rows; ++i) {
    const model_outputs out = model_evaluate(%s&rows[i]);
    const char *c = NULL;
    (void)c;
    %s
    puts("");
  }
  return 0;
}
"""


def run_c(program, source, table):
    if not (shutil.which("cc") and shutil.which("c++")):
        pytest.skip("needs a C and a C++ compiler")
    declared = source[source.index("struct model_outputs {") : source.index("} model_outputs;\n")]
    fields = re.findall(
        r"^  (double |float |long long |const char \*)(\w+);", declared, re.MULTILINE
    )
    prints = [
        f'printf("x"); for (c = out.{f}; *c; ++c) printf("%02x", *c & 255); printf(" ");'
        if "char" in type
        else f'printf("%a ", (double)out.{f});'
        for type, f in fields
    ]
    rows = [", ".join(_c_cell(*cell) for cell in row.items()) or "0" for row in table]
    state = ("model_state s; model_reset(&s);", "&s, ") if program.states else ("", "")
    main = _C_MAIN % (",\n".join(f"{{{row}}}" for row in rows), *state, "\n".join(prints))
    strict = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-Wno-misleading-indentation"]
    strict += ["-Wdouble-promotion"] * ("  float " in source)
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "model.h").write_text(source, encoding="utf-8")
        (Path(folder) / "main.c").write_text(main)
        _run(["cc", "-std=c99", *strict, "main.c", "-lm", "-o", "main"], folder)
        _run(["c++", "-std=c++11", *strict, "-fsyntax-only", "-x", "c++", "main.c"], folder)
        lines = _run([Path(folder) / "main"], folder).splitlines()

    def read(word):
        return bytes.fromhex(word[1:]).decode() if word[0] == "x" else float.fromhex(word)

    keys = program.keys.values()
    return [dict(zip(keys, map(read, line.split()), strict=True)) for line in lines]


def _run(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[:3000]
    return done.stdout


def _run_excel(program, source, table):
    headings, *formula_rows = [line.split("\t") for line in source.removesuffix("\n").split("\n")]
    assert max(len(cell) for row in formula_rows for cell in row) <= 8192
    book = formualizer.Workbook()
    book.add_sheet("S")
    for j, heading in enumerate(headings, 1):
        book.set_formula("S", 1, j, heading)
    fill_down = [f and Translator(f, f"A{len(formula_rows) + 1}") for f in formula_rows[-1]]
    for i, row in enumerate(table, 2):
        for j, (input, value) in enumerate(row.items(), 1):
            if not pd.isna(value):
                serial = input.column.kind == "date"
                value = value / pd.Timedelta(days=1) if input.column.is_duration else value
                book.set_value("S", i, j, _days(value) + 25569 if serial else value)
        for j, formula in enumerate(formula_rows[0], 1):
            if formula:
                moved = formula if i == 2 else fill_down[j - 1].translate_formula(f"A{i}")
                book.set_formula("S", i, j, moved)
    book.evaluate_all()
    names = [input.name for input in program.inputs] + list(program.keys.values())
    assert [book.get_value("S", 1, j + 1) for j in range(len(names))] == names
    first = len(program.inputs) + 1

    def result(i, j):
        value = book.get_value("S", i, j)
        return np.nan if isinstance(value, dict) and value["type"] == "Error" else value

    return [
        {key: result(i, j) for j, key in enumerate(program.keys.values(), first)}
        for i in range(2, len(table) + 2)
    ]


def _run_sql(dialect, program, source, table):
    columns = {input.name: [row[input] for row in table] for input in program.inputs}
    rows = databases.query(dialect, source, {"row id": range(len(table)), **columns})
    keys = program.keys.values()
    return [dict(zip(keys, row[-len(keys) :], strict=True)) for row in sorted(rows)]


_RUNNERS = {
    "python": _run_python,
    "c": run_c,
    "excel": _run_excel,
    "sympy": _run_sympy,
    "sql": partial(_run_sql, "sqlite"),
    **{dialect: partial(_run_sql, dialect) for dialect in SERVERS},
}
