"""What the suites share: peers, data, timing and printing."""

import inspect
import json
import multiprocessing
import os
import platform
import re
import subprocess
import sys
import sysconfig
import time
import venv
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewfit import _core
from fewfit.execution import thread_count
from fewfit.text import counted

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("FEWFIT_DATA", ROOT.parent / "shared" / "data"))
CACHE = Path.home() / ".cache" / "fewfit-benchmarks"
THREADS = thread_count(None)
RELEASE = "68e75aa"


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    peers: Sequence[str]
    measure: Callable[[], pd.DataFrame]


TABLES: list[Table] = []


def table(peers: Sequence[str] = ()) -> Callable[[Any], Any]:
    """Registers a function as a table. It imports its `peers` itself, once they are installed."""

    def register(measure: Callable[[], pd.DataFrame]) -> Callable[[], pd.DataFrame]:
        name = f"{measure.__module__.rpartition('.')[2]}.{measure.__name__}"
        TABLES.append(Table(name, inspect.getdoc(measure) or name, peers, measure))
        return measure

    return register


def install(packages: Iterable[str]) -> None:
    missing = [name for name in packages if not any(metadata.distributions(name=name))]
    if missing:
        _pip_install(sys.executable, missing)


def isolated(
    requirements: Sequence[str], script: Path, *arguments: Any, build_with: Sequence[str] = ()
) -> Any:
    """Runs `script` in an environment with `requirements`; its last line of output is JSON.

    `build_with` is for a package that does not declare what it needs to be built.
    """
    name = re.sub(r"\W+", "-", " ".join(requirements))
    home = CACHE / name
    python = home / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (home / "ready").exists():
        venv.create(home, with_pip=True, clear=True)
        if build_with:
            _pip_install(python, build_with)
        _pip_install(python, [*requirements, *["--no-build-isolation"] * bool(build_with)])
        (home / "ready").touch()
    output = subprocess.check_output([python, "-I", script, *map(str, arguments)], text=True)
    return json.loads(output.splitlines()[-1])


def earlier_release() -> dict[str, str]:
    """The environment in which `fewfit` is release 0.1.0. FEWFIT_0_1 may name a built copy."""
    home = Path(os.environ.get("FEWFIT_0_1", CACHE / "fewfit-0.1.0"))
    if not home.exists():
        source = f"git+{ROOT.as_uri()}@{RELEASE}"
        install = ["-m", "pip", "install", "-q", "--no-deps", "--target", home, source]
        subprocess.check_call([sys.executable, *install], stdout=sys.stderr)
    return os.environ | {"PYTHONPATH": str(home)}


def built(program: str) -> Path:
    """Compiles benchmarks/<program>.cpp against the checkout's C++ library."""
    install(["cmake", "cmeel-eigen"])
    folder = ROOT / "build" / "benchmarks"
    eigen = f"-DCMAKE_PREFIX_PATH={sysconfig.get_path('platlib')}"
    options = ["-DCMAKE_BUILD_TYPE=Release", "-DFEWFIT_BENCHMARKS=ON", eigen]
    build = ["--build", folder, "--parallel", str(THREADS), "--target", program]
    for arguments in ["-S", ROOT, "-B", folder, *options], build:
        subprocess.check_call([sys.executable, "-m", "cmake", *arguments], stdout=sys.stderr)
    return folder / program


def data_sets(folder: str) -> dict[str, Path]:
    """The public files in a folder such as "regression", by name."""
    if not (DATA / folder).is_dir():
        raise SystemExit(f"{DATA / folder} is missing; set FEWFIT_DATA to the public data sets.")
    return {path.name.partition(".")[0]: path for path in sorted((DATA / folder).glob("*.csv*"))}


def read_xy(folder: str, name: str) -> tuple[pd.DataFrame, pd.Series]:
    """A public table's inputs and its target, which is the last column."""
    frame = pd.read_csv(data_sets(folder)[name])
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def timed(call: Callable[[], Any], repeats: int = 3, budget: float = 1.0) -> tuple[float, Any]:
    """The shortest time of up to `repeats` calls, and the result. Stops after `budget` seconds."""
    times: list[float] = []
    while not times or (len(times) < repeats and sum(times) < budget):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_memory(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """Peak resident megabytes of a new process that calls a module-level function, and its result.

    The figure includes the interpreter and the data that the function makes. Linux only.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_call_and_read_peak, function, *arguments).result()


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


def rmse(actual: Any, predicted: Any) -> float:
    return float(np.sqrt(np.mean((np.asarray(actual) - np.asarray(predicted)) ** 2)))


def machine() -> str:
    described = Path("/proc/cpuinfo")
    named = described.exists() and re.search(r"model name\s*: (.*)", described.read_text())
    return (
        f"{named[1] if named else platform.machine()}, {_core.instruction_set()} kernels, "
        f"{counted(THREADS, 'thread')}, Python {platform.python_version()}"
    )


def markdown(frame: pd.DataFrame) -> str:
    """The frame's columns, without its index. Floats get three significant digits."""
    rows = [frame.columns, ["---"] * frame.shape[1], *frame.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(_cell, row))} |" for row in rows)


def _cell(value: Any) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if np.isnan(value):
        return ""
    whole = 100 <= abs(value) < 1e7 or (value.is_integer() and abs(value) < 1e7)
    return f"{value:,.0f}" if whole else f"{value:#.3g}"


def _pip_install(python: str | Path, requirements: Sequence[str]) -> None:
    subprocess.check_call([python, "-m", "pip", "install", "-q", *requirements], stdout=sys.stderr)


def _call_and_read_peak(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    result = function(*arguments)
    # Unlike getrusage, this does not inherit the parent's peak.
    kilobytes = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return int(kilobytes) * 1024 / 1e6, result
