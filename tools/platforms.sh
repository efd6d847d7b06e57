#!/bin/bash
# Builds and tests fewfit in ways that CI has no time for.
#
#   tools/platforms.sh clang [PYTEST ARGUMENTS]   # the examples and the tests, on Clang's build
#   tools/platforms.sh aarch64                    # the examples and a user's project, on NEON
#   tools/platforms.sh aarch64-python PREFIX [PYTEST ARGUMENTS]
#                                                 # the tests, in the aarch64 Python at PREFIX
#   tools/platforms.sh subdirectory               # a user's project, by add_subdirectory
#
# Debian's packages: clang, g++-aarch64-linux-gnu and qemu-user. The active Python needs fewfit.
source "$(dirname "$0")/common.sh"

emulator="qemu-aarch64 -L /usr/aarch64-linux-gnu"
cross=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_CROSSCOMPILING_EMULATOR="${emulator// /;}")

same_as_python() { FEWFIT_CONSUMER=$1 python -m pytest -q tests/cpp -k same_models; }

case ${1:-} in
  clang)
    build clang . -DCMAKE_CXX_COMPILER=clang++ "${everything[@]}"
    ctest --test-dir build/clang --output-on-failure
    FEWFIT_BUILD=$root/build/clang with_extension clang python -m pytest "${@:2}"
    ;;
  aarch64)
    build aarch64 tests/cpp/consumer -DFEWFIT_SOURCE="$root" -DFEWFIT_EXAMPLES=ON "${cross[@]}"
    ctest --test-dir build/aarch64/fewfit --output-on-failure --no-tests=error
    FEWFIT_OTHER_PROCESSOR=1 same_as_python "$emulator $root/build/aarch64/consumer"
    ;;
  aarch64-python)
    prefix=$(realpath "$2") && python=$(ls "$prefix"/bin/python3.?? | head -n 1)
    build aarch64-python . "${cross[@]}" -DFEWFIT_PYTHON=ON -DPYBIND11_USE_CROSSCOMPILING=ON \
      -DPython_INCLUDE_DIR="$prefix/include/${python##*/}" -DPYTHON_MODULE_EXTENSION=.so \
      -DPYTHON_IS_DEBUG=OFF -DPYTHON_MODULE_DEBUG_POSTFIX=
    # An emulated program cannot start another, so tests of that are left out.
    with_extension aarch64-python $emulator "$python" -m pytest \
      -k "not (instruction_set or kernel_path or ctrl_c or export)" "${@:3}"
    ;;
  subdirectory)
    build subdirectory tests/cpp/consumer -DFEWFIT_SOURCE="$root"
    same_as_python "$root/build/subdirectory/consumer"
    ;;
  *) echo "usage: $0 clang|aarch64|aarch64-python|subdirectory" >&2 && exit 2 ;;
esac
