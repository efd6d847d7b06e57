# Sourced by the scripts here. Builds live in build/<name>, so a script that is stopped can resume.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
site=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
everything=(-DFEWFIT_EXAMPLES=ON -DFEWFIT_MODEL=ON -DFEWFIT_PYTHON=ON
  -DPython_EXECUTABLE="$(command -v python)")

# build NAME SOURCE [CMAKE OPTIONS]. Eigen and pybind11 come from the active Python environment.
build() {
  cmake -S "$2" -B "build/$1" -G Ninja -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_PREFIX_PATH="$site;$site/pybind11" "${@:3}" > /dev/null
  cmake --build "build/$1" -- --quiet
}

# with_extension NAME COMMAND...: runs the command on the Python package with that build's core.
with_extension() {
  local home=$root/build/$1/site
  rm -rf "$home" && mkdir -p "$home"
  cp -r python/fewfit "$home" && rm -f "$home"/fewfit/_core.*.so
  cmake --install "build/$1" --component python --prefix "$home" > /dev/null
  PYTHONPATH=$home "${@:2}"
}
