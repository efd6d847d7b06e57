"""FEWFIT_BUILD names a finished CMake build, which these tests install."""

import os
from pathlib import Path

import pytest

from helpers import ROOT, run


@pytest.fixture(scope="session")
def build():
    if "FEWFIT_BUILD" not in os.environ:
        pytest.skip("needs FEWFIT_BUILD, the folder of a CMake build")
    return Path(os.environ["FEWFIT_BUILD"])


@pytest.fixture(scope="session")
def built_against_install(build, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", build, "--component", "library", "--prefix", prefix)
    # Nothing installed may point back into the source or the build.
    assert not any(str(ROOT) in path.read_text() for path in prefix.rglob("*.cmake"))

    def build_project(source, *prefixes):
        folder = tmp_path_factory.mktemp("project")
        paths = ";".join(map(str, [prefix, *prefixes]))
        run("cmake", "-S", ROOT / source, "-B", folder, f"-DCMAKE_PREFIX_PATH={paths}")
        run("cmake", "--build", folder, "--parallel", "2")
        return folder

    return build_project
