// Runs a formula's instructions forward for values, and backward for derivatives.
#pragma once

#include <cstdint>

#include "fewfit/formula.hpp"

namespace fewfit::kernels {

// Reads the slots a, b and c. Operators take two, and `cases` is a ? b : c. `one_of` gives entry a
// of the table that starts at b and has c entries, or NaN if there is no such entry.
struct Instruction {
  formula::Op op;
  std::int32_t a, b, c;
};

// Instruction i writes slot `first_result` + i.
struct Instructions {
  const Instruction* list;
  Index count;
  Index first_result;
  const double* tables;
};

// A slot holds `stride` values, of which the first `rows` are used. Both are multiples of
// kMaxLanes in a block, and 1 in a single row.
struct Slots {
  double* values;
  double* adjoints;
  Index rows;
  Index stride;
};

struct FormulaKernels {
  using Pass = void (*)(const Instructions& instructions, const Slots& slots);

  Pass forward_block, forward_row;
  // Each adds every result's adjoint, times its derivatives, to the adjoints of its arguments.
  Pass backward_block, backward_row;

  static const FormulaKernels baseline, avx2, avx512;
};

}  // namespace fewfit::kernels
