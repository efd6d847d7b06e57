"""Writes measured tables to the manual's page of benchmarks."""

import re
from dataclasses import dataclass

from benchmarks.harness import ROOT, TABLES

PAGE = ROOT / "docs" / "benchmarks.md"
_OPENING = """\
# Benchmarks

`python -m benchmarks suite.table --record` measures one of these tables and writes it here, under
its function's docstring. fewfit and its peers run in the same run, on the same number of threads,
with default settings unless the table says otherwise. Between runs on a shared machine, a time
moves by up to a factor of two. Where a guide names a table with no link, it has no current run.
"""
_SECTION = re.compile(r"^## (\S+)\n(.*?)(?=^## |\Z)", re.MULTILINE | re.DOTALL)
_MACHINE = re.compile(r"^(?:Measured on )?(.* kernels, .*?)\.?$", re.MULTILINE)


@dataclass(frozen=True)
class Result:
    markdown: str
    machine: str


def section(name: str, caption: str, result: Result) -> str:
    return f"## {name}\n\n{caption}\n\n{result.markdown}\n\nMeasured on {result.machine}.\n"


def results_in(text: str) -> dict[str, Result]:
    """From the page, or from what a run printed."""
    results = {}
    for name, body in _SECTION.findall(text):
        rows = re.findall(r"^\|.*\|$", body, re.MULTILINE)
        machine = _MACHINE.search(body) or _MACHINE.search(text)
        if not rows or machine is None:
            raise ValueError(f"{name} lacks its table, or the line that names the machine.")
        results[name] = Result("\n".join(rows), machine[1])
    return results


def page(results: dict[str, Result]) -> str:
    """In the order of the suites, which must all be imported. Tables that are gone drop out."""
    tables = sorted(TABLES, key=lambda table: table.name.partition(".")[0])
    sections = [section(t.name, t.caption, results[t.name]) for t in tables if t.name in results]
    return "\n".join([_OPENING, *sections])


def record(results: dict[str, Result]) -> None:
    if unknown := results.keys() - {table.name for table in TABLES}:
        raise ValueError(f"No table is named {', '.join(sorted(unknown))}.")
    PAGE.write_text(page(results_in(PAGE.read_text("utf-8")) | results), "utf-8")
