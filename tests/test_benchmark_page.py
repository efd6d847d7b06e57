import importlib
import pkgutil

import pytest
from benchmarks import record, suites

for suite in pkgutil.iter_modules(suites.__path__):
    importlib.import_module(f"{suites.__name__}.{suite.name}")


def test_the_page_is_what_the_runner_writes():
    text = record.PAGE.read_text("utf-8")
    assert record.page(record.results_in(text)) == text, "run python -m benchmarks --record-from"


def test_a_saved_run_replaces_only_its_own_table(tmp_path, monkeypatch):
    before = record.results_in(record.PAGE.read_text("utf-8"))
    (tmp_path / "page.md").write_bytes(record.PAGE.read_bytes())
    monkeypatch.setattr(record, "PAGE", tmp_path / "page.md")
    result = record.Result(
        "| a |\n| --- |\n| 1 |", "a chip, avx2 kernels, 4 threads, Python 3.12.1"
    )
    record.record(record.results_in(record.section("pwa.scaling", "Any words.", result)))
    assert record.results_in(record.PAGE.read_text("utf-8")) == before | {"pwa.scaling": result}
    with pytest.raises(ValueError, match=r"No table is named pwa\.speed"):
        record.record({"pwa.speed": result})
