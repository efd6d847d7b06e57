#include <algorithm>
#include <cmath>
#include <limits>

#include "formula/tape.hpp"
#include "support/isa.hpp"

namespace fewfit::formula {

using kernels::FormulaKernels;

RowEvaluator::RowEvaluator(const Evaluator& evaluator)
    : tape_(evaluator.tape_),
      slots_(tape_->slots(), std::numeric_limits<double>::quiet_NaN()),
      adjoints_(tape_->slots()) {
  std::copy(tape_->numbers.begin(), tape_->numbers.end(), slots_.begin() + tape_->first_number());
  // The first choice of kernels reads the environment, and may throw.
  active_isa();
}

void RowEvaluator::set_parameters(const double* parameters) noexcept {
  std::copy_n(parameters, tape_->parameters, slots_.begin() + tape_->first_parameter());
}

void RowEvaluator::evaluate(const double* inputs, double* outputs) noexcept {
  const Tape& tape = *tape_;
  double* slot = slots_.data();
  for (const Index input : tape.inputs_read) *slot++ = inputs[input];
  active<FormulaKernels>().forward_row(tape.instructions(tape.slots()),
                                       {slots_.data(), nullptr, 1, 1});
  for (const Index output : tape.output_slots) *outputs++ = slots_[output];
}

void RowEvaluator::differentiate(const double* inputs, double* outputs, double* by_inputs,
                                 double* by_parameters) noexcept {
  evaluate(inputs, outputs);
  const Tape& tape = *tape_;
  for (const Index output : tape.output_slots) {
    const bool defined = !std::isnan(slots_[output]);
    const double unread = defined ? 0 : slots_[output];
    std::fill_n(adjoints_.begin(), std::max(output, tape.first_number()), unread);
    if (defined) {
      adjoints_[output] = 1;
      active<FormulaKernels>().backward_row(tape.instructions(output + 1),
                                            {slots_.data(), adjoints_.data(), 1, 1});
    }
    if (by_inputs != nullptr) {
      std::fill_n(by_inputs, tape.inputs, unread);
      const double* adjoint = adjoints_.data();
      for (const Index input : tape.inputs_read) by_inputs[input] = *adjoint++;
      by_inputs += tape.inputs;
    }
    if (by_parameters != nullptr) {
      by_parameters =
          std::copy_n(adjoints_.begin() + tape.first_parameter(), tape.parameters, by_parameters);
    }
  }
}

}  // namespace fewfit::formula
