"""Every Python block in the manual runs: a page's blocks in order, in one namespace.

A text block straight after one shows what it prints, with a line of … for any lines left out.
"""

import re
import shlex

import pytest
import typer

from fewfit import _core
from fewfit.cli.main import COMMANDS, _application
from helpers import ROOT, run_python

_EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.S | re.M)
_, *_RELEASED = re.split(r"(?m)^## (\S+)$", (ROOT / "tests/examples_0_1_0.md").read_text("utf-8"))

TEXTS = {
    page.name: page.read_text("utf-8")
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}
PAGES = {page: examples for page, text in TEXTS.items() if (examples := _EXAMPLE.findall(text))}
RELEASED = dict(zip(_RELEASED[::2], map(_EXAMPLE.findall, _RELEASED[1::2]), strict=True))
# The others are still in the manual, as they were.
CHANGED = [
    page
    for page, examples in RELEASED.items()
    if [code for code, _ in examples] != [code for code, _ in PAGES.get(page, [])][: len(examples)]
]


def run(page, examples, capsys):
    """What each block prints."""
    namespace, printed = {"__name__": "example"}, []
    for number, (code, _) in enumerate(examples, 1):
        exec(compile(code, f"{page}, block {number}", "exec"), namespace)
        printed.append(capsys.readouterr().out)
    return printed


def shows(shown, printed):
    lines = [line.rstrip() for line in shown.splitlines()]
    pattern = "".join("(?:.*\n)*" if s.strip() == "…" else re.escape(s) + " *\n" for s in lines)
    return re.fullmatch(pattern + r"\s*", printed) is not None


@pytest.mark.parametrize("page", PAGES)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys, request):
    monkeypatch.chdir(tmp_path)
    pairs = zip(run(page, PAGES[page], capsys), PAGES[page], strict=True)
    stale = [
        (shown, printed) for printed, (_, shown) in pairs if shown and not shows(shown, printed)
    ]
    # A search can take another turn on other kernels, and the manual shows those of AVX2.
    if stale and _core.instruction_set() == "baseline":
        pytest.skip("the examples run, but what they print is checked only with AVX2")
    if stale and _core.instruction_set() == "avx512":
        run_python("-m", "pytest", "-q", f"{__file__}::{request.node.name}", FEWFIT_ISA="avx2")
    elif stale:
        pytest.fail("The page shows\n{}\nbut the example prints\n{}".format(*stale[0]), False)


@pytest.mark.parametrize("page", CHANGED)
def test_examples_of_the_first_release_still_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run(page, RELEASED[page], capsys)


def test_shell_examples_use_real_options_and_arguments():
    commands = typer.main.get_command(_application(COMMANDS)).commands
    scripts = "".join(re.findall(r"^```sh\n(.*?)^```", "".join(TEXTS.values()), re.S | re.M))
    lines = re.findall(
        r"(?m)(?:^|\| )fewfit ([a-z].*?)(?: [|<>] .*)?$", scripts.replace("\\\n", " ")
    )
    assert len(lines) > 30
    for line in lines:
        name, *arguments = shlex.split(line, comments=True)
        parser = commands[name].make_parser(typer.Context(commands[name]))
        _, left_over, _ = parser.parse_args(arguments)
        assert not left_over, line


def test_the_comparison_notices_a_stale_line():
    assert shows("a = 1\n…\nz\n", "a = 1\nb\nc\nz\n")
    assert not shows("a = 1\n…\nz\n", "a = 1.5\nb\nz\n")
    assert not shows("a = 1\n", "a = 1\nb\n")
