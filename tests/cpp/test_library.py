"""The C++ library as its users meet it."""

import os
import shlex
import sysconfig

import numpy as np
import pytest

from fewfit import PDDP, GMDHRegressor, PWARegressor, mdl_scores
from helpers import run


def test_the_examples_need_nothing_but_the_installed_library(built_against_install):
    folder = built_against_install("cpp/examples")
    run("ctest", "--output-on-failure", "--no-tests=error", cwd=folder)


def test_a_project_with_its_own_eigen_gets_the_same_models_as_python(request):
    # FEWFIT_CONSUMER is the command of one that was built in some other way.
    command = shlex.split(os.environ.get("FEWFIT_CONSUMER", ""))
    if not command:
        build_project = request.getfixturevalue("built_against_install")
        command = [build_project("tests/cpp/consumer", sysconfig.get_path("purelib")) / "consumer"]
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4)) + 4 * rng.integers(-1, 2, (400, 4))
    y = X[:, 0] * X[:, 1] + 3 * np.abs(X[:, 2]) + rng.normal(size=400)
    table = np.c_[X, y]
    output = run(*command, input=" ".join(map(str, [*table.shape, *table.ravel().tolist()])))
    got = {name: np.array(rest, float) for name, *rest in map(str.split, output.splitlines())}
    expected = {
        "eigenvalues": np.linalg.eigvalsh(table.T @ table),
        "gmdh": GMDHRegressor().fit(X, y).predict(X),
        "pwa": PWARegressor().fit(X, y).predict(X),
        "pddp": PDDP().fit(X).labels_,
        "mdl": mdl_scores(X, y > 0),
    }
    if "FEWFIT_OTHER_PROCESSOR" in os.environ:
        # Other rounding sends GMDH's search another way, to a network that is as good.
        assert np.std(got["gmdh"] - y) == pytest.approx(np.std(expected.pop("gmdh") - y), rel=0.03)
    for name, values in expected.items():
        assert np.abs(got[name] - values).max() <= 1e-9 * values.std(), name


def symbols(path):
    """(kind, name) of what an object file or archive offers to the linker."""
    lines = run("nm", "--defined-only", "--extern-only", "--demangle", path).splitlines()
    return [tuple(fields[1:]) for line in lines if len(fields := line.split(maxsplit=2)) == 3]


def test_a_kernel_object_offers_only_its_own_table(build):
    """The linker keeps one copy of any shared inline function, and it could be the AVX one."""
    objects = list(build.glob("CMakeFiles/fewfit_*.dir/cpp/src/kernels/*.o"))
    assert objects
    for path in objects:
        isa = path.parents[3].stem.removeprefix("fewfit_")
        foreign = [name for _, name in symbols(path) if not name.endswith(f"Kernels::{isa}")]
        assert not foreign, path


def test_the_librarys_eigen_has_a_name_of_its_own(build):
    names = [name for _, name in symbols(build / "libfewfit.a")]
    assert any("FewfitEigen::" in name for name in names)
    assert not [name for name in names if "Eigen::" in name.replace("FewfitEigen::", "")]
