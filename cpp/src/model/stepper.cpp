#include <algorithm>

#include "model/contents.hpp"

namespace fewfit {

Stepper::Stepper(const Model& model)
    : model_(model),
      evaluator_(model.contents_->evaluator),
      known_(model.contents_->evaluator.inputs()),
      results_(model.contents_->evaluator.outputs()) {
  reset();
}

void Stepper::reset() noexcept {
  double* value = states();
  for (const Model::State& state : model_.states()) *value++ = state.initial;
}

Span<double> Stepper::step(const double* codes) noexcept {
  const auto outputs = static_cast<Index>(model_.outputs().size());
  std::copy_n(codes, model_.inputs().size(), known_.begin());
  evaluator_.evaluate(known_.data(), results_.data());
  std::copy(results_.begin() + outputs, results_.end(), states());
  return {results_.data(), outputs};
}

Row Stepper::step(const Row& row) {
  const double* value = step(model_.encode(row).data()).begin();
  Row results;
  for (const auto& [name, is_label] : model_.outputs()) {
    results[name] = is_label ? model_.labels()[static_cast<Index>(*value)] : Cell(*value);
    ++value;
  }
  return results;
}

}  // namespace fewfit
