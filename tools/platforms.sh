#!/bin/bash
# Builds and tests fewfit in ways that CI has no time for.
#
#   tools/platforms.sh clang [PYTEST ARGUMENTS]   # the examples and the tests, on Clang's build
#   tools/platforms.sh aarch64                    # the examples and a user's project, on NEON
#   tools/platforms.sh subdirectory               # a user's project, by add_subdirectory
#
# Debian's packages: clang, g++-aarch64-linux-gnu and qemu-user.
source "$(dirname "$0")/common.sh"

same_as_python() { FEWFIT_CONSUMER=$1 python -m pytest -q tests/cpp -k same_models; }

case ${1:-} in
  clang)
    build clang . -DCMAKE_CXX_COMPILER=clang++ "${everything[@]}"
    ctest --test-dir build/clang --output-on-failure
    FEWFIT_BUILD=$root/build/clang with_extension clang python -m pytest "${@:2}"
    ;;
  aarch64)
    emulator="qemu-aarch64 -L /usr/aarch64-linux-gnu"
    build aarch64 tests/cpp/consumer -DFEWFIT_SOURCE="$root" -DFEWFIT_EXAMPLES=ON \
      -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
      -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_CROSSCOMPILING_EMULATOR="${emulator// /;}"
    ctest --test-dir build/aarch64/fewfit --output-on-failure --no-tests=error
    same_as_python "$emulator $root/build/aarch64/consumer"
    ;;
  subdirectory)
    build subdirectory tests/cpp/consumer -DFEWFIT_SOURCE="$root"
    same_as_python "$root/build/subdirectory/consumer"
    ;;
  *) echo "usage: $0 clang|aarch64|subdirectory" >&2 && exit 2 ;;
esac
