"""What several test files need."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
PUBLIC_DATA = ROOT.parent / "shared" / "data"
INSTRUCTION_SETS = ["baseline", "avx2", "avx512"]


def public_data(name):
    """A path under ../shared/data. The test is skipped where that is absent, except in CI."""
    if not PUBLIC_DATA.is_dir() and not os.environ.get("FEWFIT_REQUIRE_DATA"):
        pytest.skip("needs the public data sets in ../shared/data")
    return PUBLIC_DATA / name


def run(*command, **options):
    """Standard output of a command, which must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_python(*arguments, **environment):
    """The same for a new interpreter."""
    return run(sys.executable, *map(str, arguments), env={**os.environ, **environment})
