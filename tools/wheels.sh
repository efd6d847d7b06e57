#!/bin/bash
# Builds the source package, and a manylinux wheel for each Python, into wheelhouse/.
#
#   tools/wheels.sh                 # every supported Python
#   tools/wheels.sh 3.12 /opt/python3.13/bin/python
#
# Needs uv, which finds or fetches each Python. A wheel needs a glibc as new as this machine's;
# cibuildwheel, which is configured in pyproject.toml, makes wheels for older systems.
source "$(dirname "$0")/common.sh"
(($#)) || set -- 3.10 3.11 3.12 3.13 3.14 3.15

uv build --quiet --sdist --out-dir wheelhouse
for python in "$@"; do
  # With one build folder and this environment's Eigen, ccache compiles the library only once.
  uv build --quiet --wheel --python "$python" --out-dir build/unrepaired --clear \
    -Cbuild-dir=build/wheel -Ccmake.define.Eigen3_ROOT="$site"
  uvx --quiet --with patchelf auditwheel repair --wheel-dir wheelhouse build/unrepaired/*.whl
done
ls wheelhouse
