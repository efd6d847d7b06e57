#!/bin/bash
# Fuzzes the C++ loader of model files, under AddressSanitizer and UBSan. Needs Clang with libFuzzer
# and nlohmann/json, and fewfit in the active Python environment to write the first inputs.
#
#   tools/fuzz_loader.sh -max_total_time=600
#
# The arguments are libFuzzer's. The corpus and any finding are kept in build/fuzz/loader.
source "$(dirname "$0")/common.sh"
home=build/fuzz/loader
mkdir -p $home/corpus

sources=(tools/fuzz_loader.cpp cpp/src/model/*.cpp cpp/src/kernels/formula.cpp
  cpp/src/formula/{nodes,tape,evaluator,block_evaluator,row_evaluator}.cpp
  cpp/src/support/{isa,team}.cpp)
if [ ! -x $home/fuzzer ] || [ -n "$(find "${sources[@]}" cpp/include -newer $home/fuzzer)" ]; then
  clang++ -std=c++17 -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined \
    -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS -DFEWFIT_ISA=baseline -Icpp/include -Icpp/src \
    "${sources[@]}" -o $home/fuzzer
fi

# The fixtures, with only the parts that C++ reads. Long inputs are slow, so libFuzzer cuts them.
python - $home/corpus tests/fixtures/{,*/}*.json << 'END'
import json
import sys
from pathlib import Path

import fewfit

for fixture in map(Path, sys.argv[2:]):
    seed = Path(sys.argv[1], fixture.name)
    fewfit.save(fewfit.load(fixture), seed)
    fields = json.loads(seed.read_bytes()) | {"description": ""}
    read = ("format", "version", "kind", "description", "program")
    seed.write_text(json.dumps({key: fields[key] for key in read}, separators=(",", ":")))
END
$home/fuzzer -timeout=20 -max_len=8000 -print_final_stats=1 -artifact_prefix=$home/ "$@" $home/corpus
