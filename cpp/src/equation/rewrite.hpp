// Equations of about the same size and values as a model, in another form.
#pragma once

#include <vector>

#include "equation/grow.hpp"

namespace fewfit::equation {

// Without one of its factors or terms, the outermost last. They are yet to be fitted.
std::vector<Model> pruned(const Model& model);

std::vector<Proposal> rewrite(const Model& parent, const Context& context);

}  // namespace fewfit::equation
