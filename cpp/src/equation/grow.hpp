// Larger equations that may explain what a model leaves unexplained.
#pragma once

#include <vector>

#include "equation/context.hpp"

namespace fewfit::equation {

// An equation that is yet to be fitted.
struct Proposal {
  Model model;
  // Whether its exponents are to be freed first.
  bool released = false;
  // The nats that it is expected to save.
  double promise = 0;
};

// `spare` is an evaluator other than the fitter's.
std::vector<Proposal> grow(const Model& parent, const Context& context, Fitter& fitter,
                           Evaluator& spare);

}  // namespace fewfit::equation
