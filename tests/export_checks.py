"""Runs a model's exports, each in its own language's tools, and compares them with the model."""

import re
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import formualizer
import numpy as np
import pandas as pd
import pytest
from openpyxl.formula.translate import Translator

import fewfit
from fewfit.table.schema import category_text

RUNNABLE = ("python", "c", "excel", "sympy", "sql")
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
        if language == "sql" and program.states:
            continue
        rows = np.arange(len(frame))
        if language == "sympy":
            step = 1 if program.states else max(1, len(rows) // SYMPY_ROWS)
            rows = rows[::step][:SYMPY_ROWS]
        columns = {input: values.iloc[rows].tolist() for input, values in cells.items()}
        table = [{input: columns[input][i] for input in columns} for i in range(len(rows))]
        results = _RUNNERS[language](program, fewfit.export(program, language), table)
        for key, values in expected.items():
            _compare(f"{language}: {key}", [r[key] for r in results], np.asarray(values), rows)
    for language in ("latex", "dot"):
        assert fewfit.export(program, language)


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


def _run_c(program, source, table):
    if not (shutil.which("cc") and shutil.which("c++")):
        pytest.skip("needs a C and a C++ compiler")
    declared = source[source.index("struct model_outputs {") : source.index("} model_outputs;\n")]
    fields = re.findall(r"^  (double |long long |const char \*)(\w+);", declared, re.MULTILINE)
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


def _run_sql(program, source, table):
    def stored(input, value):
        if pd.isna(value):
            return None
        return pd.Timestamp(value).isoformat() if input.column.kind == "date" else value

    names = ["row id"] + [input.name for input in program.inputs]
    database = sqlite3.connect(":memory:")
    quoted = ", ".join('"' + name.replace('"', '""') + '"' for name in names)
    database.execute(f"CREATE TABLE data ({quoted})")
    rows = [[i, *(stored(*cell) for cell in row.items())] for i, row in enumerate(table)]
    database.executemany(f"INSERT INTO data VALUES ({', '.join('?' * len(names))})", rows)
    cursor = database.execute(source)
    keys = [column[0] for column in cursor.description]
    results = [dict(zip(keys, row, strict=True)) for row in sorted(cursor.fetchall())]
    database.close()
    return results


_RUNNERS = {
    "python": _run_python,
    "c": _run_c,
    "excel": _run_excel,
    "sympy": _run_sympy,
    "sql": _run_sql,
}
