import json
import os
import re
import shutil
import subprocess
from html import unescape

import numpy as np
import pandas as pd
import pytest

import fewfit
from commands import run_command
from helpers import FIXTURES

HOSTILE = [
    "<script>document.title='run'</script>",
    '"><img src=x onerror=alert(1)>',
    "</text></svg><b>$a_b$`",
    "{{ 7*7 }} " + "long" * 15,
]

# Runs in the page, and leaves what it saw in the document.
PROBE = """
<script>
const seen = [...document.querySelectorAll("iframe")].map(frame => new Promise(done => {
  frame.onload = () => {
    const page = frame.contentDocument, width = page.documentElement.clientWidth;
    const outside = (inner, outer) => inner.width > 0 &&
      (inner.left < outer.left - 2 || inner.right > outer.right + 2);
    done({
      text: page.body.innerText,
      elements: page.querySelectorAll("script, img, b, iframe, object, a, [onerror]").length,
      fetched: frame.contentWindow.performance.getEntriesByType("resource").length,
      overflow: page.documentElement.scrollWidth - width,
      cut: [...page.querySelectorAll("svg text")].filter(text => outside(
        text.getBoundingClientRect(), text.ownerSVGElement.getBoundingClientRect()
      )).map(text => text.textContent),
    });
  };
  frame.src = frame.dataset.page;
}));
Promise.all(seen).then(all => { document.querySelector("pre").textContent = JSON.stringify(all); });
</script>
"""


@pytest.fixture(scope="module")
def hostile_reports():
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 2))
    labels = np.where(random.random(200) > 0.5, "<b>bold</b>", "<i>")
    y = x[:, 0] * x[:, 1] + (labels == "<i>") + random.normal(0, 0.1, 200)
    table = pd.DataFrame(dict(zip(HOSTILE, [*x.T, labels, y], strict=True)))
    found = [
        fewfit.discover(table, HOSTILE[3]),
        fewfit.discover(table, HOSTILE[2]),
        fewfit.discover(table),
    ]
    return [each.to_html() for each in found]


def test_a_report_names_no_other_file(hostile_reports):
    for page in hostile_reports:
        assert not re.search(r"<(script|img|b|i)\b|@import|url\((?!#)", page)
        assert set(re.findall(r'href="(.)', page)) <= {"#", "d"}


def test_in_a_browser_names_stay_text_and_nothing_is_cut_off(hostile_reports, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if browser is None and not os.environ.get("CI"):
        pytest.skip("needs Chromium")
    frames = ""
    for number, page in enumerate(hostile_reports):
        # Without its content policy, so that the escaping alone is tested.
        bare = re.sub(r'<meta http-equiv="Content-Security-Policy".*>', "", page)
        (tmp_path / f"{number}.html").write_text(bare, encoding="utf-8")
        for width in (360, 1100):
            frames += f'<iframe data-page="{number}.html" width="{width}"></iframe>'
    (tmp_path / "probe.html").write_text(f"<pre></pre>{frames}{PROBE}", encoding="utf-8")
    options = [
        *["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files"],
        *["--disable-background-networking", "--disable-component-update", "--no-first-run"],
        *["--virtual-time-budget=10000", f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"],
    ]
    dom = subprocess.run(
        [browser, *options, (tmp_path / "probe.html").as_uri()],
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=True,
    ).stdout
    views = json.loads(unescape(re.search("<pre>(.*?)</pre>", dom, re.DOTALL)[1]))
    assert len(views) == 6
    for view in views:
        text = view.pop("text")
        assert all(name in text for name in HOSTILE)
        assert view == {"elements": 0, "fetched": 0, "overflow": 0, "cut": []}


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.json")), ids=lambda path: path.stem)
def test_every_kind_of_saved_model_has_a_page_and_a_notebook_view(path):
    page = run_command("show", path, "--html").out
    assert page.startswith("<!doctype html>")
    assert re.search("<(td|var|pre)", page)
    fragment = fewfit.load(path)._repr_mimebundle_()["text/html"]
    assert '<article class="fewfit">' in fragment
    assert "<body" not in fragment


def test_an_unfitted_model_shows_its_settings():
    assert "max_nodes" in fewfit.GMDHRegressor(max_nodes=3)._repr_html_()
