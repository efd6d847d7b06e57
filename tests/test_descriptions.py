"""Text, HTML and LaTeX say the same, and users' names stay text in each."""

import os
import re
import shutil
import subprocess
from html import unescape

import pandas as pd
import pytest

import fewfit
from commands import run_command
from fewfit.base import Model
from fewfit.description import Description, Equations, Paragraph, Picture, Pictures, Section, Table
from fewfit.formula import columns
from fewfit.formula.expression import Derivative, Parameter, apply, cases, clamp, let
from fewfit.formula.program import Output, Program
from fewfit.report.formulas import typeset
from fewfit.table.schema import Schema
from helpers import FIXTURES

NAME = "<b>50% & $x_1\\"
SCHEMA = Schema.infer(pd.DataFrame({"u1": [0.0], NAME: [0.0], "kind": [NAME]}))
U, ODD = columns.value(SCHEMA, 0), columns.value(SCHEMA, 1, fill=2.0)


class Described(Model):
    model_ = None

    def fit(self):
        return self

    def description(self):
        sign = let("sign", cases([(columns.one_of(SCHEMA, 2, [0]), -1)], 1))
        outputs = [
            Output("x", 0.123456 * sign * ODD, left=Derivative("x", 2)),
            Output("y", U, left=apply("log", Parameter("y[t]"))),
        ]
        blocks = [
            Paragraph(["It is short."], "lead"),
            Paragraph(f"Mind\n{NAME}.", "caution"),
            Section(NAME, [Equations(Program(outputs), 3, "Mode 0", [U < 1])]),
            Section("For pages", [Paragraph("More room.")], only="pages"),
            Table(pd.DataFrame({NAME: ["[a", NAME], "n": [1, 2000]}), "Counts", "And 3 more."),
            Pictures([Picture("gmdh.network", None)]),
        ]
        return Description("A kind", blocks, headline="A finding.")


def test_text():
    assert Described().describe().splitlines() == [
        "A finding. It is short.",
        "",
        f"Caution: Mind\\n{NAME}.",
        "",
        NAME,
        "  Mode 0",
        "    where u1 < 1",
        f'    sign = −1  if kind = "{NAME}"',
        "           1  otherwise",
        f"    d²x/dt² = 0.123·sign·`{NAME}`",
        "    ln(y[t]) = u1",
        "",
        f"  Where missing: `{NAME}` = 2",
        "",
        "Counts",
        f"{NAME}      n",
        "[a                  1",
        f"{NAME}  2,000",
        "And 3 more.",
    ]


def test_html_has_the_same_words_and_no_markup_of_the_users():
    html = Described()._repr_html_().partition("</style>")[2]
    assert "<b>" not in html
    words = unescape(re.sub("<[^>]*>", "", html))
    assert words.count(NAME) == Described().describe().count(NAME) == 7
    assert all(part in words for part in ("A finding.", "where u1 < 1", "More room.", "2,000"))


def test_equations_are_typeset():
    body = 2.5e-7 * U**1.8 - clamp(ODD, 0, 1)
    (line,) = typeset(Equations(Program([Output("y", body)]), with_notes=False))
    assert line.html == (
        "<var>y</var> = 2.5×10<sup>−7</sup>·<var>u<sub>1</sub></var><sup>1.8</sup> −\u00a0"
        "clamp(<var>&lt;b&gt;50% &amp; $x_1\\</var>, 0, 1)"
    )


def test_latex_of_every_kind_compiles_and_says_what_the_text_says(tmp_path):
    if shutil.which("pdflatex") is None and not os.environ.get("CI"):
        pytest.skip("needs pdflatex")
    own = Described().to_latex()
    assert r"\frac{d^{2}x}{dt^{2}} &= 0.123" in own
    assert r"\ln(y_{t}) &= u_{1}" in own
    assert "{}[a & 1 \\\\" in own
    saved = [fewfit.load(path).to_latex() for path in sorted(FIXTURES.rglob("*.json"))]
    start = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    source = "\n\n".join([start, own, *saved, r"\end{document}"])
    (tmp_path / "all.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="latin-1")
    assert done.returncode == 0, done.stdout
    # The right margin is over 100 points wide.
    assert max(map(int, re.findall(r"Overfull \\hbox \((\d+)", done.stdout)), default=0) < 100


def test_show_writes_latex_to_a_tex_file(tmp_path):
    path = FIXTURES / "hamming_classifier.json"
    run_command("show", path, "-o", tmp_path / "rules.tex")
    written = (tmp_path / "rules.tex").read_text("utf-8")
    assert r"pressure \textgreater{} 3.2 and valve \ensuremath{\ne} shut & fault" in written
