// The arguments that MDL scores, rules and Bayesian networks share.
#pragma once

#include "convert.hpp"
#include "fewfit/mdl.hpp"

namespace fewfit::bindings {

// Keeps the arrays alive for the views that it gives.
struct Labelled {
  Array<double> x;
  Contiguous<std::uint8_t> nominal;
  Contiguous<std::int64_t> classes;
  Index class_count;
  Weights weights;

  // Calls method(inputs, labels) without the GIL.
  template <class Method>
  auto apply(const Method& method) const {
    const Inputs inputs{view(x), span(nominal)};
    const Labels labels{span(classes), class_count, span(weights)};
    return without_gil([&] { return method(inputs, labels); });
  }
};

}  // namespace fewfit::bindings
