// From cubes of the code to rules in the columns' own units.
#pragma once

#include "fewfit/rules.hpp"
#include "rules/rule_list.hpp"

namespace fewfit::rules {

// Fills the model's rules and relevance. Each threshold is moved to its best place between the
// neighbouring cuts of the code, and given as few digits as the rows around it allow.
void read_back(RuleList list, const Coding& coding, MatrixView<double> x, const Labels& labels,
               Model& model);

}  // namespace fewfit::rules
