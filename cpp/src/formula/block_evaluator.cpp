#include <algorithm>
#include <limits>

#include "formula/tape.hpp"
#include "support/aligned.hpp"
#include "support/check.hpp"
#include "support/isa.hpp"

namespace fewfit::formula {

using kernels::FormulaKernels;

void BlockEvaluator::Release::operator()(double* memory) const noexcept {
  CacheLineAllocator<double>().deallocate(memory, 0);
}

BlockEvaluator::BlockEvaluator(const Evaluator& evaluator, Index max_rows)
    : tape_(evaluator.tape_), stride_(padded(max_rows)) {
  require(max_rows > 0, "max_rows must be at least 1, got ", max_rows);
  const Tape& tape = *tape_;
  memory_.reset(CacheLineAllocator<double>().allocate((2 * tape.slots() + 1) * stride_));
  std::fill(column(0), column(tape.first_number()), std::numeric_limits<double>::quiet_NaN());
  Index slot = tape.first_number();
  for (const double number : tape.numbers) std::fill_n(column(slot++), stride_, number);
  std::fill_n(column(2 * tape.slots()), stride_, 0);
  // The first choice of kernels reads the environment, and may throw.
  active_isa();
}

void BlockEvaluator::set_parameters(const double* parameters) noexcept {
  for (Index k = 0; k < tape_->parameters; ++k) {
    std::fill_n(column(tape_->first_parameter() + k), stride_, parameters[k]);
  }
}

void BlockEvaluator::evaluate(MatrixView<double> x) noexcept {
  const Tape& tape = *tape_;
  rows_ = padded(x.rows);
  for (Index slot = 0; slot < tape.first_parameter(); ++slot) {
    double* to = column(slot);
    const double* from = &x(0, tape.inputs_read[slot]);
    for (Index row = 0; row < x.rows; ++row) to[row] = from[row * x.row_stride];
    // A real value as padding keeps the kernels off their slow paths.
    std::fill(to + x.rows, to + rows_, to[0]);
  }
  active<FormulaKernels>().forward_block(tape.instructions(tape.slots()),
                                         {column(0), nullptr, rows_, stride_});
}

void BlockEvaluator::differentiate(Index output) noexcept {
  const Tape& tape = *tape_;
  const Index slot = tape.output_slots[output], adjoints = tape.slots();
  std::fill(column(adjoints), column(adjoints + std::max(slot, tape.first_number())), 0);
  std::fill_n(column(adjoints + slot), rows_, 1);
  active<FormulaKernels>().backward_block(tape.instructions(slot + 1),
                                          {column(0), column(adjoints), rows_, stride_});
}

const double* BlockEvaluator::output(Index output) const noexcept {
  return column(tape_->output_slots[output]);
}

const double* BlockEvaluator::by_input(Index input) const noexcept {
  const Index slot = tape_->input_slot(input);
  return column(tape_->slots() + (slot < 0 ? tape_->slots() : slot));
}

const double* BlockEvaluator::by_parameter(Index parameter) const noexcept {
  return column(tape_->slots() + tape_->first_parameter() + parameter);
}

}  // namespace fewfit::formula
