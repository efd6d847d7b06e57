#!/bin/bash
# Installs fewfit into an empty environment outside the checkout, runs the demo and fits FILE.
#
#   tools/check_install.sh oldest FILE [PYTHON]   # the wheel, with the oldest libraries allowed
#   tools/check_install.sh newest FILE [PYTHON]   # the wheel, with the newest
#   tools/check_install.sh no-avx FILE [PYTHON]   # the wheel, on an emulated Nehalem (qemu-user)
#   tools/check_install.sh source FILE            # the source package
#   tools/check_install.sh git FILE               # the last commit
#
# Run tools/wheels.sh first. Wheels are installed and run with no compiler on the PATH.
data=$(realpath "${2:?usage: $0 oldest|newest|no-avx|source|git FILE [PYTHON]}")
source "$(dirname "$0")/common.sh"
# A forced OpenBLAS core would run its AVX code on the emulated processor.
unset PYTHONPATH OPENBLAS_CORETYPE

folder=$(mktemp -d) && trap 'rm -rf "$folder"' EXIT && cd "$folder"
case $1 in oldest) python=3.10 ;; newest) python=3.15 ;; *) python=$(command -v python) ;; esac
uv venv --quiet --seed --python "${3:-$python}" env
tag=$(env/bin/python -c 'import sys; print("cp%d%d" % sys.version_info[:2])')
install_wheel() {
  uv pip install --quiet --python env --only-binary :all: "$@" "$root"/wheelhouse/*-"$tag"-*.whl
}

emulator=()
case $1 in
  oldest) install_wheel --resolution lowest-direct --requirement "$root/pyproject.toml" ;;
  newest) install_wheel ;;
  no-avx) install_wheel --compile-bytecode && emulator=("$(command -v qemu-x86_64)" -cpu Nehalem) ;;
  source) env/bin/pip install --quiet "$root"/wheelhouse/*.tar.gz ;;
  git) env/bin/pip install --quiet "git+file://$root" ;;
  *) echo "unknown way to install: $1" >&2 && exit 2 ;;
esac

run() { PATH=$folder/env/bin "${emulator[@]}" "$folder/env/bin/python" "$@"; }
run env/bin/fewfit demo > demo.txt
run env/bin/fewfit fit "$data" --output model.json > fit.txt
run - << 'END'
import platform
from importlib import metadata

import fewfit
from fewfit import _core

files = {file.name for file in metadata.files("fewfit")}
assert {"py.typed", "gmdh.pyi", "Eigen.txt"} <= files
assert fewfit.load("model.json").describe()
versions = [f"{name} {metadata.version(name)}" for name in ("numpy", "pandas", "scikit-learn")]
print("Passed: Python", platform.python_version(), *versions, _core.instruction_set(), "kernels")
END
