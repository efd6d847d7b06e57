// Frees an equation's exponents so that they can be fitted, and fixes them again at simple values.
#pragma once

#include <optional>
#include <vector>

#include "equation/context.hpp"

namespace fewfit::equation {

// Frees the exponents and powers that can vary. Where there are few, it also gives every term the
// positive variables that it lacks, with a free exponent of 0.
void release(Model& model, const Context& context, Fitter& fitter);

// From a model that is fitted to the whole sample: the rated model with its numbers fixed at 0 or
// simple values wherever that shortens it, and then, if any exponent is left free, one without.
std::vector<Model> snapped(Model model, const Context& context, Fitter& fitter);

// A sum of one or two products, refitted with the exponents that are at their limit let past it.
std::optional<Model> steepened(const Model& limited, const Context& context, Fitter& fitter);

}  // namespace fewfit::equation
