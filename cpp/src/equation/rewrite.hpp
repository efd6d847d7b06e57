// Equations of about the same size and values as a model, in another form.
#pragma once

#include <vector>

#include "equation/grow.hpp"

namespace fewfit::equation {

std::vector<Proposal> rewrite(const Model& parent, const Context& context);

}  // namespace fewfit::equation
